/* SPDX-License-Identifier: GPL-2.0 */
/* Attachments of dma-bufs to NICs. */
#ifndef WEFT_ATTACH_H
#define WEFT_ATTACH_H

#include <linux/dma-buf.h>

#include "mem.h"

/**
 * struct weft_nic - a device that dma-bufs and pins can be mapped for
 * @id: not 0, and never used again
 * @dev: that does its DMA
 * @software: it has no DMA, and is attached only with weft_attach_software
 * @bounces: its DMA may go through bounce buffers.  It is never attached, since
 *	an attachment is mapped once and would see only that copy.
 * @map: maps pages for as long as their pin is cached, or returns an error if
 *	such a mapping will not do; does not sleep
 * @unmap: undoes @map; does not sleep
 * @node: private
 * @attachments: private
 * @pin_maps: private
 */
struct weft_nic {
	u64 id;
	struct device *dev;
	bool software;
	bool bounces;
	int (*map)(struct weft_nic *nic, struct sg_table *table,
		   enum dma_data_direction dir);
	void (*unmap)(struct weft_nic *nic, struct sg_table *table,
		      enum dma_data_direction dir);
	struct list_head node;
	struct list_head attachments;
	struct list_head pin_maps;
};

/* For tests, whose exporter knows what a software NIC takes for an address. */
extern bool weft_attach_software;

void weft_nic_add(struct weft_nic *nic);
/* The NIC must be idle.  Waits for the exporters, so hold no lock. */
void weft_nic_remove(struct weft_nic *nic);
struct weft_nic *weft_nic_find(u64 id);
bool weft_nic_is_software(u64 nic_id);

/*
 * Fill @table with a NIC's addresses of @len bytes at @offset of @buf, which is
 * held.  Returns -EOPNOTSUPP if the NIC cannot reach them.
 */
int weft_attach_nic(const struct weft_buf *buf, u64 nic_id, u64 offset, u32 len,
		    struct sg_table *table);

/* From the import's work: map new attachments, and end stale ones or all. */
void weft_attachments_update(struct weft_import *import, bool ending);

/* From the import's work: pin for a NIC or the CPU, and wait for any move. */
struct dma_buf_attachment *weft_dmabuf_pin(struct weft_import *import,
					   struct device *dev, bool for_nic);
void weft_dmabuf_unpin(struct dma_buf_attachment *attach);

#endif /* WEFT_ATTACH_H */
