/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A whole team in one process, on plain memory and with no endpoint. */
#ifndef COLL_MOCK_TEAM_H
#define COLL_MOCK_TEAM_H

#include "lib/coll/shm/phase.h"

/* Two sockets, of four NUMA nodes, of two caches, of eight cores */
#define LARGE_MACHINE "pack:2 numa:4 l3:2 core:8 pu:1"

enum binding {
	BY_CORE,
	/* Ranks take turns on the two halves of the machine. */
	BY_SOCKET,
	SHUFFLED,
	UNBOUND,
	NR_BINDINGS,
};

struct mock_member {
	struct team_phase phase;
	struct team_tree by_topology;
	struct team_tree by_place;
	struct weft_coll_args args;
	char *out;
	struct team_cpus cpus;
	bool started;
	bool stalled;
};

struct mock_team {
	uint32_t size;
	struct weft_layout layout;
	char *memory;
	struct mock_member *members;
};

/* @machine is in hwloc's synthetic notation.  The steps begin at @step. */
void mock_team_init(struct mock_team *team, uint32_t size, const char *machine,
		    enum binding binding, uint64_t step);
void mock_team_free(struct mock_team *team);

/*
 * Run a member's collective as far as it goes, unless it is still stalled.
 * Says whether it has ended.  @lists is NULL for equal counts.
 */
bool mock_member_run(struct mock_team *team, uint32_t place,
		     const struct weft_coll *coll,
		     const struct weft_block_lists *lists, bool fast_path);
bool mock_member_may_run(const struct mock_member *member);

#endif /* COLL_MOCK_TEAM_H */
