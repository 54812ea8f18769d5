// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Forming a team.  Its first member makes the segment, and all learn the key in
 * the group's first exchange.  A second says whether all have attached.  If any
 * member of the group has not, all do without teams, and use messages.
 *
 * The segment holds each phase's cells, and then each member's parent in the
 * tree.  A small team touches one page of it until it moves much data.
 */
#include <sys/mman.h>

#include "../../api/shmem.h"
#include "../group.h"
#include "residence.h"
#include "stall.h"

static uint64_t member_host(const struct weft_group *group, uint32_t rank)
{
	return weft_peer_at(group->ep->rx, group->peers[rank])->addr.node;
}

static uint32_t *team_parents(const struct weft_team *team)
{
	return (uint32_t *)(team->memory + team->bytes) - team->size;
}

/* Leaves group->team NULL for a member that is alone on its node. */
static int team_create(struct weft_group *group)
{
	const struct weft_layout *layout = &group->layout;
	uint32_t node = layout->node[group->rank], first = layout->first[node];
	uint32_t size = weft_layout_width(layout, node), nr_phases = 2;
	struct weft_team *team;

	if (layout->widest == 1 &&
	    member_host(group, 0) == member_host(group, layout->size - 1)) {
		first = 0;
		size = layout->size;
		nr_phases = 1;
	}
	if (size == 1)
		return 0;
	team = calloc(1, sizeof(*team) + nr_phases * sizeof(*team->phases));
	if (!team)
		return -ENOMEM;
	team->size = size;
	team->me = layout->position[group->rank] - first;
	team->ranks = layout->ranks + first;
	team->nr_phases = nr_phases;
	team->bytes = nr_phases * team_cells_bytes(size) +
		      size * sizeof(uint32_t);
	for (uint32_t i = 0; i < nr_phases; i++) {
		team->phases[i].group = group;
		list_init(&team->phases[i].stalled);
		list_init(&team->phases[i].resident);
	}
	group->team = team;
	return 0;
}

void weft_team_propose(struct weft_group *group, struct weft_team_hello *hello)
{
	int err = team_create(group);
	struct weft_team *team = group->team;

	*hello = (struct weft_team_hello){ .cpus = group->cpus,
					   .has_team = !!team };
	if (team && !team->me)
		err = weft_shmem_create_locked(group->ep, team->bytes,
					       (void **)&team->memory,
					       &hello->key);
	hello->failed = !!err;
}

static int team_plan_tree(struct weft_group *group, const void *hellos,
			  size_t stride)
{
	struct weft_team *team = group->team;
	struct team_cpus *cpus = calloc(team->size, sizeof(*cpus));
	int err;

	if (!cpus)
		return -ENOMEM;
	for (uint32_t place = 0; place < team->size; place++) {
		const struct weft_team_hello *hello =
			hellos + team->ranks[place] * stride;

		cpus[place] = hello->cpus;
	}
	err = team_topology_plan(&group->groups->topology, team_parents(team),
				 cpus, team->size);
	free(cpus);
	return err;
}

/* @hellos has each rank's struct weft_team_hello, @stride bytes apart. */
int weft_team_attach(struct weft_group *group, const void *hellos,
		     size_t stride)
{
	struct weft_team *team = group->team;
	const struct weft_team_hello *first;
	int err;

	if (!team)
		return 0;
	err = team_tree_init_by_place(&team->by_place, team->size, team->me);
	if (err)
		return err;
	if (!team->me)
		return team->by_place.is_flat ?
			       0 :
			       team_plan_tree(group, hellos, stride);
	first = hellos + *team->ranks * stride;
	return weft_shmem_attach_locked(group->ep, group->peers[*team->ranks],
					first->key, team->bytes,
					(void **)&team->memory);
}

/* All members of the group have attached. */
int weft_team_enable(struct weft_group *group)
{
	struct weft_team *team = group->team;
	const struct team_tree *tree;
	int err = 0;

	group->has_teams = true;
	if (!team)
		return 0;
	weft_shmem_withdraw_locked(group->ep, team->memory);
	madvise(team->memory, team->bytes, MADV_DONTFORK);
	tree = team->by_place.is_flat ? &team->by_place : &team->by_topology;
	if (!team->by_place.is_flat)
		err = team_tree_init(&team->by_topology, team_parents(team),
				     team->size, team->me);
	for (uint32_t i = 0; i < team->nr_phases; i++) {
		struct team_op *op = &team->phases[i].op;

		team_op_init(op,
			     team->memory + i * team_cells_bytes(team->size),
			     team->size, team->me, tree, &team->by_place);
		op->cells.wake = team_wake_sleepers;
	}
	if (team->nr_phases == 1)
		group->only_phase = team->phases;
	return err;
}

/* The group has failed, so its collectives are not run to their ends. */
void weft_team_stop(struct weft_team *team)
{
	for (uint32_t i = 0; team && i < team->nr_phases; i++)
		team_stall_end(&team->phases[i]);
}

void weft_team_destroy(struct weft_group *group)
{
	struct weft_team *team = group->team;

	if (!team)
		return;
	weft_team_stop(team);
	for (uint32_t i = 0; i < team->nr_phases; i++)
		team_residence_end(&team->phases[i]);
	if (team->memory) {
		weft_shmem_withdraw_locked(group->ep, team->memory);
		munmap(team->memory, team->bytes);
	}
	team_tree_free(&team->by_topology);
	team_tree_free(&team->by_place);
	free(team);
	group->team = NULL;
}
