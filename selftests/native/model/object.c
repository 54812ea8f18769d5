// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reference counts. */
#include "internal.h"

struct header {
	enum obj_kind kind;
	unsigned long refs;
	size_t size;
} __attribute__((aligned(OBJ_ALIGN)));

void *obj_new(size_t size, enum obj_kind kind)
{
	struct header *header = arena_alloc(sizeof(*header) + size);

	header->kind = kind;
	header->refs = 1;
	header->size = sizeof(*header) + size;
	model->nr_objects++;
	return header + 1;
}

void *obj_get(void *obj)
{
	((struct header *)obj)[-1].refs++;
	return obj;
}

void obj_put(void *obj)
{
	struct header *header = obj;

	if (!header || --(--header)->refs)
		return;
	if (header->kind == OBJ_CTX)
		ctx_release(obj);
	else if (header->kind == OBJ_CHAN)
		chan_release(obj);
	model->nr_objects--;
	arena_free(header, header->size);
}

unsigned long model_objects(void)
{
	unsigned long count;

	model_lock();
	count = model->nr_objects;
	model_unlock();
	return count;
}
