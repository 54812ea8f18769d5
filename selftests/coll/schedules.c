// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * All members' schedules, run together with no endpoint.  A send ends only when
 * its receive is posted, which is the least that a link promises.  Large groups
 * are also run with no data, to count the steps and bytes that the manual
 * gives.
 */
#include <kselftest_harness.h>

#include "../harness/check.h"
#include "../harness/pattern.h"
#include "../harness/seed.h"
#include "lib/coll/schedule.h"
#include "trial.h"

struct message {
	struct message *next;
	uint32_t from;
	bool is_send;
	char *bytes;
	size_t len;
};

struct member {
	struct trial trial;
	struct weft_coll_args args;
	struct weft_schedule schedule;
	char *areas[WEFT_AREA_SCRATCH + 1];
	size_t next;
	unsigned int pending;
	/* Sends to it and its own receives that have not met, oldest first. */
	struct message *unmatched;
	/*
	 * The longest chain of messages that it has waited for, and will have.
	 */
	unsigned int depth, depth_to_be;
};

struct world {
	struct weft_layout layout;
	uint64_t *hosts;
	struct member *members;
	bool with_data;
	unsigned int depth;
	size_t *node_bytes;
};

static char *at(struct member *member, struct weft_buf_ref ref)
{
	return member->areas[ref.area] ? member->areas[ref.area] + ref.offset :
					 NULL;
}

static void post(struct world *world, uint32_t rank,
		 const struct weft_step *step)
{
	bool is_send = step->kind == WEFT_STEP_SEND;
	uint32_t from = is_send ? rank : step->peer,
		 to = is_send ? step->peer : rank;
	struct member *sender = &world->members[from],
		      *receiver = &world->members[to];
	char *bytes = at(&world->members[rank],
			 is_send ? step->from : step->to);
	struct message **link = &receiver->unmatched, *other;

	CHECK(from != to);
	while (*link && ((*link)->from != from || (*link)->is_send == is_send))
		link = &(*link)->next;
	other = *link;
	if (!other) {
		*link = malloc(sizeof(**link));
		**link = (struct message){ NULL, from, is_send, bytes,
					   step->len };
		world->members[rank].pending++;
		return;
	}
	CHECK_EQ(other->len, step->len);
	if (world->with_data && step->len)
		memcpy(is_send ? other->bytes : bytes,
		       is_send ? bytes : other->bytes, step->len);
	if (world->hosts[from] != world->hosts[to])
		world->node_bytes[world->layout.node[from]] += step->len;
	if (receiver->depth_to_be <= sender->depth)
		receiver->depth_to_be = sender->depth + 1;
	world->members[step->peer].pending--;
	*link = other->next;
	free(other);
}

static void compute(struct member *member, const struct weft_step *step)
{
	const struct weft_coll *coll = &member->trial.coll;

	if (step->kind == WEFT_STEP_COMBINE)
		weft_combine(at(member, step->to), at(member, step->from),
			     at(member, step->with),
			     step->len / member->args.element, coll->type,
			     coll->op);
	for (size_t i = 0; i < step->repeat; i++)
		memmove(at(member, step->to) + i * step->to_stride,
			at(member, step->from) + i * step->from_stride,
			step->len);
}

/* Returns true if it took a step. */
static bool run_member(struct world *world, uint32_t rank)
{
	struct member *member = &world->members[rank];
	size_t before = member->next;

	for (; member->next < member->schedule.count; member->next++) {
		const struct weft_step *step =
			&member->schedule.steps[member->next];

		if (step->kind == WEFT_STEP_WAIT && member->pending)
			break;
		if (step->kind == WEFT_STEP_WAIT)
			member->depth = member->depth_to_be;
		else if (step->kind <= WEFT_STEP_RECV)
			post(world, rank, step);
		else if (world->with_data)
			compute(member, step);
	}
	return member->next != before;
}

static void run_segment(struct world *world, size_t segment)
{
	uint32_t size = world->layout.size, rank;
	struct member *member;
	bool moved = true;

	for (member = world->members; member < world->members + size;
	     member++) {
		CHECK_EQ(weft_schedule_make(&member->schedule, &member->args,
					    segment),
			 0);
		member->next = 0;
		member->depth = 0;
		member->depth_to_be = 0;
		if (world->with_data)
			member->areas[WEFT_AREA_SCRATCH] =
				malloc(member->schedule.scratch);
	}
	while (moved)
		for (moved = false, rank = 0; rank < size; rank++)
			moved |= run_member(world, rank);
	for (member = world->members; member < world->members + size;
	     member++) {
		CHECK_EQ(member->next, member->schedule.count);
		CHECK(!member->pending && !member->unmatched);
		free(member->areas[WEFT_AREA_SCRATCH]);
		if (member->depth > world->depth)
			world->depth = member->depth;
	}
}

static void enrol(struct world *world, uint32_t rank, const struct trial *model)
{
	struct member *member = &world->members[rank];
	const struct weft_coll *coll = &member->trial.coll;

	member->trial = *model;
	if (world->with_data)
		trial_prepare(&member->trial, rank, world->layout.size);
	member->args = (struct weft_coll_args){
		.layout = &world->layout,
		.rank = rank,
		.kind = coll->kind,
		.root = weft_kind_has_root(coll->kind) ? coll->root : 0,
		.element = weft_type_size(coll->type),
		.count = coll->kind == WEFT_BARRIER ? 0 : coll->count,
		.in_place = member->trial.in_place,
	};
	member->areas[WEFT_AREA_OUT] = coll->out;
	member->areas[WEFT_AREA_IN] = (char *)coll->in ?: coll->out;
	if (!coll->in && coll->out &&
	    (coll->kind == WEFT_GATHER || coll->kind == WEFT_ALLGATHER))
		member->areas[WEFT_AREA_IN] += rank * coll->count *
					       member->args.element;
}

/* Returns the most bytes that one node sent to others. */
static size_t run(struct world *world, uint32_t size, const struct trial *model)
{
	size_t most = 0;

	CHECK_EQ(weft_layout_init(&world->layout, world->hosts, size), 0);
	world->members = calloc(size, sizeof(*world->members));
	world->node_bytes = calloc(size, sizeof(*world->node_bytes));
	world->depth = 0;
	for (uint32_t rank = 0; rank < size; rank++)
		enrol(world, rank, model);
	for (size_t i = 0; i < weft_schedule_nr_segments(&world->members->args);
	     i++)
		run_segment(world, i);
	for (uint32_t rank = 0; rank < size; rank++) {
		if (world->with_data)
			trial_check(&world->members[rank].trial);
		free(world->members[rank].schedule.steps);
		most = world->node_bytes[rank] > most ?
			       world->node_bytes[rank] :
			       most;
	}
	free(world->node_bytes);
	free(world->members);
	weft_layout_free(&world->layout);
	return most;
}

static uint64_t hosts[4096];

/* Counts lie on both sides of every threshold, and of a segment's end. */
TEST(random_layouts_give_the_serial_result)
{
	static const size_t bytes[] = { 0,	   8,	     64,
					512,	   520,	     8 * KIB,
					8200,	   64 * KIB, 100 * KIB,
					257 * KIB, 513 * KIB };
	struct world world = { .hosts = hosts, .with_data = true };
	uint64_t state = test_seed();

	for (int round = 0; round < 1500; round++) {
		uint32_t choice = random_next(&state) % (round % 25 ? 7 : 11);
		uint32_t size = 1 + random_next(&state) % (choice > 4 ? 7 : 20);
		uint32_t nodes = 1 + random_next(&state) % size;
		struct trial trial = { .in_place = round & 1, .seed = round };
		struct weft_coll *coll = &trial.coll;

		coll->kind = random_next(&state) % (WEFT_ALLTOALL + 1);
		coll->type = choice > 4 ? WEFT_INT64 :
					  random_next(&state) % (WEFT_FP64 + 1);
		coll->op =
			random_next(&state) %
			(1 + (coll->type < WEFT_FP16 ? WEFT_LXOR : WEFT_MAX));
		coll->op += coll->op == WEFT_PROD && size > 14;
		coll->root = random_next(&state) % size;
		coll->count = bytes[choice] / weft_type_size(coll->type);
		for (uint32_t rank = 0; rank < size; rank++)
			hosts[rank] = random_next(&state) % nodes;
		run(&world, size, &trial);
	}
}

static void in_blocks(uint32_t size, uint32_t each)
{
	for (uint32_t rank = 0; rank < size; rank++)
		hosts[rank] = rank / each;
}

TEST(large_groups_give_the_serial_result)
{
	struct world world = { .hosts = hosts, .with_data = true };
	struct trial trial = {
		.coll = { .type = WEFT_UINT8, .root = 777, .count = 1 }
	};

	for (; trial.coll.kind <= WEFT_ALLTOALL; trial.coll.kind++) {
		/* In some, the work of checking grows with the square. */
		bool square = trial.coll.kind >= WEFT_ALLREDUCE &&
			      trial.coll.kind != WEFT_GATHER &&
			      trial.coll.kind != WEFT_SCATTER;
		uint32_t size = square ? 1000 : 4096;

		in_blocks(size, 30);
		run(&world, size, &trial);
	}
}

static void count(const char *name, uint32_t kind, size_t bytes, uint32_t size,
		  uint32_t each)
{
	struct trial trial = { .coll = { kind, WEFT_UINT64,
					 .count = bytes / 8 } };
	struct world world = { .hosts = hosts };
	unsigned int levels = 32 - __builtin_clz(size);
	size_t sent;

	in_blocks(size, each);
	sent = run(&world, size, &trial);
	printf("# %-14s %8zu B, %4u x %3u: %3u steps, %9zu B from a node\n",
	       name, bytes, size / each, each, world.depth, sent);
	if (kind != WEFT_ALLTOALL)
		CHECK_LE(world.depth, 2 * levels);
	if (kind == WEFT_ALLREDUCE && bytes >= MIB)
		CHECK_LE(sent, 2 * bytes);
}

TEST(steps_and_bytes_of_4096_members)
{
	static const char *const names[] = { "barrier",	  "broadcast",
					     "reduce",	  "allreduce",
					     "gather",	  "allgather",
					     "scatter",	  "reduce-scatter",
					     "all-to-all" };

	for (uint32_t kind = 0; kind <= WEFT_ALLTOALL; kind++)
		count(names[kind], kind, 8, 4096, 64);
	for (uint32_t kind = WEFT_BROADCAST; kind <= WEFT_ALLREDUCE; kind++)
		count(names[kind], kind, 4 * MIB, 4096, 64);
	count("allreduce", WEFT_ALLREDUCE, 8, 4096, 1);
	count("allreduce", WEFT_ALLREDUCE, 4 * MIB, 4096, 1);
}

TEST_HARNESS_MAIN
