// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A team's algorithms against the serial reference, for seeded collectives,
 * sizes, machines and orders in which members get to run.
 */
#include <kselftest_harness.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>

#include "../harness/check.h"
#include "../harness/pattern.h"
#include "../harness/seed.h"
#include "mock_team.h"
#include "trial.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

/* A member's way through a list of collectives that all make alike. */
struct runner {
	struct mock_team *team;
	uint32_t place;
	const struct trial *list;
	int left;
	struct trial trial;
	bool prepared;
};

/* Counts are spread evenly over the powers of two up to @most. */
static struct trial random_trial(uint64_t *state, uint32_t size, size_t most)
{
	static const uint32_t types[] = { WEFT_UINT8, WEFT_INT32, WEFT_INT64,
					  WEFT_FP32, WEFT_FP64 };
	struct trial trial = { .seed = random_next(state) };
	struct weft_coll *coll = &trial.coll;

	coll->kind = random_next(state) % (WEFT_ALLTOALL + 1);
	coll->type = types[random_next(state) % 5];
	coll->op = random_next(state) % 2 ? WEFT_SUM : WEFT_MAX;
	coll->root = random_next(state) % size;
	if (coll->kind >= WEFT_GATHER)
		most = most / size + 2;
	most >>= random_next(state) % (64 - __builtin_clzl(most));
	coll->count = random_next(state) % (most + 1);
	trial.in_place = random_next(state) % 3 == 0;
	trial.uneven = coll->kind >= WEFT_GATHER && random_next(state) % 3 == 0;
	return trial;
}

static void runner_step(struct runner *runner)
{
	struct trial *trial = &runner->trial;
	struct weft_block_lists lists;

	if (!runner->prepared) {
		*trial = *runner->list;
		trial_prepare(trial, runner->place, runner->team->size);
	}
	lists = (struct weft_block_lists){ .in = trial->blocks[0],
					   .out = trial->blocks[1] };
	runner->prepared = !mock_member_run(runner->team, runner->place,
					    &trial->coll,
					    trial->uneven ? &lists : NULL,
					    (trial->seed + runner->place) % 3);
	if (runner->prepared)
		return;
	trial_check(trial);
	runner->list++;
	runner->left--;
}

static bool runner_may_step(const struct runner *runner)
{
	return runner->left &&
	       mock_member_may_run(&runner->team->members[runner->place]);
}

static void *runner_main(void *arg)
{
	struct runner *runner = arg;

	for (uint64_t since = now_ms(); runner->left; sched_yield()) {
		check_hang(since, "a team's threads");
		while (runner_may_step(runner))
			runner_step(runner);
	}
	return NULL;
}

/* A member often runs as far ahead as it can, so that buffers are reused. */
static void run_in_turns(struct runner *runners, uint32_t size, uint64_t *state)
{
	for (;;) {
		uint32_t place = random_next(state) % size, tried = 0;
		bool eager = random_next(state) % 2;

		while (tried < size && !runner_may_step(&runners[place])) {
			place = (place + 1) % size;
			tried++;
		}
		if (tried == size)
			return;
		do
			runner_step(&runners[place]);
		while (eager && runner_may_step(&runners[place]));
	}
}

static void run_list(struct mock_team *team, const struct trial *list,
		     int count, uint64_t *state)
{
	struct runner runners[team->size];
	pthread_t threads[team->size];

	for (uint32_t place = 0; place < team->size; place++) {
		runners[place] = (struct runner){ team, place, list,
						  .left = count };
		if (!state)
			CHECK(!pthread_create(&threads[place], NULL,
					      runner_main, &runners[place]));
	}
	if (state)
		run_in_turns(runners, team->size, state);
	for (uint32_t place = 0; place < team->size; place++) {
		if (!state)
			pthread_join(threads[place], NULL);
		CHECK_EQ(runners[place].left, 0);
	}
}

/* Some collectives are repeated, since a run of one kind fills the buffers. */
static void run_seeded(uint64_t seed, uint32_t size, int count, size_t most,
		       bool in_turns)
{
	static const char *const machines[] = {
		LARGE_MACHINE, "pack:2 core:32 pu:2",
		"pack:3 l3:5 l2:2 core:3 pu:1"
	};
	uint64_t state = seed + size;
	const char *machine = machines[random_next(&state) % 3];
	enum binding binding = random_next(&state) % NR_BINDINGS;
	struct trial list[count];
	struct mock_team team;

	for (int i = 0; i < count;) {
		struct trial trial = random_trial(&state, size, most);
		bool repeats = trial.coll.count < 500 && trial.seed % 8 == 0 &&
			       size <= 20;

		for (int n = repeats ? 20 : 1; n && i < count; n--) {
			list[i++] = trial;
			trial.seed++;
		}
	}
	/* The steps' numbers wrap on the way. */
	mock_team_init(&team, size, machine, binding, -(uint64_t)(count / 2));
	run_list(&team, list, count, in_turns ? &state : NULL);
	mock_team_free(&team);
}

TEST(threads_need_no_other_order)
{
	uint64_t seed = test_seed();

	run_seeded(seed, 2, 100, 40000, false);
	run_seeded(seed, 3, 100, 20000, false);
	run_seeded(seed, 11, 60, 4000, false);
}

#ifndef __SANITIZE_THREAD__
TEST(small_teams)
{
	uint64_t seed = test_seed();

	for (uint32_t size = 2; size <= 9; size++)
		run_seeded(seed, size, 300, 1000000 / size / size, true);
}

TEST(large_teams)
{
	uint64_t seed = test_seed();

	run_seeded(seed, 17, 100, 4000, true);
	run_seeded(seed, 18 + seed % 100, 30, 1500, true);
	run_seeded(seed, 128, 40, 1500, true);
}

/* Each kind, with enough pieces to come round to the same slots. */
TEST(many_pieces)
{
	static const struct {
		uint32_t size;
		size_t count;
	} shapes[] = { { 2, 90001 }, { 3, 50001 }, { 10, 17001 } };
	uint64_t state = test_seed();
	struct mock_team team;

	for (size_t i = 0; i < 3; i++) {
		struct trial list[WEFT_ALLTOALL];

		for (uint32_t kind = 1; kind <= WEFT_ALLTOALL; kind++)
			list[kind - 1] = (struct trial){
				.coll = { kind, WEFT_INT64, WEFT_SUM,
					  kind % shapes[i].size,
					  shapes[i].count /
						  (kind >= WEFT_GATHER && i ?
							   3 :
							   1) },
				.in_place = random_next(&state) % 2,
				.uneven = kind >= WEFT_GATHER &&
					  random_next(&state) % 2,
			};
		mock_team_init(&team, shapes[i].size, LARGE_MACHINE, SHUFFLED,
			       1);
		run_list(&team, list, WEFT_ALLTOALL, &state);
		mock_team_free(&team);
	}
}

static void sum_wildly(float *sums, uint32_t size, size_t count,
		       enum binding binding)
{
	struct mock_team team;
	bool ended[size];
	uint64_t state = count;

	for (size_t i = 0; i < size * count; i++)
		sums[i] = ldexpf((int32_t)random_next(&state),
				 (int)(random_next(&state) % 40) - 40);
	mock_team_init(&team, size, LARGE_MACHINE, binding, 1);
	memset(ended, 0, sizeof(ended));
	state += binding;
	for (uint32_t left = size; left;) {
		uint32_t place = random_next(&state) % size;
		struct weft_coll coll = { WEFT_ALLREDUCE, WEFT_FP32,
					  .count = count,
					  .out = sums + place * count };

		if (ended[place])
			continue;
		ended[place] = mock_member_run(&team, place, &coll, NULL,
					       random_next(&state) % 2);
		left -= ended[place];
	}
	mock_team_free(&team);
}

TEST(same_bits_however_members_are_bound)
{
	static const struct {
		uint32_t size;
		size_t count;
	} shapes[] = { { 7, 9 }, { 128, 9 }, { 128, 3000 }, { 12, 30000 } };

	for (size_t i = 0; i < 4; i++) {
		size_t size = shapes[i].size, count = shapes[i].count;
		float *first = malloc(size * count * sizeof(float));
		float *sums = malloc(size * count * sizeof(float));

		sum_wildly(first, size, count, BY_CORE);
		sum_wildly(sums, size, count, SHUFFLED);
		for (size_t place = 0; place < size; place++)
			CHECK(!memcmp(first, sums + place * count,
				      count * sizeof(float)));
		free(first);
		free(sums);
	}
}

TEST(stores_past_the_cache_copy_exactly)
{
	char from[400], to[500], expected[500];

	for (size_t i = 0; i < sizeof(from); i++)
		from[i] = i % 251 + 1;
	for (size_t at = 0; at < 70; at++) {
		for (size_t len = 0; len < 300; len++) {
			memset(to, 0, sizeof(to));
			memset(expected, 0, sizeof(expected));
			memcpy(expected + at, from + len % 7, len);
			team_copy_past_cache(to + at, from + len % 7, len);
			CHECK(!memcmp(to, expected, sizeof(to)));
		}
	}
}

/* Counts the calls that go by messages, when each way always takes its time. */
static int choose_often(struct team_choice *choice, uint32_t by_slots,
			uint32_t by_messages)
{
	uint32_t vote[] = { by_slots, by_messages };
	int count = 0;

	for (int i = 0; i < 512; i++)
		if (!team_choice_skips_vote(choice))
			count += team_choice_make(choice, vote);
	return count;
}

TEST(the_faster_way_is_chosen)
{
	struct team_choice choice = {};

	CHECK_EQ(choose_often(&choice, 50, 60), 3);
	CHECK_EQ(choose_often(&choice, 90, 70), 512 - 3);
	CHECK_EQ(choose_often(&choice, 0, 0), 3);
}

TEST(a_scribbled_tree_is_refused)
{
	uint32_t parents[20] = { 0, 2 };
	struct team_tree tree;

	CHECK_EQ(team_tree_init(&tree, parents, 20, 1), -EBADMSG);
	for (uint32_t place = 0; place < 20; place++)
		parents[place] = place;
	CHECK_EQ(team_tree_init(&tree, parents, 20, 1), -EBADMSG);
}
#endif

TEST_HARNESS_MAIN
