// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a team of 128 members does for each collective, counted by wrapping the
 * calls that its algorithms make.  Documentation/collectives.rst has the table.
 */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "../harness/check.h"
#include "mock_team.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300
#define MEMBERS 128
#define CORES_IN_CACHE 8
#define CORES_IN_SOCKET 64
#define KIB 1024UL
#define MIB (KIB * KIB)

/**
 * struct tally - the cost of one collective
 * @steps: the longest chain of cells, each written after the last was read
 * @hops: cells that members read from others, in all
 * @past_cache: those that come from another last-level cache
 * @past_socket: those that come from the other socket
 * @readers: the most members that read one cell
 * @copied: the most bytes that one member copies
 */
struct tally {
	uint64_t steps, hops, past_cache, past_socket, readers, copied;
};

struct cell_history {
	uint64_t depth;
	uint64_t readers;
	bool read_by[MEMBERS];
};

static struct {
	struct mock_team team;
	uint32_t running;
	struct tally tally;
	uint64_t depth[MEMBERS];
	uint64_t copied[MEMBERS];
	struct cell_history cells[MEMBERS][TEAM_CELLS];
} run;

/* NOLINTBEGIN(*reserved-identifier): the linker gives these names. */
typeof(team_publish) __real_team_publish, __wrap_team_publish;
typeof(team_await) __real_team_await, __wrap_team_await;
typeof(team_copy) __wrap_team_copy, __wrap_team_copy_past_cache;
typeof(weft_combine) __wrap_weft_combine;

void __wrap_team_publish(struct team_cells *cells, uint64_t step,
			 uint64_t signature)
{
	run.cells[cells->me][step % TEAM_CELLS] =
		(struct cell_history){ .depth = run.depth[cells->me] + 1 };
	__real_team_publish(cells, step, signature);
}

bool __wrap_team_await(struct team_cells *cells, uint32_t place, uint64_t step,
		       uint64_t signature)
{
	struct cell_history *cell = &run.cells[place][step % TEAM_CELLS];
	uint32_t me = cells->me, here = run.team.members[me].cpus.first;
	uint32_t there = run.team.members[place].cpus.first;
	struct tally *tally = &run.tally;

	if (!__real_team_await(cells, place, step, signature))
		return false;
	if (place == me || cell->read_by[me])
		return true;
	cell->read_by[me] = true;
	run.depth[me] = max_size(run.depth[me], cell->depth);
	tally->steps = max_size(tally->steps, cell->depth);
	tally->hops++;
	tally->past_cache += here / CORES_IN_CACHE != there / CORES_IN_CACHE;
	tally->past_socket += here / CORES_IN_SOCKET != there / CORES_IN_SOCKET;
	tally->readers = max_size(tally->readers, ++cell->readers);
	return true;
}

void __wrap_team_copy(void *to, const void *from, size_t len)
{
	run.copied[run.running] += len;
	run.tally.copied = max_size(run.tally.copied, run.copied[run.running]);
}

void __wrap_team_copy_past_cache(void *to, const void *from, size_t len)
{
	__wrap_team_copy(to, from, len);
}

int __wrap_weft_combine(void *out, const void *a, const void *b, size_t count,
			enum weft_type type, enum weft_reduce_op op)
{
	return 0;
}

/* NOLINTEND(*reserved-identifier) */

/* No data moves, so the buffers are only addresses. */
static struct tally count(uint32_t kind, uint32_t type, size_t bytes,
			  enum binding binding)
{
	char *in = mmap(NULL, 2 * bytes * MEMBERS + 1, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct weft_coll coll = { kind, type, .count = bytes / 8, .in = in,
				  .out = in + bytes * MEMBERS };
	bool ended[MEMBERS] = {};

	memset(&run, 0, sizeof(run));
	mock_team_init(&run.team, MEMBERS, LARGE_MACHINE, binding, 1);
	for (uint32_t left = MEMBERS, turn = 0; left; turn++) {
		run.running = turn % MEMBERS;
		if (ended[run.running])
			continue;
		ended[run.running] = mock_member_run(&run.team, run.running,
						     &coll, NULL, false);
		left -= ended[run.running];
	}
	mock_team_free(&run.team);
	munmap(in, 2 * bytes * MEMBERS + 1);
	return run.tally;
}

static const struct row {
	const char *name;
	uint32_t kind;
	size_t bytes;
	struct tally tally;
} rows[] = {
	{ "Barrier", WEFT_BARRIER, 0, { 5, 254, 30, 2, 14, 0 } },
	{ "Broadcast", WEFT_BROADCAST, 8, { 3, 127, 15, 1, 15, 16 } },
	{ "Broadcast",
	  WEFT_BROADCAST,
	  4 * MIB,
	  { 3, 4064, 480, 32, 15, 8 * MIB } },
	{ "Reduce", WEFT_REDUCE, 8, { 3, 127, 15, 1, 1, 8 } },
	{ "Allreduce", WEFT_ALLREDUCE, 8, { 5, 254, 30, 2, 14, 16 } },
	{ "Allreduce",
	  WEFT_ALLREDUCE,
	  64 * KIB,
	  { 2, 32512, 30720, 16384, 127, 130560 } },
	{ "Allreduce",
	  WEFT_ALLREDUCE,
	  4 * MIB,
	  { 128, 32512, 17392, 8446, 127, 4 * MIB + 32 * KIB } },
	{ "Gather", WEFT_GATHER, 8, { 1, 127, 120, 64, 1, 1024 } },
	{ "Allgather", WEFT_ALLGATHER, 8, { 4, 254, 135, 65, 15, 2056 } },
	{ "Allgather",
	  WEFT_ALLGATHER,
	  32 * KIB,
	  { 1, 16256, 15360, 8192, 127, 4 * MIB + 32 * KIB } },
	{ "Scatter", WEFT_SCATTER, 8, { 1, 127, 120, 64, 127, 1024 } },
	{ "Reduce-scatter",
	  WEFT_REDUCE_SCATTER,
	  32 * KIB,
	  { 127, 16256, 2032, 254, 1, 32 * KIB } },
	{ "All-to-all",
	  WEFT_ALLTOALL,
	  8,
	  { 1, 16256, 15360, 8192, 127, 2040 } },
};

TEST(the_manuals_table)
{
	int wrong = 0;

	for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
		const struct row *row = &rows[i];
		struct tally is = count(row->kind, WEFT_FP64, row->bytes,
					BY_CORE);

		printf("# %-14s %7zu B: %lu, %lu, %lu, %lu, %lu, %lu\n",
		       row->name, row->bytes, is.steps, is.hops, is.past_cache,
		       is.past_socket, is.readers, is.copied);
		wrong += !!memcmp(&is, &row->tally, sizeof(is));
	}
	fflush(stdout);
	CHECK_EQ(wrong, 0);
}

TEST(the_tree_follows_the_binding)
{
	for (uint32_t kind = WEFT_BARRIER; kind <= WEFT_ALLREDUCE; kind++) {
		struct tally best = count(kind, WEFT_INT64, 8, BY_CORE);

		for (int binding = BY_SOCKET; binding <= SHUFFLED; binding++) {
			struct tally is = count(kind, WEFT_INT64, 8, binding);

			CHECK_EQ(is.steps, best.steps);
			CHECK_EQ(is.past_cache, best.past_cache);
			CHECK_EQ(is.past_socket, best.past_socket);
			CHECK_EQ(is.readers, best.readers);
		}
	}
}

TEST_HARNESS_MAIN
