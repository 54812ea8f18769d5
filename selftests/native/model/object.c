// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reference counts, on the heap so that the sanitizers see every access. */
#include <stdlib.h>

#include "internal.h"

struct header {
	void (*release)(void *obj);
	unsigned long refs;
} __attribute__((aligned(2 * WEFT_LINE)));

static unsigned long nr_objects;

void *obj_new(size_t size, void (*release)(void *obj))
{
	struct header *header;

	size += sizeof(*header);
	if (posix_memalign((void **)&header, sizeof(*header), size))
		abort();
	memset(header, 0, size);
	header->release = release;
	header->refs = 1;
	nr_objects++;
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
	if (header->release)
		header->release(obj);
	nr_objects--;
	free(header);
}

unsigned long model_objects(void)
{
	unsigned long count;

	model_lock();
	count = nr_objects;
	model_unlock();
	return count;
}
