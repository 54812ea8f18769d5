/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers that are a list of parts of other buffers. */
#ifndef WEFT_MEM_BUFFER_LIST_H
#define WEFT_MEM_BUFFER_LIST_H

#include <linux/rbtree.h>
#include <linux/workqueue.h>

#include "buffer.h"
#include "span.h"

struct weft_region;

/**
 * struct weft_area - a plain buffer that spans of a list lie in
 * @node: in the list's tree
 * @key: there
 * @buf: all of a region, of an import, or of the address space
 * @region: that the target has entered for it, or NULL
 */
struct weft_area {
	struct rb_node node;
	u64 key;
	struct weft_buf buf;
	struct weft_region *region;
};

/**
 * struct weft_buf_list - one side of a put or get of many ranges
 * @areas: struct weft_area
 * @last: the area that was found last
 * @peer: on the initiator's side, the target's, until a transport takes it
 * @quota: if not NULL, counts its entries until it is freed
 * @free_work: frees a long list
 * @nr_areas: up to WEFT_MAX_LIST_AREAS
 * @count: of @entries
 * @has_spans: @entries are spans.  Until then, a buffer that has the list
 *	stands for the bytes of @entries, so that they can cross to another node
 * @has_import: one of @areas is in an import
 * @entries: extents or spans
 */
struct weft_buf_list {
	struct rb_root areas;
	struct weft_area *last;
	struct weft_buf_list *peer;
	atomic_t *quota;
	struct work_struct free_work;
	u32 nr_areas;
	u32 count;
	bool has_spans;
	bool has_import;
	union weft_list_entry entries[];
};

/* Fill in a new area's buffer, for its key.  Returns 0 or an error. */
typedef int weft_area_init_fn(void *arg, struct weft_area *area);

#define weft_for_each_area(area, next, list) \
	rbtree_postorder_for_each_entry_safe(area, next, &(list)->areas, node)

/* In a thread of the job that is to be charged.  The entries are not set. */
struct weft_buf_list *weft_buf_list_alloc(u32 count);
/* Sleeps if the list is in vmalloc space. */
void weft_buf_list_destroy(struct weft_buf_list *list);

/* The area for @key, which @init sets up if it is new; or an ERR_PTR(). */
struct weft_area *weft_buf_list_area(struct weft_buf_list *list, u64 key,
				     weft_area_init_fn *init, void *arg);

/* Make @buf stand for @len bytes of @list.  It does not own the list. */
void weft_buf_init_list(struct weft_buf *buf, struct weft_mem *mem,
			struct weft_buf_list *list, u64 len);

/* As weft_spans_build(), on the extents of the list that @buf has. */
int weft_buf_list_resolve(const struct weft_buf *buf, weft_area_fn *find,
			  void *arg, u64 *good);
/* The same for extents that are addresses of the buffer's own process. */
int weft_buf_list_resolve_own(const struct weft_buf *buf, u64 *good);

/*
 * As weft_buf_transfer_part(), up to @end of a buffer that has a list.  It
 * advances *@offset, which after an error is that of the first bad byte.
 */
int weft_buf_list_transfer(const struct weft_buf *buf, u64 *offset, u64 end,
			   void *bytes, bool write);

/* As weft_spans_locate().  A buffer without a list is its own area. */
static inline const struct weft_buf *weft_buf_locate(const struct weft_buf *buf,
						     u64 *offset, u64 *len)
{
	if (!buf->list)
		return buf;
	return weft_spans_locate(buf->list->entries, buf->list->count, offset,
				 len);
}

static inline bool weft_buf_has_import(const struct weft_buf *buf)
{
	return buf->list ? buf->list->has_import : !!buf->import;
}

#endif /* WEFT_MEM_BUFFER_LIST_H */
