/* SPDX-License-Identifier: GPL-2.0 */
/* The NICs that dma-bufs and pins can be mapped for. */
#ifndef WEFT_MEM_NIC_H
#define WEFT_MEM_NIC_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>

#include "access.h"
#include "mem.h"

/* The longest copy by a NIC that has the kernel's memory at one end. */
#define WEFT_NIC_BYTES_MAX SZ_32K
/* Added to the distance of a NIC that has no port up. */
#define WEFT_NIC_DOWN 64

/**
 * struct weft_nic_range - one end of a copy by a NIC
 * @bytes: the kernel's memory, or NULL
 * @table: else the NIC's addresses of an import's
 * @access: says whether those still hold
 */
struct weft_nic_range {
	void *bytes;
	struct sg_table table;
	struct weft_access access;
};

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
 * @distance: from memory, or negative if no port may be used; does not sleep
 * @copy: copies by loopback, and returns once a device can see what it wrote.
 *	-ESTALE says that an import has moved.  NULL if the NIC cannot
 * @trim: frees what @copy keeps for the next time
 * @node: private
 * @users: private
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
	int (*distance)(struct weft_nic *nic,
			const struct weft_locality *place);
	int (*copy)(struct weft_nic *nic, struct weft_nic_range *dst,
		    struct weft_nic_range *src, u32 len);
	void (*trim)(struct weft_nic *nic);
	struct list_head node;
	unsigned int users;
	struct list_head attachments;
	struct list_head pin_maps;
};

/* For tests, whose exporter knows what a software NIC takes for an address. */
extern bool weft_attach_software;
/* Guards the list of NICs, and each one's @users and @attachments. */
extern spinlock_t weft_nics_lock;

void weft_nic_add(struct weft_nic *nic);
/* Its connections are gone.  Waits for the exporters, so hold no lock. */
void weft_nic_remove(struct weft_nic *nic);
struct weft_nic *weft_nic_find(u64 id);
bool weft_nic_is_software(u64 nic_id);
bool weft_nic_may_attach(const struct weft_nic *nic);

/* A NIC that is held cannot be removed. */
struct weft_nic *weft_nic_get(u64 id);
struct weft_nic *weft_nic_get_next(const struct weft_locality *place,
				   u64 *rank);
void weft_nic_put(struct weft_nic *nic);

int weft_nic_flush(struct weft_nic *nic, struct weft_nic_range *range);

#endif /* WEFT_MEM_NIC_H */
