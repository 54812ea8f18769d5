/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of a group's members share a node. */
#ifndef WEFT_COLL_LAYOUT_H
#define WEFT_COLL_LAYOUT_H

#include <stdint.h>

/**
 * struct weft_layout - a group's members, sorted by node
 * @size: members
 * @nr_nodes: nodes, in the order of their lowest ranks.  If all members share
 *	one, each member counts as a node
 * @widest: the most members on one node
 * @ranks: the rank at each position; positions go by node, and then by rank
 * @position: the position of each rank
 * @node: the node of each rank
 * @first: the first position of each node, and then @size
 */
struct weft_layout {
	uint32_t size;
	uint32_t nr_nodes;
	uint32_t widest;
	uint32_t *ranks;
	uint32_t *position;
	uint32_t *node;
	uint32_t *first;
};

static inline uint32_t weft_layout_width(const struct weft_layout *layout,
					 uint32_t node)
{
	return layout->first[node + 1] - layout->first[node];
}

/* Ranks with the same entry in @hosts share a node. */
int weft_layout_init(struct weft_layout *layout, const uint64_t *hosts,
		     uint32_t size);
void weft_layout_free(struct weft_layout *layout);

#endif /* WEFT_COLL_LAYOUT_H */
