// SPDX-License-Identifier: GPL-2.0
/*
 * A list pins nothing, and holds each region or import once, however many spans
 * lie there.  To move its bytes, ask weft_buf_locate() for a plain buffer.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "../compat.h"
#include "buffer_list.h"
#include "import.h"

static_assert(sizeof(union weft_list_entry) == sizeof(struct weft_extent));

/* The key of the area for the process's own memory, beside imports' numbers. */
#define ADDRESS_SPACE WEFT_MAX_IMPORTS

#define to_area(n) rb_entry_safe(n, struct weft_area, node)

struct weft_buf_list *weft_buf_list_alloc(u32 count)
{
	struct weft_buf_list *list;

	list = kvmalloc(struct_size(list, entries, count),
			GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (list)
		*list = (struct weft_buf_list){ .count = count };
	return list;
}

void weft_buf_list_destroy(struct weft_buf_list *list)
{
	struct weft_area *area, *next;

	weft_for_each_area(area, next, list) {
		weft_buf_release(&area->buf);
		kfree(area);
	}
	kvfree(list);
}

static int area_compare_key(const void *key, const struct rb_node *node)
{
	u64 a = *(const u64 *)key, b = to_area(node)->key;

	return a < b ? -1 : a > b;
}

static bool area_less(struct rb_node *a, const struct rb_node *b)
{
	return to_area(a)->key < to_area(b)->key;
}

static struct weft_area *area_create(struct weft_buf_list *list, u64 key,
				     weft_area_init_fn *init, void *arg)
{
	struct weft_area *area;
	int err;

	if (list->nr_areas == WEFT_MAX_LIST_AREAS)
		return ERR_PTR(-ENOSPC);
	area = kzalloc(sizeof(*area), GFP_KERNEL_ACCOUNT);
	if (!area)
		return ERR_PTR(-ENOMEM);
	area->key = key;
	err = init(arg, area);
	if (err) {
		kfree(area);
		return ERR_PTR(err);
	}
	rb_add(&area->node, &list->areas, area_less);
	list->nr_areas++;
	list->has_import |= !!area->buf.import;
	return area;
}

struct weft_area *weft_buf_list_area(struct weft_buf_list *list, u64 key,
				     weft_area_init_fn *init, void *arg)
{
	struct weft_area *area = list->last;

	if (area && area->key == key)
		return area;
	cond_resched();
	area = to_area(rb_find(&key, &list->areas, area_compare_key));
	area = area ?: area_create(list, key, init, arg);
	if (!IS_ERR(area))
		list->last = area;
	return area;
}

/* Its address is one that faults, for any code that knows nothing of lists. */
void weft_buf_init_list(struct weft_buf *buf, struct weft_mem *mem,
			struct weft_buf_list *list, u64 len)
{
	*buf = (struct weft_buf){
		.mem = mem,
		.len = len,
		.addr = U64_MAX,
		.list = list,
	};
}

int weft_buf_list_resolve(const struct weft_buf *buf, weft_area_fn *find,
			  void *arg, u64 *good)
{
	struct weft_buf_list *list = buf->list;
	int err = weft_spans_build(list->entries, list->count, buf->len, find,
				   arg, good);

	list->has_spans = !err;
	return err;
}

static u64 import_base(u64 number)
{
	return WEFT_IMPORT_BASE + (number << WEFT_IMPORT_SHIFT);
}

static int own_area_init(void *mem, struct weft_area *area)
{
	struct weft_buffer whole = {};

	if (area->key == ADDRESS_SPACE) {
		whole.len = TASK_SIZE;
		return weft_buf_init(&area->buf, mem, &whole);
	}
	whole.addr = import_base(area->key);
	weft_buf_init(&area->buf, mem, &whole);
	if (!area->buf.import)
		return -EFAULT;
	area->buf.len = area->buf.import->len;
	return 0;
}

static int own_area_find(void *arg, const struct weft_extent *extent,
			 struct weft_span *span, u64 *size)
{
	u64 key = min_t(u64, WEFT_IMPORT_NUMBER(extent->addr), ADDRESS_SPACE);
	const struct weft_buf *buf = arg;
	struct weft_area *area;

	if (extent->key)
		return -EBADMSG;
	area = weft_buf_list_area(buf->list, key, own_area_init, buf->mem);
	if (IS_ERR(area))
		return PTR_ERR(area);
	span->area = &area->buf;
	if (key == ADDRESS_SPACE)
		span->offset = untagged_addr((unsigned long)extent->addr);
	else
		span->offset = extent->addr - import_base(key);
	*size = area->buf.len;
	return 0;
}

int weft_buf_list_resolve_own(const struct weft_buf *buf, u64 *good)
{
	int err = weft_buf_list_resolve(buf, own_area_find, (void *)buf, good);

	return err == -ERANGE ? -EFAULT : err;
}

int weft_buf_list_transfer(const struct weft_buf *buf, u64 *offset, u64 end,
			   void *bytes, bool write)
{
	const struct weft_buf *area;
	u64 at, len, bad;
	int err;

	if (!buf->list->has_spans) {
		void *own = (void *)buf->list->entries + *offset;

		memcpy(write ? own : bytes, write ? bytes : own, end - *offset);
		*offset = end;
	}
	for (; *offset < end; *offset += len, bytes += len) {
		at = *offset;
		len = end - *offset;
		area = weft_buf_locate(buf, &at, &len);
		err = weft_buf_transfer_part(area, at, len, bytes, write);
		bad = at;
		/* A span may be several of the program's ranges. */
		if (err == -EFAULT &&
		    weft_buf_pin_part(area, &bad, at + len, write))
			*offset += bad - at;
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}
