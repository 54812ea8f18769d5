/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ioctls of /dev/weft-exporter, which stands in for a GPU's driver. */
#ifndef EXPORTER_H
#define EXPORTER_H

#include <linux/ioctl.h>
#include <linux/types.h>

/*
 * In place of a device: ordinary memory, which a NIC can attach to.  Its DMA
 * addresses are the kernel's own, as a software RDMA device takes them.
 */
#define EXPORTER_RAM 0xffffffffU

/**
 * struct exporter_buffer - make a dma-buf; the ioctl returns its descriptor
 * @device: an ivshmem device, in the order of their addresses, or EXPORTER_RAM
 * @size: in bytes, from the start of the device's memory
 * @pci: out; the device's address
 */
struct exporter_buffer {
	__u32 device;
	__u32 size;
	char pci[24];
};

/* Of all buffers. */
struct exporter_counts {
	__u32 live;
	__u32 begun;
	__u32 ended;
	__u32 attached;
};

#define EXPORTER_CREATE _IOWR('x', 0, struct exporter_buffer)
#define EXPORTER_COUNTS _IOR('x', 1, struct exporter_counts)
/* Takes a descriptor by value, and adds a write fence to that dma-buf. */
#define EXPORTER_FENCE _IO('x', 2)
/* Signals the file's fence.  So does closing the file. */
#define EXPORTER_SIGNAL _IO('x', 3)

#endif /* EXPORTER_H */
