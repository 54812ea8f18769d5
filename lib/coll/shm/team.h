/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A group's members on this node, and the segment that they share. */
#ifndef WEFT_COLL_SHM_TEAM_H
#define WEFT_COLL_SHM_TEAM_H

#include "choice.h"
#include "op.h"
#include "topology.h"

struct weft_group;

/**
 * struct team_phase - a sequence of collectives that all members run in order
 * @op: the one under way
 * @group: the team's
 * @owner: the request, run or call that @op is for; or NULL
 * @stalled: in the context's list while @op waits for another member
 * @resident: in the context's list while this member's slots hold pages
 * @polls: counts the polls of this stall
 * @call_kind: of a call that has had to wait; @op's kind changes as it goes
 * @armed_at: when a thread first wanted to sleep in this stall, or 0
 * @flagged_at: when this member last asked to be woken, or 0
 */
struct team_phase {
	struct team_op op;
	struct weft_group *group;
	const void *owner;
	struct list stalled;
	struct list resident;
	unsigned int polls;
	uint32_t call_kind;
	uint64_t armed_at;
	uint64_t flagged_at;
};

/**
 * struct weft_team - a member's view of its team
 * @size: members
 * @me: this one's place
 * @ranks: the rank at each place
 * @memory: the segment, or NULL
 * @bytes: its size
 * @by_topology: as in struct team_op
 * @by_place: likewise
 * @choices: for a team that is the whole group
 * @nr_phases: 1 if the team is the whole group.  Otherwise what comes before
 *	and after the part between nodes has a phase each, so that they overlap
 * @phases: them
 */
struct weft_team {
	uint32_t size;
	uint32_t me;
	const uint32_t *ranks;
	char *memory;
	size_t bytes;
	struct team_tree by_topology;
	struct team_tree by_place;
	struct team_choices choices;
	uint32_t nr_phases;
	struct team_phase phases[];
};

/**
 * struct weft_team_hello - what a member tells the others as a group forms
 * @key: of the segment, from a team's first member
 * @cpus: where it runs
 * @has_team: it shares its node with other members
 * @failed: it cannot be in a team
 */
struct weft_team_hello {
	uint64_t key;
	struct team_cpus cpus;
	uint16_t has_team;
	uint16_t failed;
};

void weft_team_propose(struct weft_group *group, struct weft_team_hello *hello);
int weft_team_attach(struct weft_group *group, const void *hellos,
		     size_t stride);
int weft_team_enable(struct weft_group *group);
void weft_team_stop(struct weft_team *team);
void weft_team_destroy(struct weft_group *group);

#endif /* WEFT_COLL_SHM_TEAM_H */
