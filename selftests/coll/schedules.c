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
#include "lib/core/util.h"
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
	/* Bytes, between nodes. */
	size_t sent, received;
};

/**
 * struct world - all members, and what was counted as they ran
 * @layout: the members by node
 * @members: by rank
 * @with_data: the steps move and combine real data
 * @depth: the longest chain of messages between nodes, in a segment
 * @node_sent: the most bytes that one node sent to others
 * @remote: bytes that all nodes sent to others
 * @striped: those of them in messages long enough to take any rail
 * @root_moved: bytes that rank 0 sent to other nodes, or received from them
 * @idle: members that did neither, but for those in a root's node
 */
struct world {
	struct weft_layout layout;
	struct member *members;
	bool with_data;
	unsigned int depth;
	size_t node_sent;
	size_t remote;
	size_t striped;
	size_t root_moved;
	uint32_t idle;
};

static uint64_t hosts[4096];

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
	bool is_remote = hosts[from] != hosts[to];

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
	if (is_remote) {
		world->remote += step->len;
		world->striped += step->len > WEFT_INJECT_MAX ? step->len : 0;
		sender->sent += step->len;
		receiver->received += step->len;
	}
	receiver->depth_to_be = max_size(receiver->depth_to_be,
					 sender->depth + is_remote);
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
		member->schedule.count = 0;
		if (segment < weft_schedule_nr_segments(&member->args))
			CHECK_EQ(weft_schedule_make(&member->schedule,
						    &member->args, segment),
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

static size_t output_len(const struct weft_coll_args *args)
{
	return weft_coll_args_span(args, true) * args->element;
}

static void enrol(struct world *world, uint32_t rank, const struct trial *model)
{
	static char unused[2];
	struct member *member = &world->members[rank];
	struct weft_coll *coll = &member->trial.coll;
	struct weft_coll_args *args = &member->args;
	struct weft_block_lists lists = {};

	member->trial = *model;
	coll->in = unused;
	coll->out = unused + 1;
	if (world->with_data)
		trial_prepare(&member->trial, rank, world->layout.size);
	lists.in = member->trial.blocks[0];
	lists.out = member->trial.blocks[1];
	CHECK_EQ(weft_coll_args_init(args, &world->layout, rank, coll,
				     model->uneven ? &lists : NULL),
		 0);
	if (!world->with_data)
		return;
	member->areas[WEFT_AREA_IN] = (char *)weft_coll_args_input(args, coll);
	member->areas[WEFT_AREA_OUT] = coll->out;
	if (weft_coll_args_defer_result(args))
		member->areas[WEFT_AREA_OUT] = malloc(output_len(args));
}

static void check_member(struct member *member)
{
	char *out = member->areas[WEFT_AREA_OUT];

	if (out != member->trial.coll.out) {
		memcpy(member->trial.coll.out, out, output_len(&member->args));
		free(out);
	}
	trial_check(&member->trial);
}

static void tally(struct world *world)
{
	const struct weft_layout *layout = &world->layout;

	for (uint32_t node = 0; node < layout->nr_nodes; node++) {
		uint32_t movers = 0;
		size_t sent = 0;

		for (uint32_t i = layout->first[node];
		     i < layout->first[node + 1]; i++) {
			struct member *member =
				&world->members[layout->ranks[i]];

			sent += member->sent;
			movers += member->sent || member->received;
		}
		world->node_sent = max_size(world->node_sent, sent);
		if (node || !weft_kind_has_root(world->members->args.kind))
			world->idle += weft_layout_width(layout, node) - movers;
	}
	world->root_moved = world->members->sent + world->members->received;
}

static struct world run(uint32_t size, const struct trial *model,
			bool with_data)
{
	struct world world = { .with_data = with_data };
	size_t segments = 0;

	CHECK_EQ(weft_layout_init(&world.layout, hosts, size), 0);
	world.members = calloc(size, sizeof(*world.members));
	for (uint32_t rank = 0; rank < size; rank++) {
		enrol(&world, rank, model);
		segments = max_size(segments,
				    weft_schedule_nr_segments(
					    &world.members[rank].args));
	}
	for (size_t i = 0; i < segments; i++)
		run_segment(&world, i);
	tally(&world);
	for (uint32_t rank = 0; rank < size; rank++) {
		if (with_data)
			check_member(&world.members[rank]);
		weft_coll_args_free(&world.members[rank].args);
		free(world.members[rank].schedule.steps);
	}
	free(world.members);
	weft_layout_free(&world.layout);
	return world;
}

/* Counts lie on both sides of every threshold, and of a segment's end. */
TEST(random_layouts_give_the_serial_result)
{
	static const size_t bytes[] = { 0,	   8,	     64,
					512,	   520,	     8 * KIB,
					8200,	   64 * KIB, 100 * KIB,
					257 * KIB, 513 * KIB };
	uint64_t state = test_seed();

	for (int round = 0; round < 1500; round++) {
		uint32_t choice = random_next(&state) % (round % 15 ? 7 : 11);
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
		trial.uneven = coll->kind >= WEFT_GATHER && round & 2;
		run(size, &trial, true);
	}
}

static void in_blocks(uint32_t size, uint32_t each)
{
	for (uint32_t rank = 0; rank < size; rank++)
		hosts[rank] = rank / each;
}

TEST(large_groups_give_the_serial_result)
{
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
		run(size, &trial, true);
	}
}

/* Over the nodes that @hosts has, with rank 0 as the root. */
static struct world count_moves(uint32_t kind, size_t bytes, uint32_t size)
{
	static const char *const names[] = { "barrier",	  "broadcast",
					     "reduce",	  "allreduce",
					     "gather",	  "allgather",
					     "scatter",	  "reduce-scatter",
					     "all-to-all" };
	struct trial trial = { .coll = { kind, WEFT_UINT64,
					 .count = bytes / 8 } };
	struct world world = run(size, &trial, false);

	printf("# %-14s %8zu B, %4u members, %4u nodes: %3u steps, %9zu B from a node, %4u idle, %3zu%% striped\n",
	       names[kind], bytes, size, world.layout.nr_nodes, world.depth,
	       world.node_sent, world.idle,
	       100 * world.striped / (world.remote ?: 1));
	return world;
}

TEST(small_collectives_of_4096_members_take_few_steps)
{
	in_blocks(4096, 64);
	for (uint32_t kind = 0; kind <= WEFT_ALLTOALL; kind++)
		CHECK_LE(count_moves(kind, 8, 4096).depth, 6);
	in_blocks(4096, 1);
	CHECK_EQ(count_moves(WEFT_ALLREDUCE, 8, 4096).depth, 12);
	CHECK_LE(count_moves(WEFT_ALLREDUCE, 4 * MIB, 4096).node_sent, 8 * MIB);
}

/* Every member carries a share, and most bytes are spread over the rails. */
static void check_spread(const struct world *world)
{
	CHECK_EQ(world->idle, 0);
	CHECK_LE(world->remote * 3 / 4, world->striped);
}

/* No node sends much more than it must. */
static void count_large_collectives(uint32_t size)
{
	const size_t len = 4 * MIB, block = 16 * KIB;
	struct world world;

	for (uint32_t kind = WEFT_BROADCAST; kind <= WEFT_REDUCE; kind++) {
		world = count_moves(kind, len, size);
		CHECK_EQ(world.root_moved, len);
		CHECK_LE(world.node_sent, len + len / 3);
		CHECK_LE(world.depth, 7);
		check_spread(&world);
	}
	world = count_moves(WEFT_ALLREDUCE, len, size);
	CHECK_LE(world.node_sent, 2 * len + len / 8);
	check_spread(&world);
	if (size > 1024)
		return;
	for (uint32_t kind = WEFT_ALLGATHER; kind <= WEFT_REDUCE_SCATTER;
	     kind += 2) {
		world = count_moves(kind, block, size);
		CHECK_LE(world.node_sent, size * block);
		check_spread(&world);
	}
}

TEST(large_collectives_of_64_nodes_share_the_load)
{
	uint32_t size = 0;

	in_blocks(4096, 64);
	count_large_collectives(4096);
	in_blocks(512, 8);
	count_large_collectives(512);
	in_blocks(64, 1);
	count_large_collectives(64);
	for (uint32_t node = 0; node < 64; node++)
		for (uint32_t i = 0; i <= node % 8; i++)
			hosts[size++] = node;
	count_large_collectives(size);
}

TEST(large_collectives_of_48_nodes_share_the_load)
{
	in_blocks(384, 8);
	count_large_collectives(384);
}

TEST_HARNESS_MAIN
