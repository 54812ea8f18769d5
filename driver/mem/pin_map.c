// SPDX-License-Identifier: GPL-2.0
/*
 * DMA mappings that are kept with cached pins.  Behind an IOMMU, mapping a
 * window and unmapping it takes longer than the wire does.  So a cached pin is
 * mapped whole, once for each NIC that moves any of it, until the pin or the
 * NIC goes.  That gives no peer access: only a memory region's key does.
 *
 * RCU keeps a NIC from going while pages are being mapped or unmapped for it.
 */
#include <linux/slab.h>

#include "cache.h"
#include "pin_map.h"
#include "slice.h"

/**
 * struct pin_map - one NIC's mapping of a pin
 * @in_pin: in the pin's list, which only grows
 * @in_nic: in the NIC's list, while it has @nic
 * @nic: NULL once that has gone, and @table is unmapped
 * @nic_id: the NIC's
 * @dir: of the mapping
 * @table: the pin's pages
 */
struct pin_map {
	struct llist_node in_pin;
	struct list_head in_nic;
	struct weft_nic *nic;
	u64 nic_id;
	enum dma_data_direction dir;
	struct sg_table table;
};

/* Guards each mapping's @in_nic and @nic.  Nests inside a cache's lock. */
static DEFINE_SPINLOCK(pin_maps_lock);

static struct pin_map *pin_map_find(struct weft_pin *pin, u64 nic_id)
{
	struct pin_map *map;

	llist_for_each_entry(map, READ_ONCE(pin->maps.first), in_pin)
		if (map->nic_id == nic_id)
			return map;
	return NULL;
}

static void pin_map_free(struct pin_map *map)
{
	sg_free_table(&map->table);
	kfree(map);
}

static int pin_map_attach(struct pin_map *map)
{
	struct weft_nic *nic;
	int err;

	rcu_read_lock();
	nic = weft_nic_find(map->nic_id);
	err = nic ? nic->map(nic, &map->table, map->dir) : -ENODEV;
	if (!err) {
		spin_lock(&pin_maps_lock);
		map->nic = nic;
		list_add(&map->in_nic, &nic->pin_maps);
		spin_unlock(&pin_maps_lock);
	}
	rcu_read_unlock();
	return err;
}

static struct pin_map *pin_map_create(struct weft_pin *pin, u64 nic_id,
				      unsigned int max_segment)
{
	struct pin_map *map = kzalloc(sizeof(*map), GFP_KERNEL_ACCOUNT);

	if (!map)
		return NULL;
	map->nic_id = nic_id;
	map->dir = pin->write ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	if (sg_alloc_table_from_pages_segment(&map->table, pin->pages,
					      pin->nr_pages, 0,
					      pin->nr_pages * PAGE_SIZE,
					      max_segment,
					      GFP_KERNEL_ACCOUNT)) {
		kfree(map);
		return NULL;
	}
	if (pin_map_attach(map)) {
		pin_map_free(map);
		return NULL;
	}
	llist_add(&map->in_pin, &pin->maps);
	return map;
}

int weft_window_addresses(const struct weft_window *win, u64 nic_id,
			  unsigned int max_segment, struct sg_table *table)
{
	struct weft_pin *pin = win->pin;
	u64 offset = (win->pages - pin->pages) * PAGE_SIZE + win->offset;
	struct pin_map *map = pin_map_find(pin, nic_id);
	struct weft_sg_cursor cursor = {};

	if (!map && READ_ONCE(pin->cached))
		map = pin_map_create(pin, nic_id, max_segment);
	if (!map)
		return -EOPNOTSUPP;
	return weft_sg_slice(&map->table, &cursor, offset, win->len, table);
}

static void pin_map_detach(struct pin_map *map)
{
	struct weft_nic *nic;

	rcu_read_lock();
	spin_lock(&pin_maps_lock);
	nic = map->nic;
	if (nic)
		list_del(&map->in_nic);
	spin_unlock(&pin_maps_lock);
	if (nic)
		nic->unmap(nic, &map->table, map->dir);
	rcu_read_unlock();
}

void weft_pin_maps_destroy(struct weft_pin *pin)
{
	struct pin_map *map, *next;

	llist_for_each_entry_safe(map, next, pin->maps.first, in_pin) {
		pin_map_detach(map);
		pin_map_free(map);
	}
}

void weft_pin_maps_remove_nic(struct weft_nic *nic)
{
	struct pin_map *map;

	/* For pin_map_attach(), which may have found the NIC. */
	synchronize_rcu();
	spin_lock(&pin_maps_lock);
	while (!list_empty(&nic->pin_maps)) {
		map = list_first_entry(&nic->pin_maps, struct pin_map, in_nic);
		list_del(&map->in_nic);
		map->nic = NULL;
		nic->unmap(nic, &map->table, map->dir);
		cond_resched_lock(&pin_maps_lock);
	}
	spin_unlock(&pin_maps_lock);
	/* For pin_map_detach(), which unmaps with no lock. */
	synchronize_rcu();
}
