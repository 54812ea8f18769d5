// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making a team's tree, level by level. */
#include <errno.h>
#include <stdlib.h>

#include "../../core/util.h"
#include "tree.h"

/* A domain that leaves more than this share of the members makes no level. */
#define LEVEL_GAIN_MIN 4

/* Entries at the start of the list that share a domain of @depth. */
static uint32_t domain_length(const struct team_neighbour *list, uint32_t count,
			      uint32_t depth)
{
	uint32_t length = 1;

	while (length < count && list[length].depth >= depth)
		length++;
	return length;
}

static uint32_t domain_nr_leaders(uint32_t length)
{
	return (length + TEAM_RADIX - 1) / TEAM_RADIX;
}

static uint32_t level_nr_leaders(const struct team_neighbour *list,
				 uint32_t count, uint32_t depth)
{
	uint32_t leaders = 0;

	for (uint32_t i = 0, length; i < count; i += length) {
		length = domain_length(list + i, count - i, depth);
		leaders += domain_nr_leaders(length);
	}
	return leaders;
}

static bool level_needs_cuts(const struct team_neighbour *list, uint32_t count,
			     uint32_t depth)
{
	for (uint32_t i = 0, length; i < count; i += length) {
		length = domain_length(list + i, count - i, depth);
		if (length > TEAM_RADIX)
			return true;
	}
	return false;
}

/* The smallest domains worth a level, or larger ones that fit in one whole. */
static uint32_t level_depth(const struct team_neighbour *list, uint32_t count)
{
	uint32_t most = max_size(TEAM_RADIX, count / LEVEL_GAIN_MIN), depth = 0;

	while (level_nr_leaders(list, count, depth + 1) <= most)
		depth++;
	while (depth && !level_needs_cuts(list, count, depth - 1))
		depth--;
	return depth;
}

/* The lowest place leads.  Returns its entry for the next level. */
static struct team_neighbour level_elect(uint32_t *parents,
					 const struct team_neighbour *list,
					 uint32_t count)
{
	struct team_neighbour leader = *list;

	for (uint32_t i = 1; i < count; i++)
		leader.place = min_size(leader.place, list[i].place);
	for (uint32_t i = 0; i < count; i++)
		parents[list[i].place] = leader.place;
	return leader;
}

/* Give each member its parent.  This uses @list up. */
void team_tree_plan(uint32_t *parents, struct team_neighbour *list,
		    uint32_t count)
{
	for (uint32_t place = 0; place < count; place++)
		parents[place] = place;
	while (count > TEAM_RADIX) {
		uint32_t depth = level_depth(list, count), leaders = 0;

		for (uint32_t i = 0; i < count;) {
			uint32_t left = domain_length(list + i, count - i,
						      depth);

			while (left) {
				uint32_t part = left / domain_nr_leaders(left);

				list[leaders++] = level_elect(parents, list + i,
							      part);
				i += part;
				left -= part;
			}
		}
		count = leaders;
	}
}

/* @parents may lie in the segment, so each is read once, and checked. */
int team_tree_init(struct team_tree *tree, const uint32_t *parents,
		   uint32_t size, uint32_t me)
{
	*tree = (struct team_tree){};
	for (uint32_t place = 0; place < size; place++) {
		uint32_t parent = READ_ONCE(parents[place]), *children;

		if (parent > place ||
		    (parent == place && tree->nr_tops == TEAM_RADIX))
			return -EBADMSG;
		if (place == me)
			tree->parent = parent;
		if (parent == place) {
			tree->tops[tree->nr_tops++] = place;
		} else if (parent == me) {
			children = reallocarray(tree->children,
						tree->nr_children + 1,
						sizeof(*children));
			if (!children)
				return -ENOMEM;
			children[tree->nr_children++] = place;
			tree->children = children;
		}
	}
	tree->is_flat = tree->nr_tops == size;
	return 0;
}

/* The tree of a machine with no domains, which depends on @size alone. */
int team_tree_init_by_place(struct team_tree *tree, uint32_t size, uint32_t me)
{
	struct team_neighbour *list = calloc(size, sizeof(*list));
	uint32_t *parents = calloc(size, sizeof(*parents));
	int err = -ENOMEM;

	if (list && parents) {
		for (uint32_t place = 0; place < size; place++)
			list[place].place = place;
		team_tree_plan(parents, list, size);
		err = team_tree_init(tree, parents, size, me);
	}
	free(parents);
	free(list);
	return err;
}

void team_tree_free(struct team_tree *tree)
{
	free(tree->children);
}
