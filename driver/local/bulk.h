/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of a ring's bulk area. */
#ifndef WEFT_LOCAL_BULK_H
#define WEFT_LOCAL_BULK_H

struct vm_area_struct;
struct weft_bulk_pages;

/* A set with no page yet, or NULL without memory. */
struct weft_bulk_pages *weft_bulk_pages_create(void);
void weft_bulk_pages_put(struct weft_bulk_pages *bulk);
/* Serve the faults in @vma, a mapping of the ring, which then holds @bulk. */
void weft_bulk_pages_map(struct weft_bulk_pages *bulk,
			 struct vm_area_struct *vma);

#endif /* WEFT_LOCAL_BULK_H */
