// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The library's matching, with look-ahead at random moments, against a simple
 * in-order matcher; see history.h.  WEFT_TEST_SEED sets the first seed, and
 * SEEDS how many each profile runs.
 */
#include <signal.h>

#include "../../harness/seed.h"
#include "history.h"
#include "kselftest_harness.h"

static uint64_t seed;

FIXTURE(matching)
{
	struct coverage coverage;
};

FIXTURE_VARIANT(matching)
{
	int seeds;
	struct profile profile;
	/* Set where the profile exists to reach something. */
	struct coverage needs;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(matching, few_tags) {
	.seeds = 200,
	.profile = { .steps = 300, .local = 2, .remote = 2, .tags = 3,
		     .masks = 3, .large = 30, .burst = 4 },
	.needs = { .lookahead_hits = 1 },
};

FIXTURE_VARIANT_ADD(matching, small_only) {
	.seeds = 40,
	.profile = { .steps = 600, .local = 2, .remote = 1, .tags = 8,
		     .burst = 40 },
	.needs = { .stalls = 1 },
};

FIXTURE_VARIANT_ADD(matching, many_masks) {
	.seeds = 30,
	.profile = { .steps = 1000, .local = 2, .remote = 2, .tags = 128,
		     .masks = 24, .large = 10, .burst = 30 },
	.needs = { .lookahead_hits = 1 },
};

FIXTURE_VARIANT_ADD(matching, multi_receive) {
	.seeds = 150,
	.profile = { .steps = 400, .local = 2, .remote = 2, .tags = 4,
		     .masks = 3, .large = 20, .multi = 20, .burst = 6 },
	.needs = { .lookahead_hits = 1 },
};

FIXTURE_VARIANT_ADD(matching, full_table) {
	.seeds = 8,
	.profile = { .steps = 300, .local = 2, .remote = 1, .tags = 256,
		     .masks = 4, .large = 15, .multi = 1, .burst = 500 },
	.needs = { .lookahead_hits = 1, .full_tables = 1, .stalls = 1 },
};

FIXTURE_VARIANT_ADD(matching, cold_rings) {
	.seeds = 40,
	.profile = { .steps = 1500, .local = 8, .tags = 4, .masks = 2,
		     .large = 10, .burst = 2 },
	.needs = { .lookahead_hits = 1 },
};

FIXTURE_VARIANT_ADD(matching, position_wrap) {
	.seeds = 20,
	.profile = { .steps = 1000, .local = 2, .remote = 2, .tags = 4,
		     .masks = 3, .large = 25, .multi = 2, .burst = 30,
		     .wrap = true },
	.needs = { .lookahead_hits = 1, .wraps = 1 },
};

FIXTURE_VARIANT_ADD(matching, flood) {
	.seeds = 15,
	.profile = { .steps = 600, .local = 2, .remote = 2, .tags = 64,
		     .masks = 2, .large = 10, .multi = 2, .burst = 200,
		     .flood = true },
	.needs = { .lookahead_hits = 1, .headers_only = 1, .holds = 1 },
};

FIXTURE_VARIANT_ADD(matching, deaths) {
	.seeds = 150,
	.profile = { .steps = 500, .local = 3, .remote = 3, .tags = 4,
		     .masks = 3, .large = 30, .multi = 5, .burst = 20,
		     .deaths = true },
	.needs = { .lookahead_hits = 1, .deaths = 1 },
};

FIXTURE_VARIANT_ADD(matching, deaths_in_a_flood) {
	.seeds = 15,
	.profile = { .steps = 600, .local = 2, .remote = 2, .tags = 64,
		     .masks = 2, .large = 10, .multi = 2, .burst = 200,
		     .deaths = true, .flood = true },
	.needs = { .holds = 1, .deaths = 1 },
};

FIXTURE_VARIANT_ADD(matching, medium) {
	.seeds = 60,
	.profile = { .steps = 400, .local = 3, .remote = 1, .tags = 4,
		     .masks = 3, .large = 50, .huge = 5, .buffered = 70,
		     .multi = 10, .burst = 12, .deaths = true },
	.needs = { .lookahead_hits = 1, .in_bulk = 1, .deaths = 1 },
};

FIXTURE_VARIANT_ADD(matching, packed) {
	.seeds = 40,
	.profile = { .steps = 300, .local = 2, .remote = 2, .tags = 3,
		     .masks = 3, .large = 60, .huge = 30, .buffered = 50,
		     .packed = 50, .multi = 5, .burst = 6, .deaths = true },
	.needs = { .lookahead_hits = 1, .in_bulk = 1, .streams = 1 },
};

FIXTURE_VARIANT_ADD(matching, packed_in_a_flood) {
	.seeds = 8,
	.profile = { .steps = 600, .local = 2, .remote = 2, .tags = 64,
		     .masks = 2, .large = 10, .huge = 2, .buffered = 50,
		     .packed = 30, .multi = 2, .burst = 200, .flood = true },
	.needs = { .holds = 1 },
};

FIXTURE_VARIANT_ADD(matching, lanes) {
	.seeds = 25,
	.profile = { .steps = 1200, .local = 1, .remote = 2, .tags = 4,
		     .masks = 3, .large = 30, .huge = 3, .buffered = 60,
		     .packed = 10, .multi = 5, .burst = 12, .deaths = true,
		     .lanes = true },
	.needs = { .lookahead_hits = 1, .deaths = 1, .by_lane = 1000 },
};

FIXTURE_VARIANT_ADD(matching, lanes_in_a_flood) {
	.seeds = 6,
	.profile = { .steps = 600, .remote = 3, .tags = 64, .masks = 2,
		     .large = 10, .buffered = 50, .multi = 2, .burst = 200,
		     .flood = true, .lanes = true },
	.needs = { .holds = 1, .by_lane = 100 },
};
/* clang-format on */

static void name_seed(int sig)
{
	dprintf(STDERR_FILENO, "# to repeat: WEFT_TEST_SEED=%llu SEEDS=1\n",
		(unsigned long long)seed);
}

FIXTURE_SETUP(matching)
{
	signal(SIGABRT, name_seed);
}

FIXTURE_TEARDOWN(matching)
{
}

TEST_F_TIMEOUT(matching, equals_simple_matcher, 3600)
{
	const char *given = getenv("SEEDS");
	int count = given ? atoi(given) : variant->seeds;
	const struct coverage *needs = &variant->needs;
	struct coverage *got = &self->coverage;

	for (seed = test_seed(); count; count--, seed++) {
		struct history history;
		int *order;

		run_traffic(&variant->profile, seed, &history, got);
		order = calloc(history.nr_messages + history.nr_calls,
			       sizeof(*order));
		ASSERT_NE(order, NULL);
		replay(&history, order, find_order(&history, order));
		free(order);
		history_free(&history);
	}

	if (given)
		return;
	EXPECT_GE(got->lookahead_hits, needs->lookahead_hits);
	EXPECT_GE(got->stalls, needs->stalls);
	EXPECT_GE(got->full_tables, needs->full_tables);
	EXPECT_GE(got->headers_only, needs->headers_only);
	EXPECT_GE(got->holds, needs->holds);
	EXPECT_GE(got->wraps, needs->wraps);
	EXPECT_GE(got->deaths, needs->deaths);
	EXPECT_GE(got->in_bulk, needs->in_bulk);
	EXPECT_GE(got->streams, needs->streams);
	EXPECT_GE(got->by_lane, needs->by_lane);
}

TEST_HARNESS_MAIN
