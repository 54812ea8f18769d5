/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The areas of a window: its memory, or what is attached to a dynamic one. */
#ifndef WEFT_OMPI_OSC_AREA_H
#define WEFT_OMPI_OSC_AREA_H

#include "target.h"

/* @area has its base and length. */
int osc_area_register(struct osc_window *window, struct osc_area *area);
void osc_area_deregister(const struct osc_area *area);

int osc_attach(ompi_win_t *win, void *base, size_t size);
int osc_detach(ompi_win_t *win, const void *base);
void osc_detach_all(struct osc_window *window);

/*
 * These two need the window's mutex.  Each access calls the first before it
 * uses the second, which gives the area that holds an address of the target's.
 */
int osc_areas_refresh(struct osc_target *target);
int osc_area_find(struct osc_target *target, uint64_t addr,
		  struct osc_area *area);

/* The bytes from @addr to the area's end. */
static inline uint64_t osc_area_rest(const struct osc_area *area, uint64_t addr)
{
	uint64_t offset = addr - area->base;

	return offset < area->len ? area->len - offset : 0;
}

#endif /* WEFT_OMPI_OSC_AREA_H */
