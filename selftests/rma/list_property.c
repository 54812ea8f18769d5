// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded lists against a plain reference.  Both sides draw the same lists, and
 * after each compare all their memory with it.
 */
#include "../harness/test.h"
#include "../mem/device.h"
#include "../rdma/fabric.h"
#include "layout.h"
#include "target.h"

/* How a side is set up. */
#define IMPORTS 1
#define ATTACHED 2
#define SMALL_MEMLOCK 4
#define BREAKS 8

struct run {
	uint64_t seed;
	uint32_t setup[2];
	int rounds;
};

struct areas {
	char *bufs[NR_AREAS];
	char *bytes[NR_AREAS];
	uint64_t keys[NR_AREAS];
	struct reference *reference;
	enum side side;
};

static struct layout layout;

/* The first area is always host memory, and the last starts inside a page. */
static void area_create(struct areas *areas, int i, struct weft_ep *ep,
			uint32_t setup)
{
	size_t skip = i == NR_AREAS - 1 ? 0 : -SKEW % PAGE;
	struct device_buffer buffer;

	if (i && setup & IMPORTS) {
		buffer = device_alloc(ep, EXPORTER_RAM, AREA_SIZE + PAGE);
	} else {
		buffer.buf = (char *)map_pages(AREA_SIZE + 2 * PAGE) + SKEW;
		buffer.bytes = buffer.buf;
	}
	areas->bufs[i] = buffer.buf + skip;
	areas->bytes[i] = buffer.bytes + skip;
	memcpy(areas->bytes[i], areas->reference->bytes[areas->side][i],
	       AREA_SIZE);
}

static struct areas areas_create(struct weft_ep *ep, const struct run *run,
				 enum side side)
{
	struct areas areas = { .reference = reference_create(run->seed),
			       .side = side };

	if (run->setup[side] & ATTACHED)
		write_text(ATTACH, "1");
	for (int i = 0; i < NR_AREAS; i++)
		area_create(&areas, i, ep, run->setup[side]);
	return areas;
}

static void areas_check(const struct areas *areas)
{
	reference_apply(areas->reference, &layout);
	for (int i = 0; i < NR_AREAS; i++)
		CHECK(!memcmp(areas->bytes[i],
			      areas->reference->bytes[areas->side][i],
			      AREA_SIZE));
}

/* An endpoint is of the user that opened it. */
static void open_and_meet(struct peer *other, uint32_t setup)
{
	if (setup & SMALL_MEMLOCK)
		become_user(USER, 12 * PAGE);
	peer_meet(other, open_ep(NULL));
}

static void serve(struct peer *test)
{
	struct weft_completion done;
	struct areas areas;
	struct run run;

	peer_read(test, &run, sizeof(run));
	open_and_meet(test, run.setup[TARGET]);
	areas = areas_create(test->ep, &run, TARGET);
	for (int i = 0; i < NR_AREAS; i++)
		expose(test, areas.bufs[i], AREA_SIZE, WEFT_GET | WEFT_PUT);
	for (int round = 0; round < run.rounds; round++) {
		layout_draw(&layout, &run.seed);
		done = await_status(test->ep, 0);
		CHECK_EQ(done.flags & ~WEFT_DATA,
			 layout.is_put ? WEFT_WRITTEN : WEFT_FETCHED);
		CHECK_EQ(done.data, round);
		CHECK_EQ(done.len, layout.bytes);
		areas_check(&areas);
		peer_sync(test);
	}
	if (run.setup[TARGET] & ATTACHED)
		write_text(ATTACH, "0");
}

/* With two rails, each is lost in turn and the other takes over. */
static void break_a_rail(int round, uint64_t sent)
{
	int n = round % nr_rails();

	AWAIT(all_rails_bytes() > sent);
	write_number(BREAK_FILE, 1UL << rail(n).index);
}

static void check_lists(struct peer *peer, struct run run)
{
	static struct weft_range ranges[LAYOUT_MAX];
	uint32_t setup = run.setup[INITIATOR];
	struct weft_range_list *list;
	struct areas areas;

	run.seed = test_seed();
	peer_write(peer, &run, sizeof(run));
	open_and_meet(peer, setup);
	areas = areas_create(peer->ep, &run, INITIATOR);
	for (int i = 0; i < NR_AREAS; i++)
		areas.keys[i] = peer_hear(peer);
	for (int round = 0; round < run.rounds; round++) {
		struct weft_rma rma = { .peer = peer->id, .data = round };
		uint64_t sent = setup & BREAKS ? all_rails_bytes() : 0;
		uint32_t kind;

		layout_draw(&layout, &run.seed);
		kind = layout.is_put ? WEFT_PUT : WEFT_GET;
		layout_ranges(&layout, areas.bufs, areas.keys, ranges);
		CHECK_EQ(weft_range_list_create(&list, ranges, layout.count),
			 0);
		CHECK_EQ(weft_rma_list(peer->ep, list, &rma, kind | WEFT_DATA),
			 0);
		weft_range_list_free(list);
		if (setup & BREAKS && layout.bytes > LARGE)
			break_a_rail(round,
				     sent + layout.bytes / 4 * (round % 3));
		CHECK_EQ(await_status(peer->ep, 0).len, layout.bytes);
		areas_check(&areas);
		peer_sync(peer);
	}
	if (setup & ATTACHED)
		write_text(ATTACH, "0");
}

/* make test-full runs five times the rounds. */
#define RUN(own, other, count)                             \
	check_lists(SPAWN(serve, 0),                       \
		    (struct run){ .setup = { own, other }, \
				  .rounds = (count) *      \
					    (is_full_run() ? 5 : 1) })

ON_BOTH_LINKS(lists);

TEST_F(lists, in_host_memory)
{
	RUN(0, 0, 30);
}

TEST_F(lists, with_imports)
{
	RUN(IMPORTS, IMPORTS, 12);
}

TEST_F(lists, with_imports_that_the_nic_reaches)
{
	NEED_ATTACHABLE_NIC();
	RUN(IMPORTS | ATTACHED, IMPORTS | ATTACHED, 8);
}

TEST_F(lists, under_a_small_memlock_limit)
{
	RUN(SMALL_MEMLOCK, SMALL_MEMLOCK, 8);
}

TEST(lists_outlast_broken_connections)
{
	struct peer peer;

	NEED_NODE(1);
	peer_spawn(&peer, 1, serve, 0);
	check_lists(&peer, (struct run){ .setup = { BREAKS | IMPORTS },
					 .rounds = 12 });
	peer_join(&peer);
}

CLUSTER_MAIN
