// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sizing the hash table of a matching queue. */
#include "table.h"

/* From here on, a table's memory matters more than the length of its chains. */
#define DENSE_FROM (1U << 16)

bool weft_table_reset(struct weft_table *table, size_t count)
{
	unsigned int order = 64 - __builtin_clzl(count | 16);
	bool dense = count >= DENSE_FROM;
	unsigned int bits = dense ? order - 1 : order + 1;
	struct list *buckets = malloc(sizeof(*buckets) << bits);
	size_t i;

	if (!buckets)
		return false;
	for (i = 0; i < 1UL << bits; i++)
		list_init(&buckets[i]);
	free(table->buckets);
	table->buckets = buckets;
	table->bits = bits;
	table->room = 1UL << (dense ? order : bits);
	return true;
}
