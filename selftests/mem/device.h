/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Device buffers for tests. */
#ifndef MEM_DEVICE_H
#define MEM_DEVICE_H

#include <weft/mem.h>

#include "../harness/exporter/exporter.h"
#include "../harness/check.h"
#include "../harness/message.h"

/* Beside the exporter's devices. */
#define UDMABUF 0x80000000U
/* With 1 in it, weft attaches software NICs to dma-bufs too. */
#define ATTACH "/sys/kernel/debug/weft/attach"
/* With 1 in it, weft takes the kernel to have CONFIG_DMABUF_MOVE_NOTIFY. */
#define MOVE_NOTIFY "/sys/kernel/debug/weft/move_notify"
#define NEED_ATTACHABLE_NIC()                                                  \
	do {                                                                   \
		if (!access("/sys/module/siw", F_OK))                          \
			SKIP(return, "siw takes only addresses that it maps"); \
		if (dma_bounces())                                             \
			SKIP(return, "a NIC that bounces is never attached");  \
	} while (0)
/* Every import starts this far in. */
#define SKEW (PAGE + 24)

/**
 * struct device_buffer - an import, and the test's own way to the same bytes
 * @fd: the dma-buf
 * @buf: for weft
 * @bytes: mapped
 * @len: of both
 * @pci: the device's address, or empty
 */
struct device_buffer {
	int fd;
	char *buf;
	char *bytes;
	size_t len;
	char pci[sizeof(((struct exporter_buffer *)0)->pci)];
};

/* An ioctl of the exporter, which is loaded if need be. */
int exporter(unsigned long cmd, unsigned long arg);
struct exporter_counts exporter_counts(void);
/* On this node: let its NICs attach to any of the exporter's kinds, or not. */
void device_use_nics(bool use);
struct device_buffer device_export(uint32_t device, size_t len);
/* @nic is as in struct exporter_buffer. */
struct device_buffer device_export_refusing(uint32_t device, size_t len,
					    const char *nic);
void device_import(struct weft_ep *ep, struct device_buffer *buffer);
/* Map the bytes again, since they may have moved, and return them. */
char *device_bytes(struct device_buffer *buffer);
/* Have the exporter move it, if it is one that does, and map it again. */
void device_move(struct device_buffer *buffer);
/* Export and import. */
struct device_buffer device_alloc(struct weft_ep *ep, uint32_t device,
				  size_t len);
/* Undo device_export(). */
void device_close(struct device_buffer *buffer);
void device_free(struct weft_ep *ep, struct device_buffer *buffer);

/* Send @len bytes of 7 with tag 1, and check that they were compressed. */
void device_send_compressed(struct peer *to, struct device_buffer *buffer,
			    size_t len);

#endif /* MEM_DEVICE_H */
