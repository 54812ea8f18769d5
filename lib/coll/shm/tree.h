/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A team's tree.  It has several tops, which read each other's cells, and so a
 * small team has nothing but tops.
 */
#ifndef WEFT_COLL_SHM_TREE_H
#define WEFT_COLL_SHM_TREE_H

#include <stdbool.h>
#include <stdint.h>

/* The most tops, and the most members that meet at one level. */
#define TEAM_RADIX 8

/**
 * struct team_tree - one member's view
 * @parent: its place, which for a top is the member's own
 * @nr_tops: how many there are
 * @nr_children: how many this member has
 * @is_flat: all members are tops
 * @children: their places, rising
 * @tops: their places, rising
 */
struct team_tree {
	uint32_t parent;
	uint32_t nr_tops;
	uint32_t nr_children;
	bool is_flat;
	uint32_t *children;
	uint32_t tops[TEAM_RADIX];
};

/**
 * struct team_neighbour - an entry in a list of members, in their CPUs' order
 * @place: the member's
 * @depth: in the machine's topology, of the smallest domain that it shares
 *	with the entry before it; 0 is the whole machine
 */
struct team_neighbour {
	uint32_t place;
	uint32_t depth;
};

void team_tree_plan(uint32_t *parents, struct team_neighbour *list,
		    uint32_t size);
int team_tree_init(struct team_tree *tree, const uint32_t *parents,
		   uint32_t size, uint32_t me);
int team_tree_init_by_place(struct team_tree *tree, uint32_t size, uint32_t me);
void team_tree_free(struct team_tree *tree);

#endif /* WEFT_COLL_SHM_TREE_H */
