// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sizing the hash table of a matching queue. */
#include "table.h"

bool weft_table_reset(struct weft_table *table, size_t count)
{
	unsigned int bits = 65 - __builtin_clzl(count | 16);
	struct list *buckets = malloc(sizeof(*buckets) << bits);
	size_t i;

	if (!buckets)
		return false;
	for (i = 0; i < 1UL << bits; i++)
		list_init(&buckets[i]);
	free(table->buckets);
	table->buckets = buckets;
	table->bits = bits;
	return true;
}
