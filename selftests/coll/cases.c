// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What every member of a group does, on the model and in the guests alike. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/coll/args.h"
#include "member.h"

#define SUM(n, ...)                                                          \
	((struct trial){ .coll = { WEFT_ALLREDUCE, WEFT_INT32, .count = n }, \
			 __VA_ARGS__ })

static void leave(struct weft_group *group)
{
	CHECK_EQ(weft_group_leave(group), 0);
}

void each_kind_root_and_count(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	uint32_t size = member->all.count;
	const size_t counts[] = { 0, 1, size - 1, member->large };
	struct trial trial = { .coll.type = WEFT_INT16 };
	struct weft_coll *coll = &trial.coll;

	for (coll->kind = 0; coll->kind <= WEFT_ALLTOALL; coll->kind++) {
		for (uint32_t i = 0;
		     i < 4 * (weft_kind_has_root(coll->kind) ? size : 2); i++) {
			coll->count = counts[i % 4];
			coll->root = i / 4;
			trial.in_place = i / 4 % 2;
			trial.seed++;
			CHECK_EQ(trial_run(member, group, trial), 0);
		}
	}
	leave(group);
}

/* All are posted before any is waited for. */
void each_kind_once(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	struct trial trials[2 * (WEFT_ALLTOALL + 1)];
	const int count = sizeof(trials) / sizeof(*trials);

	for (int i = 0; i < count; i++) {
		trials[i] = (struct trial){
			.coll = { i / 2, WEFT_FP32, WEFT_MAX,
				  i % member->all.count,
				  i % 2 ? 3 : member->large },
			.in_place = i % 3,
			.seed = 2 * i,
		};
		CHECK_EQ(trial_post(group, &trials[i]), 0);
	}
	for (int i = 0; i < count; i++)
		trial_check(await_status(member->ep, 0).context);
	CHECK(!member->offload ||
	      strcmp(group_info(group).provider, "utility"));
	leave(group);
}

void each_type_and_op(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	struct trial trial = SUM(67);

	for (uint32_t type = 0; type <= WEFT_FP64; type++) {
		for (uint32_t op = 0;
		     op <= (type < WEFT_FP16 ? WEFT_LXOR : WEFT_MAX); op++) {
			trial.coll.type = type;
			trial.coll.op = op;
			trial.seed++;
			CHECK_EQ(trial_run(member, group, trial), 0);
		}
	}
	leave(group);
}

void unequal_counts(struct member *member)
{
	for (int checked = 0; checked < 2; checked++) {
		struct weft_group *group = member_join(
			member, &member->all, checked ? WEFT_GROUP_CHECK : 0);
		const size_t counts[] = { 0, 7, member->large / 2 };

		for (uint32_t i = 0; i < 5 * (checked ? 4 : 6); i++) {
			struct trial trial = {
				.coll = { WEFT_GATHER + i % 5,
					  WEFT_COMPLEX_FP32,
					  i % 3 ? WEFT_SUM : WEFT_AVG,
					  i % member->all.count,
					  counts[i / 10] },
				.in_place = i / 5 % 2,
				.uneven = true,
				.seed = i,
			};

			CHECK_EQ(trial_run(member, group, trial), 0);
		}
		leave(group);
	}
}

/* The sum would be infinite. */
static void average_large_halves(struct member *member,
				 struct weft_group *group)
{
	const uint16_t large = 0x7800;
	uint16_t average;

	CHECK_EQ(weft_allreduce(group, &large, &average, 1, WEFT_FP16, WEFT_AVG,
				NULL),
		 0);
	await_status(member->ep, 0);
	CHECK_EQ(average, large);
}

void averages_and_complex_sums(struct member *member)
{
	const uint32_t kinds[] = { WEFT_REDUCE, WEFT_ALLREDUCE,
				   WEFT_REDUCE_SCATTER };
	struct weft_group *group = member_join(member, &member->all, 0);
	struct trial trial = { .coll = { .root = 1, .count = 67 } };
	struct weft_coll *coll = &trial.coll;

	for (coll->type = WEFT_FP16; coll->type <= WEFT_COMPLEX_FP64;
	     coll->type++) {
		for (int i = 0; i < (coll->type > WEFT_FP64 ? 9 : 6); i++) {
			coll->kind = kinds[i % 3];
			coll->op = i < 6 ? WEFT_AVG : WEFT_SUM;
			trial.in_place = i % 2;
			trial.seed++;
			CHECK_EQ(trial_run(member, group, trial), 0);
		}
	}
	average_large_halves(member, group);
	CHECK(!member->offload ||
	      strcmp(group_info(group).provider, "utility"));
	leave(group);
}

static void sum_wildly(struct member *member, struct weft_group *group,
		       float *sums, size_t count)
{
	uint64_t state = member->rank;

	for (size_t i = 0; i < count; i++)
		sums[i] = ldexpf((int32_t)random_next(&state),
				 (int)(random_next(&state) % 40) - 40);
	usleep(random() % 3000);
	CHECK_EQ(weft_allreduce(group, NULL, sums, count, WEFT_FP32, WEFT_SUM,
				NULL),
		 0);
	await_status(member->ep, 0);
}

void same_bits_everywhere(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	const size_t counts[] = { 100, 3000, member->large };

	for (int i = 0; i < 3; i++) {
		size_t len = counts[i] * sizeof(float);
		float *first = malloc(len), *again = malloc(len);
		struct weft_coll share = { WEFT_BROADCAST, WEFT_FP32,
					   .count = counts[i], .out = first };

		sum_wildly(member, group, first, counts[i]);
		CHECK_EQ(weft_collective(group, &share, 0), 0);
		await_status(member->ep, 0);
		for (int run = 0; run < 3; run++) {
			sum_wildly(member, group, again, counts[i]);
			CHECK(!memcmp(first, again, len));
		}
		free(first);
		free(again);
	}
	leave(group);
}

/* Each member in turn waits, while the others make no call after their post. */
void ends_with_no_call(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);

	for (uint32_t i = 0; i < 2 * member->all.count; i++) {
		struct trial trial = SUM(i % 2 ? 1 : member->large,
					 .seed = 2 * i);
		bool waits = i / 2 == member->rank;

		CHECK_EQ(trial_post(group, &trial), 0);
		if (waits)
			await_status(member->ep, 0);
		member->meet(member);
		if (!waits)
			await_status(member->ep, 0);
		trial_check(&trial);
	}
	leave(group);
}

/*
 * Two of the groups have the same members, who post to them in different
 * orders.
 */
void overlapping_groups(struct member *member)
{
	struct trial trials[] = { SUM(member->large, .seed = 2),
				  SUM(5, .seed = 4), SUM(5, .seed = 6) };
	int count = member->rank ? 3 : 2;
	struct weft_set rest = { member->all.peers + 1, member->all.count - 1 };
	struct weft_msg anything = { .peer = WEFT_ANY_PEER, .ignore = ~0ULL };
	struct weft_group *groups[3];

	CHECK_EQ(weft_recvmsg(member->ep, &anything, 0), 0);
	for (int i = 0; i < count; i++)
		groups[i] = member_join(member, i < 2 ? &member->all : &rest,
					0);
	CHECK(group_info(groups[0]).id != group_info(groups[1]).id);
	for (int i = 0; i < count; i++) {
		int which = (i + member->rank) % count;

		CHECK_EQ(trial_post(groups[which], &trials[which]), 0);
	}
	for (int i = 0; i < count; i++)
		trial_check(await_status(member->ep, 0).context);
	while (count--)
		leave(groups[count]);
	CHECK_EQ(weft_cancel(member->ep, NULL), 0);
	await_status(member->ep, -ECANCELED);
}

void split_in_two(struct member *member)
{
	struct weft_group *parent = member_join(member, &member->all, 0), *half;
	uint32_t rank = member->rank,
		 size = (member->all.count + 1 - rank % 2) / 2;

	CHECK_EQ(weft_group_split(parent, rank % 2, -(int)rank, &half, NULL),
		 0);
	await_status(member->ep, 0);
	leave(parent);
	CHECK_EQ(group_info(half).size, size);
	CHECK_EQ(group_info(half).rank, size - 1 - rank / 2);
	CHECK_EQ(trial_run(member, half, SUM(1000)), 0);
	leave(half);
}

/* Rank 1 differs in one way after another.  A buffer overrun would show too. */
void disagreement_is_an_error(struct member *member)
{
	for (int way = 0; way < 3; way++) {
		struct weft_group *group = member_join(member, &member->all, 0);
		struct trial trial = SUM(100);
		bool odd = member->rank == 1;

		/* Another's error would end a join that is still under way. */
		member->meet(member);
		trial.coll.count += odd && way == 0;
		trial.coll.type += odd && way == 1;
		trial.coll.op += odd && way == 2;
		CHECK_EQ(trial_run(member, group, trial), -EDOM);
		CHECK_EQ(weft_barrier(group, NULL), -EDOM);
		member->meet(member);
		leave(group);
	}
}

/* Without the check, these two would wait for each other. */
void disagreement_is_named(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all,
					       member->rank ? 0 :
							      WEFT_GROUP_CHECK);
	struct trial trial = { .coll = { WEFT_BROADCAST, WEFT_FP32, .count = 7,
					 .root = member->rank != 1 } };
	int differs;

	CHECK_EQ(trial_run(member, group, SUM(10)), 0);
	CHECK_EQ(trial_run(member, group, trial), -EDOM);
	differs = strcmp(
		group_info(group).reason,
		"rank 0: broadcast of 7 fp32, root 1; rank 1: broadcast of 7 fp32, root 0");
	CHECK(!differs);
	leave(group);
}

/* Rank 1 sends rank 0 a shorter block than it expects, or none at all. */
void unequal_counts_that_disagree(struct member *member)
{
	for (int checked = 0; checked < 2; checked++) {
		struct weft_group *group = member_join(
			member, &member->all, checked ? WEFT_GROUP_CHECK : 0);
		struct weft_block given[MAX_MEMBERS], taken[MAX_MEMBERS];
		char in[2 * MAX_MEMBERS] = {}, out[2 * MAX_MEMBERS];
		struct weft_coll coll = { WEFT_ALLTOALL, .in = in, .out = out };
		int status;

		for (int i = 0; i < MAX_MEMBERS; i++) {
			given[i] = (struct weft_block){ 2 * i, 2 };
			taken[i] = given[i];
		}
		if (member->rank == 1)
			given[0].count = !checked;
		member->meet(member);
		status = weft_collectivev(group, &coll, given, taken, 0);
		status = status ?: await(member->ep).status;
		CHECK(status == -EDOM || (!status && member->rank && !checked));
		CHECK(!checked ||
		      strstr(group_info(group).reason, "different counts"));
		member->meet(member);
		leave(group);
	}
}

static void check_aborted_by(struct member *member, struct weft_group *group,
			     uint32_t rank)
{
	CHECK_EQ(group_info(group).status, -ECONNABORTED);
	CHECK_EQ(group_info(group).culprit, rank);
	member->meet(member);
	leave(group);
}

/* The last rank never posts the collective.  Rank 0 gives up on it. */
static void abort_a_collective(struct member *member, struct weft_group *other,
			       size_t count)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	struct trial trial = SUM(count);
	bool late = member->rank == member->all.count - 1;

	if (!late)
		CHECK_EQ(trial_post(group, &trial), 0);
	member->meet(member);
	if (!member->rank)
		CHECK_EQ(weft_group_abort(group), 0);
	if (late) {
		while (!group_info(group).status)
			weft_poll(member->ep, NULL, 0);
	} else {
		await_status(member->ep, -ECONNABORTED);
		trial_free(&trial);
	}
	/* Large sends to the last rank end only while it calls the library. */
	CHECK_EQ(trial_run(member, other, SUM(1)), 0);
	CHECK_EQ(weft_barrier(group, NULL), -ECONNABORTED);
	CHECK_EQ(weft_group_abort(group), 0);
	check_aborted_by(member, group, 0);
}

/* Rank 1 gives up before the others have started to form the group. */
static void abort_while_forming(struct member *member,
				struct weft_group *parent)
{
	struct weft_group *group;

	if (member->rank != 1)
		member->meet(member);
	CHECK_EQ(parent ? weft_group_split(parent, 0, 0, &group, NULL) :
			  weft_group_join(member->ep, &member->all, NULL,
					  &group, NULL),
		 0);
	if (member->rank == 1) {
		CHECK_EQ(weft_group_abort(group), 0);
		member->meet(member);
	}
	await_status(member->ep, -ECONNABORTED);
	check_aborted_by(member, group, 1);
}

void abort_ends_every_wait(struct member *member)
{
	struct weft_group *other = member_join(member, &member->all, 0);

	abort_a_collective(member, other, 1);
	abort_a_collective(member, other, member->large);
	abort_while_forming(member, NULL);
	abort_while_forming(member, other);
	leave(other);
}

/* For a group of two. */
static void refuses_bad_blocks(struct weft_group *group)
{
	const struct weft_block ones[] = { { 0, 1 }, { 1, 1 } },
				twos[] = { { 0, 2 }, { 2, 2 } },
				far[] = { { 0, 1 }, { SIZE_MAX, 1 } };
	char in[4], out[4];
	struct weft_coll coll = { WEFT_ALLTOALL, .in = in, .out = out };

	CHECK_EQ(weft_collectivev(group, &coll, ones, NULL, 0), -EFAULT);
	CHECK_EQ(weft_collectivev(group, &coll, ones, far, 0), -EINVAL);
	CHECK_EQ(weft_collectivev(group, &coll, ones, twos, 0), -EINVAL);
	coll.kind = WEFT_ALLREDUCE;
	CHECK_EQ(weft_collectivev(group, &coll, ones, ones, 0), -EINVAL);
}

void refuses_bad_arguments(struct member *member)
{
	struct weft_group_attr missing = { .offload = "/no/such/plug-in.so" };
	struct weft_set others = { member->all.peers + !member->rank, 1 };
	weft_peer_t self = member->all.peers[member->rank],
		    twice[] = { self, self };
	int word;
	struct weft_coll wrong[] = {
		{ .kind = WEFT_ALLTOALL + 1 },
		{ WEFT_BROADCAST, WEFT_COMPLEX_FP64 + 1, .out = &word },
		{ WEFT_BROADCAST, .root = member->all.count, .out = &word },
		{ WEFT_ALLREDUCE, WEFT_FP32, WEFT_BXOR, .out = &word },
		{ WEFT_ALLREDUCE, WEFT_INT32, WEFT_AVG, .out = &word },
		{ WEFT_ALLREDUCE, WEFT_COMPLEX_FP32, WEFT_MAX, .out = &word },
		{ WEFT_ALLGATHER, WEFT_FP64, .count = SIZE_MAX / 8,
		  .out = &word },
	};
	struct weft_ep *ep = member->ep;
	struct weft_group *group;

	CHECK_EQ(weft_group_join(ep, &others, NULL, &group, NULL), -EINVAL);
	CHECK(strstr(weft_error_detail(), "not among"));
	CHECK_EQ(weft_group_join(ep, &(struct weft_set){ twice, 2 }, NULL,
				 &group, NULL),
		 -EINVAL);
	CHECK_EQ(weft_group_join(ep, &member->all, &missing, &group, NULL),
		 -ENOENT);
	CHECK(strstr(weft_error_detail(), missing.offload));

	if (!member->rank) {
		CHECK_EQ(weft_group_join(ep, &member->all, NULL, &group, NULL),
			 0);
		CHECK_EQ(weft_barrier(group, NULL), -EINPROGRESS);
		CHECK_EQ(weft_group_leave(group), -EBUSY);
	}
	member->meet(member);
	if (member->rank)
		group = member_join(member, &member->all, 0);
	else
		await_status(ep, 0);
	for (size_t i = 0; i < sizeof(wrong) / sizeof(*wrong); i++)
		CHECK_EQ(weft_collective(group, &wrong[i], 0), -EINVAL);
	CHECK_EQ(weft_allreduce(group, &word, NULL, 1, WEFT_INT32, WEFT_SUM,
				NULL),
		 -EFAULT);
	refuses_bad_blocks(group);
	CHECK_EQ(trial_run(member, group, SUM(1)), 0);
	leave(group);
}

void outlive_the_last(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	struct weft_set survivors = { member->all.peers,
				      member->all.count - 1 };
	uint32_t round = 0;
	int status;

	member->meet(member);
	do {
		round++;
		status = trial_run(member, group,
				   SUM(round % 4 ? 1 : member->large,
				       .seed = round));
	} while (!status);
	if (member->rank == survivors.count)
		return;
	CHECK_EQ(status, -ECONNRESET);
	CHECK_EQ(group_info(group).culprit, survivors.count);
	CHECK_EQ(weft_barrier(group, NULL), -ECONNRESET);
	leave(group);
	group = member_join(member, &survivors, 0);
	CHECK_EQ(trial_run(member, group, SUM(member->large)), 0);
	leave(group);
}
