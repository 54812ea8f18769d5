/* SPDX-License-Identifier: GPL-2.0 */
/* DMA mappings that are kept with cached pins. */
#ifndef WEFT_MEM_PIN_MAP_H
#define WEFT_MEM_PIN_MAP_H

#include "nic.h"

/*
 * Fill @table with a NIC's addresses of a window, which last as long as that
 * does.  Returns -EOPNOTSUPP if the window has to be mapped by itself.
 */
int weft_window_addresses(const struct weft_window *win, u64 nic_id,
			  unsigned int max_segment, struct sg_table *table);
/* No window uses the pin.  Does not sleep. */
void weft_pin_maps_destroy(struct weft_pin *pin);
/* weft_nic_find() no longer finds the NIC, which is idle. */
void weft_pin_maps_remove_nic(struct weft_nic *nic);

#endif /* WEFT_MEM_PIN_MAP_H */
