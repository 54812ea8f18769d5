/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Device buffers for tests. */
#ifndef MEM_DEVICE_H
#define MEM_DEVICE_H

#include <weft/mem.h>

#include "../exporter/exporter.h"
#include "../support/check.h"
#include "../support/message.h"

/* Beside the exporter's devices. */
#define UDMABUF (EXPORTER_RAM - 1)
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
struct device_buffer device_alloc(struct weft_ep *ep, uint32_t device,
				  size_t len);
void device_free(struct weft_ep *ep, struct device_buffer *buffer);

#endif /* MEM_DEVICE_H */
