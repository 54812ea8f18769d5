// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Collectives among threads, on the model of the module, under the sanitizers.
 */
#include <kselftest_harness.h>
#include <pthread.h>

#include "../native/model/model.h"
#include "team_cases.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300
#define PLUG_IN "build/examples/libengine.so"

static struct {
	struct member members[MAX_MEMBERS];
	struct weft_addr addrs[MAX_MEMBERS];
	pthread_barrier_t barrier;
	uint32_t size, nodes;
	void (*fn)(struct member *member);
	const char *offload;
	size_t large;
} run = { .large = 100003 };

static void meet(struct member *member)
{
	pthread_barrier_wait(&run.barrier);
}

static void *take_part(void *arg)
{
	struct member *member = arg;

	*member = (struct member){ .rank = member - run.members,
				   .large = run.large,
				   .offload = run.offload,
				   .meet = meet };
	model_set_node(member->rank % run.nodes);
	member->ep = open_ep(NULL);
	run.addrs[member->rank] = *weft_address(member->ep);
	meet(member);
	member_add_all(member, run.addrs, run.size);
	run.fn(member);
	weft_close(member->ep);
	weft_set_clear(&member->all);
	return NULL;
}

static void on(uint32_t size, uint32_t nodes, void (*fn)(struct member *member))
{
	pthread_t threads[MAX_MEMBERS];

	run.size = size;
	run.nodes = nodes;
	run.fn = fn;
	pthread_barrier_init(&run.barrier, NULL, size);
	for (uint32_t i = 0; i < size; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, take_part,
					&run.members[i]),
			 0);
	for (uint32_t i = 0; i < size; i++)
		pthread_join(threads[i], NULL);
	CHECK_EQ(model_objects(), 0);
}

#ifndef __SANITIZE_THREAD__
TEST(test_each_kind_root_and_count)
{
	on(1, 1, each_kind_root_and_count);
	on(3, 1, each_kind_root_and_count);
	on(5, 2, each_kind_root_and_count);
	on(6, 3, each_kind_root_and_count);
	on(7, 4, each_kind_root_and_count);
}
#endif

#define CASE(name, size, nodes)        \
	TEST(test_##name)              \
	{                              \
		run.large = 20011;     \
		on(size, nodes, name); \
	}

CASE(each_kind_once, 5, 2)
CASE(each_type_and_op, 3, 2)
CASE(unequal_counts, 5, 2)
CASE(averages_and_complex_sums, 5, 2)
CASE(unequal_counts_that_disagree, 3, 2)
CASE(same_bits_everywhere, 7, 3)
CASE(ends_with_no_call, 5, 3)
CASE(overlapping_groups, 4, 2)
CASE(split_in_two, 7, 2)
CASE(disagreement_is_an_error, 5, 2)
CASE(disagreement_is_named, 3, 2)
CASE(abort_ends_every_wait, 5, 2)
CASE(refuses_bad_arguments, 2, 1)

#define CASE_ON(name, size, nodes)              \
	TEST(test_##name##_##size##_on_##nodes) \
	{                                       \
		run.large = 20011;              \
		on(size, nodes, name);          \
	}

CASE_ON(blocking_mixes_with_posts, 2, 1)
CASE_ON(blocking_mixes_with_posts, 5, 2)
CASE_ON(each_kind_once, 10, 1)
CASE_ON(each_kind_once, 13, 2)
CASE_ON(unequal_counts, 3, 1)
CASE_ON(averages_and_complex_sums, 3, 1)
CASE_ON(unequal_counts_that_disagree, 3, 1)
CASE_ON(ends_with_no_call, 3, 1)
CASE_ON(disagreement_is_an_error, 3, 1)
CASE_ON(disagreement_is_named, 3, 1)
CASE_ON(abort_ends_every_wait, 3, 1)
CASE(teams_send_no_message, 3, 1)
CASE(large_blocks_try_both_ways, 2, 1)
CASE(blocking_serves_other_traffic, 2, 1)
CASE(a_sleeper_gets_one_notice, 2, 1)
CASE(disagreement_ends_every_wait, 3, 1)
CASE(scribbles_do_no_harm, 3, 1)
CASE(do_without_a_segment, 3, 1)
CASE(groups_hold_few_pages, 2, 1)

static void close_early(struct member *member)
{
	struct weft_group *group;

	if (member->rank < run.size - 1) {
		outlive_the_last(member);
		return;
	}
	group = member_join(member, &member->all, 0);
	meet(member);
	CHECK_EQ(group_info(group).status, 0);
}

CASE(close_early, 8, 3)
CASE_ON(close_early, 10, 1)

/* Its number would go to the next peer that is added. */
static void remove_a_member(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);

	meet(member);
	if (!member->rank) {
		CHECK_EQ(weft_peer_remove(member->ep, member->all.peers[1]), 0);
		CHECK_EQ(weft_barrier(group, NULL), -ECANCELED);
	} else {
		CHECK(trial_run(member, group, (struct trial){}));
	}
	meet(member);
}

CASE(remove_a_member, 3, 2)

/* As lib/coll/group.h lays a tag out */
#define NOTICE_FOR_GROUP_1 (1ULL << 62 | 1ULL << 38)

/* The last rank is no member, and tells rank 0 that its first group failed. */
static void notice_from_outside(struct member *member)
{
	struct weft_set inside = { member->all.peers, run.size - 1 };
	struct weft_msg msg = { .peer = member->all.peers[0],
				.tag = NOTICE_FOR_GROUP_1 };
	struct weft_group *group;

	if (member->rank == inside.count) {
		meet(member);
		for (msg.data = 0; msg.data < 2; msg.data++) {
			CHECK_EQ(weft_sendmsg(member->ep, &msg,
					      WEFT_PRIVATE | WEFT_DATA),
				 0);
			await_status(member->ep, 0);
		}
		meet(member);
		return;
	}
	group = member_join(member, &inside, 0);
	meet(member);
	meet(member);
	for (int i = 0; i < 2; i++)
		CHECK_EQ(trial_run(member, group, (struct trial){}), 0);
}

CASE(notice_from_outside, 3, 1)

static void to_the_limit(struct member *member)
{
	struct weft_group *group;

	for (int i = 0; i < WEFT_GROUPS_MAX; i++)
		group = member_join(member, &member->all, 0);
	CHECK_EQ(weft_group_join(member->ep, &member->all, NULL, &group, NULL),
		 -ENOSPC);
	CHECK_EQ(weft_group_leave(group), 0);
	member_join(member, &member->all, 0);
}

CASE(to_the_limit, 1, 1)

#ifndef __SANITIZE_THREAD__
TEST(a_plug_in_does_the_part_between_nodes)
{
	run.offload = PLUG_IN ":/tmp";
	on(5, 3, each_kind_once);
	on(5, 3, averages_and_complex_sums);
	on(3, 1, same_bits_everywhere);
	run.large = 1000;
	on(5, 2, each_kind_root_and_count);
}
#endif

TEST_HARNESS_MAIN
