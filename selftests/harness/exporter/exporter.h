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
/*
 * The same, but as amdgpu keeps it in host memory: unless it is pinned, it
 * moves on a pin, on begin_cpu_access and on request, mapped or not.  The pages
 * that it leaves are poisoned.
 */
#define EXPORTER_MOVING 0xfffffffeU
/*
 * The same, but as amdgpu keeps it in fragmented VRAM: vmap gives I/O memory
 * that is not the buffer's.  It moves within VRAM on request.  A pin,
 * begin_cpu_access, or a mapping for a NIC that it refuses evicts it for good.
 */
#define EXPORTER_VRAM 0xfffffffdU
/* In VRAM that stays in place, and without vmap, as NVIDIA's driver has it. */
#define EXPORTER_NO_VMAP 0xfffffffcU
/* As EXPORTER_VRAM, with a vmap that always fails, as xe. */
#define EXPORTER_VMAP_FAILS 0xfffffffbU

/*
 * page_private() of the pages that stand for VRAM.  The strict device's writes
 * to those, as to a BAR, land only when it reads them back.
 */
#define EXPORTER_DEVICE_PAGE 0x5652414d5652414dUL

/**
 * struct exporter_buffer - make a dma-buf; the ioctl returns its descriptor
 * @device: an ivshmem device, in the order of their addresses, or a kind above
 * @size: in bytes, from the start of the device's memory
 * @refuses: the name of a NIC's device that is no peer, "*" for all, or empty
 * @pci: out; the device's address
 */
struct exporter_buffer {
	__u32 device;
	__u32 size;
	char refuses[24];
	char pci[24];
};

/* Of all buffers.  @evictions are the moves out of VRAM. */
struct exporter_counts {
	__u32 live;
	__u32 begun;
	__u32 ended;
	__u32 attached;
	__u32 pinned;
	__u32 moves;
	__u32 evictions;
	__u32 stalled;
};

#define EXPORTER_CREATE _IOWR('x', 0, struct exporter_buffer)
#define EXPORTER_COUNTS _IOR('x', 1, struct exporter_counts)
/* Takes a descriptor by value, and adds a write fence to that dma-buf. */
#define EXPORTER_FENCE _IO('x', 2)
/* Signals the file's fence.  So does closing the file. */
#define EXPORTER_SIGNAL _IO('x', 3)
/* Takes a descriptor by value, and moves that dma-buf unless it is pinned. */
#define EXPORTER_MOVE _IO('x', 4)
/* Takes a descriptor by value, and holds that dma-buf's reservation lock. */
#define EXPORTER_HOLD_LOCK _IO('x', 5)
/* From now on each NIC's mapping of a kind that moves sleeps, signal or not. */
#define EXPORTER_HOLD_MAPS _IO('x', 6)
/* Ends either hold.  So does closing the file that began it. */
#define EXPORTER_RESUME _IO('x', 7)

#endif /* EXPORTER_H */
