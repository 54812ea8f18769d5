// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sorting a group's members by node. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include "layout.h"

static int rank_compare_by_host(const void *a, const void *b, void *hosts)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	const uint64_t *host = hosts;

	if (host[x] != host[y])
		return host[x] < host[y] ? -1 : 1;
	return (x > y) - (x < y);
}

static void layout_number_nodes(struct weft_layout *layout,
				const uint64_t *hosts)
{
	uint32_t *ranks = layout->ranks, *lowest = layout->position, i;
	uint32_t size = layout->size;
	bool one_host;

	for (i = 0; i < size; i++)
		ranks[i] = i;
	qsort_r(ranks, size, sizeof(*ranks), rank_compare_by_host,
		(void *)hosts);
	one_host = hosts[ranks[0]] == hosts[ranks[size - 1]];
	for (i = 0; i < size; i++)
		lowest[ranks[i]] = i && !one_host &&
						   hosts[ranks[i]] ==
							   hosts[ranks[i - 1]] ?
					   lowest[ranks[i - 1]] :
					   ranks[i];
	for (i = 0; i < size; i++)
		layout->node[i] = lowest[i] == i ? layout->nr_nodes++ :
						   layout->node[lowest[i]];
}

int weft_layout_init(struct weft_layout *layout, const uint64_t *hosts,
		     uint32_t size)
{
	uint32_t *room = calloc(4UL * size + 1, sizeof(*room)), *first, i;

	if (!room)
		return -ENOMEM;
	*layout = (struct weft_layout){ .size = size,
					.ranks = room,
					.position = room + size,
					.node = room + 2UL * size,
					.first = room + 3UL * size };
	layout_number_nodes(layout, hosts);

	first = layout->first;
	for (i = 0; i < size; i++)
		layout->position[i] = first[layout->node[i] + 1]++;
	for (i = 0; i < layout->nr_nodes; i++) {
		if (first[i + 1] > layout->widest)
			layout->widest = first[i + 1];
		first[i + 1] += first[i];
	}
	for (i = 0; i < size; i++) {
		layout->position[i] += first[layout->node[i]];
		layout->ranks[layout->position[i]] = i;
	}
	return 0;
}

void weft_layout_free(struct weft_layout *layout)
{
	free(layout->ranks);
}
