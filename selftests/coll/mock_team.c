// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <hwloc.h>
#include <sys/mman.h>

#include "../harness/check.h"
#include "../harness/pattern.h"
#include "lib/coll/shm/fast_path.h"
#include "lib/coll/shm/stall.h"
#include "mock_team.h"

static void bind_members(struct team_cpus *cpus, uint32_t size,
			 uint16_t nr_cpus, enum binding binding)
{
	uint64_t state = size;

	for (uint32_t place = 0; place < size; place++) {
		uint16_t cpu = place % nr_cpus;

		if (binding == BY_SOCKET)
			cpu = cpu / 2 + cpu % 2 * (nr_cpus / 2);
		cpus[place] = binding == UNBOUND ?
				      (struct team_cpus){ 0, nr_cpus - 1 } :
				      (struct team_cpus){ cpu, cpu };
	}
	for (uint32_t place = 1; binding == SHUFFLED && place < size; place++) {
		uint32_t other = random_next(&state) % (place + 1);
		struct team_cpus own = cpus[place];

		cpus[place] = cpus[other];
		cpus[other] = own;
	}
}

static void wake_nobody(struct team_cells *cells)
{
}

static void cells_begin_at(struct team_cells *cells, uint64_t step)
{
	cells->step = step;
	cells->own->read_to = step;
	cells->read_to = step;
	cells->known.until = step;
	for (int i = 0; i < TEAM_CELLS; i++) {
		cells->own->cells[i].step = step - 1;
		cells->cell_uses[i].until = step;
		cells->slot_uses[i % TEAM_SLOTS].until = step;
	}
}

void mock_team_init(struct mock_team *team, uint32_t size, const char *machine,
		    enum binding binding, uint64_t step)
{
	struct team_cpus cpus[size];
	hwloc_topology_t topology;
	uint32_t parents[size];
	uint64_t hosts[size];

	CHECK(!hwloc_topology_init(&topology) &&
	      !hwloc_topology_set_synthetic(topology, machine) &&
	      !hwloc_topology_load(topology));
	bind_members(cpus, size,
		     hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU), binding);
	CHECK_EQ(team_topology_plan(&topology, parents, cpus, size), 0);
	team_topology_free(topology);

	memset(hosts, 0, sizeof(hosts));
	CHECK_EQ(weft_layout_init(&team->layout, hosts, size), 0);
	team->size = size;
	team->memory = mmap(NULL, team_cells_bytes(size),
			    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	team->members = calloc(size, sizeof(*team->members));
	for (uint32_t place = 0; place < size; place++) {
		struct mock_member *member = &team->members[place];

		CHECK(!team_tree_init(&member->by_topology, parents, size,
				      place) &&
		      !team_tree_init_by_place(&member->by_place, size, place));
		team_op_init(&member->phase.op, team->memory, size, place,
			     &member->by_topology, &member->by_place);
		cells_begin_at(&member->phase.op.cells, step);
		member->phase.op.cells.wake = wake_nobody;
		member->cpus = cpus[place];
	}
}

void mock_team_free(struct mock_team *team)
{
	for (uint32_t place = 0; place < team->size; place++) {
		team_tree_free(&team->members[place].by_topology);
		team_tree_free(&team->members[place].by_place);
	}
	free(team->members);
	munmap(team->memory, team_cells_bytes(team->size));
	weft_layout_free(&team->layout);
}

bool mock_member_may_run(const struct mock_member *member)
{
	return !member->stalled ||
	       team_stall_has_passed(&member->phase.op.cells.stall);
}

bool mock_member_run(struct mock_team *team, uint32_t place,
		     const struct weft_coll *coll,
		     const struct weft_block_lists *lists, bool fast_path)
{
	struct mock_member *member = &team->members[place];
	enum team_fast_outcome outcome = TEAM_FAST_UNTOUCHED;
	struct weft_coll_args *args = &member->args;
	struct team_op *op = &member->phase.op;

	if (!mock_member_may_run(member))
		return false;
	if (!member->started && fast_path && !lists)
		outcome = team_fast_try(op, coll, 0);
	if (outcome == TEAM_FAST_ENDED)
		return true;
	if (!member->started) {
		CHECK_EQ(weft_coll_args_init(args, &team->layout, place, coll,
					     lists),
			 0);
		member->out = coll->out;
		if (weft_coll_args_defer_result(args))
			member->out = calloc(weft_coll_args_span(args, true),
					     args->element);
		weft_team_start(&member->phase, member, args, coll->type,
				coll->op, weft_coll_args_input(args, coll),
				member->out,
				weft_coll_args_signature(args, coll, 0));
		op->stage = outcome == TEAM_FAST_GIVEN ? TEAM_STAGE_GIVEN : 0;
	}
	member->stalled = !op->advance(op);
	member->started = member->stalled;
	CHECK(!member->stalled || !op->cells.stall.disagrees);
	if (member->stalled)
		return false;
	if (member->out != coll->out) {
		memcpy(coll->out, member->out,
		       weft_coll_args_span(args, true) * args->element);
		free(member->out);
	}
	weft_coll_args_free(args);
	return true;
}
