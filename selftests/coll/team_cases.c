// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "team_cases.h"
/* These come last, since they define exchange(). */
#include "lib/coll/group.h"
#include "lib/coll/shm/residence.h"

static struct trial trial_of(uint32_t kind, size_t count, uint32_t seed)
{
	return (struct trial){ .coll = { kind, WEFT_INT32, .count = count },
			       .seed = seed };
}

static int barrier_wait(struct weft_group *group)
{
	return weft_collective_wait(group, &(struct weft_coll){}, NULL, NULL);
}

/* Another's error would end a join that is still under way. */
static struct weft_group *join_all(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);

	member->meet(member);
	return group;
}

static void leave_together(struct member *member, struct weft_group *group)
{
	member->meet(member);
	CHECK_EQ(weft_group_leave(group), 0);
}

/* trial_run() blocks on some members, and trial_wait() behind a post. */
void blocking_mixes_with_posts(struct member *member)
{
	const size_t counts[] = { 1, 12, 13, 256, 257, member->large };
	struct weft_group *group = join_all(member);

	for (uint32_t i = 0; i < 6 * (WEFT_ALLTOALL + 1); i++) {
		struct trial before = trial_of(WEFT_ALLREDUCE, 300, 2 * i);
		struct trial trial = trial_of(i / 6, counts[i % 6], i);

		trial.coll.root = i % member->all.count;
		trial.in_place = i % 5 == 0;
		CHECK_EQ(trial_run(member, group, trial), 0);
		trial.uneven = i / 6 >= WEFT_GATHER;
		CHECK_EQ(trial_post(group, &before), 0);
		CHECK_EQ(trial_wait(group, &trial), 0);
		trial_check(&trial);
		trial_check(await_status(member->ep, 0).context);
	}
	check_quiet(member->ep);
	leave_together(member, group);
}

/* Members that only poll are never asleep, so they need no notices. */
void teams_send_no_message(struct member *member)
{
	struct weft_group *group = join_all(member);
	uint64_t sent = counter(member->ep, "local.messages_sent");

	for (uint32_t kind = 0; kind <= WEFT_ALLTOALL; kind++) {
		struct trial trial = trial_of(kind, 3000, 1);
		struct weft_completion done;

		CHECK_EQ(trial_post(group, &trial), 0);
		AWAIT(weft_poll(member->ep, &done, 1));
		CHECK_EQ(done.status, 0);
		trial_check(&trial);
	}
	CHECK_EQ(counter(member->ep, "local.messages_sent"), sent);
	leave_together(member, group);
}

void large_blocks_try_both_ways(struct member *member)
{
	static const uint32_t kinds[] = { WEFT_BROADCAST, WEFT_GATHER,
					  WEFT_ALLGATHER, WEFT_SCATTER,
					  WEFT_ALLTOALL };
	struct weft_group *group = join_all(member);

	for (uint32_t i = 0; i < 5 * 8; i++) {
		struct trial trial = trial_of(kinds[i / 8],
					      TEAM_CHOICE_MIN / 4 + i, i);
		uint64_t bytes = counter(member->ep, "local.bytes_sent") +
				 counter(member->ep, "local.bytes_received");

		trial.in_place = i % 3 == 0;
		CHECK_EQ(trial_run(member, group, trial), 0);
		bytes = counter(member->ep, "local.bytes_sent") +
			counter(member->ep, "local.bytes_received") - bytes;
		if (i % 8 < 6)
			CHECK_EQ(bytes >= TEAM_CHOICE_MIN, i % 2);
		member->meet(member);
	}
	leave_together(member, group);
}

static void send_once(void *arg)
{
	struct member **member = arg;

	if (*member)
		CHECK_EQ(weft_inject((*member)->ep, (*member)->all.peers[1],
				     NULL, 0, 0),
			 0);
	*member = NULL;
}

/* Rank 1 comes to each barrier only after messages not yet sent. */
void blocking_serves_other_traffic(struct member *member)
{
	enum {
		MORE_THAN_A_RING = 100
	};
	struct weft_group *group = join_all(member);
	weft_peer_t other = member->all.peers[!member->rank];
	struct member *sender = member;
	char buf[4096] = {};

	for (int i = 0; !member->rank && i < MORE_THAN_A_RING; i++)
		CHECK_EQ(weft_send(member->ep, other, buf, sizeof(buf), 0,
				   NULL),
			 0);
	member->meet(member);
	if (!member->rank) {
		CHECK_EQ(barrier_wait(group), 0);
		CHECK_EQ(weft_collective_wait(group, &(struct weft_coll){},
					      send_once, &sender),
			 0);
		for (int i = 0; i < MORE_THAN_A_RING; i++)
			CHECK(await_status(member->ep, 0).flags & WEFT_SEND);
	}
	for (int i = 0; member->rank && i <= MORE_THAN_A_RING; i++) {
		CHECK_EQ(weft_recv(member->ep, other, buf, sizeof(buf), 0,
				   NULL),
			 0);
		await_status(member->ep, 0);
		if (i >= MORE_THAN_A_RING - 1)
			CHECK_EQ(barrier_wait(group), 0);
	}
	check_quiet(member->ep);
	leave_together(member, group);
}

/* For two members.  The sleeper's timer would end its sleep too, but later. */
void a_sleeper_gets_one_notice(struct member *member)
{
	struct weft_group *group = join_all(member);
	struct pollfd fd = { weft_fd(member->ep), POLLIN, 0 };
	uint64_t sent = counter(member->ep, "local.messages_sent");
	struct weft_completion done;

	if (!member->rank) {
		CHECK_EQ(weft_collective(group, &(struct weft_coll){},
					 WEFT_ATTENDED),
			 0);
		AWAIT(!weft_poll(member->ep, &done, 1) &&
		      !weft_arm(member->ep));
	}
	member->meet(member);
	if (member->rank)
		CHECK_EQ(barrier_wait(group), 0);
	member->meet(member);
	if (!member->rank) {
		CHECK_EQ(poll(&fd, 1, hang_ms()), 1);
		await_status(member->ep, 0);
	}
	CHECK_EQ(counter(member->ep, "local.messages_sent") - sent,
		 member->rank);
	leave_together(member, group);
}

/* Rank 1 does the second of each pair, and the others the first. */
void disagreement_ends_every_wait(struct member *member)
{
	static const struct weft_coll pairs[][2] = {
		{ { WEFT_BROADCAST, .root = 1, .count = 1 },
		  { WEFT_BROADCAST, .root = 0, .count = 1 } },
		{ { WEFT_ALLREDUCE, .count = 1 },
		  { WEFT_ALLREDUCE, .count = 100000 } },
		{ { WEFT_ALLTOALL, .count = 10 },
		  { WEFT_ALLTOALL, .count = 1 << 20 } },
		{ { WEFT_BARRIER }, { WEFT_SCATTER, .count = 1 } },
		{ { WEFT_ALLGATHER, .count = 1 },
		  { WEFT_REDUCE, .root = 1, .count = 1 } },
	};

	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
		struct weft_group *group = join_all(member);
		struct trial trial = { .coll = pairs[i][member->rank == 1],
				       .seed = i };

		CHECK_EQ(trial_run(member, group, trial), -EDOM);
		leave_together(member, group);
	}
}

static void scribble_on_flags(struct weft_team *team, uint64_t *state)
{
	const struct team_cells *cells = &team->phases->op.cells;
	uint64_t *words = (uint64_t *)cells->flags;
	size_t count = (uint64_t *)cells->shorts - words;

	for (int i = 0; i < 8; i++) {
		uint64_t value = random_next(state);

		WRITE_ONCE(words[random_next(state) % count],
			   value % 2 ? value : cells->step + value % 8 - 4);
	}
}

/* Every wait ends, and the sanitizer sees no access beyond the buffers. */
void scribbles_do_no_harm(struct member *member)
{
	for (uint64_t round = 0; round < 12; round++) {
		struct weft_group *group = join_all(member);
		uint64_t state = round;
		int status = 0;

		for (uint32_t i = 0; !status; i++) {
			struct trial trial =
				trial_of((round + i) % (WEFT_ALLTOALL + 1),
					 i % 4 ? 1 : member->large, i);

			trial.uneven = trial.coll.kind >= WEFT_GATHER && i % 2;
			if (!member->rank)
				scribble_on_flags(group->team, &state);
			status = trial_wait(group, &trial);
			trial_free(&trial);
		}
		CHECK(status == -EDOM || status == -EBADMSG);
		leave_together(member, group);
	}
}

/* Without a descriptor, first nobody can make the segment, and then attach. */
void do_without_a_segment(struct member *member)
{
	struct weft_group *first = join_all(member), *group = NULL;
	struct rlimit usual, none;

	CHECK(first->team);
	CHECK_SYS(getrlimit(RLIMIT_NOFILE, &usual));
	none = (struct rlimit){ 0, usual.rlim_max };
	for (int way = 0; way < 2; way++) {
		struct weft_group_attr attr = { .flags = WEFT_ATTENDED };
		bool is_early = way && !member->rank;
		struct weft_completion done;

		if (is_early)
			CHECK_EQ(weft_group_join(member->ep, &member->all,
						 &attr, &group, NULL),
				 0);
		member->meet(member);
		CHECK_SYS(setrlimit(RLIMIT_NOFILE, &none));
		if (!is_early)
			CHECK_EQ(weft_group_join(member->ep, &member->all,
						 &attr, &group, NULL),
				 0);
		AWAIT(weft_poll(member->ep, &done, 1));
		CHECK_SYS(setrlimit(RLIMIT_NOFILE, &usual));
		member->meet(member);
		CHECK(!done.status && !group->team);
		for (uint32_t kind = 0; kind <= WEFT_ALLTOALL; kind++)
			CHECK_EQ(trial_run(member, group,
					   trial_of(kind, 100, kind)),
				 0);
		leave_together(member, group);
	}
	leave_together(member, first);
}

static size_t resident_bytes(const struct weft_team *team)
{
	size_t page = getpagesize(), bytes = 0;
	unsigned char pages[team->bytes / page + 1];

	CHECK_SYS(mincore(team->memory, team->bytes, pages));
	for (size_t i = 0; i * page < team->bytes; i++)
		bytes += pages[i] & 1 ? page : 0;
	return bytes;
}

/* For two members. */
void groups_hold_few_pages(struct member *member)
{
	enum {
		GROUPS = TEAM_RESIDENT_MAX + 16
	};
	struct weft_group *groups[GROUPS];
	int with_slots = 0;

	for (int i = 0; i < GROUPS; i++) {
		groups[i] = member_join(member, &member->all, 0);
		CHECK_EQ(trial_run(member, groups[i],
				   trial_of(WEFT_ALLREDUCE, 2, i)),
			 0);
		CHECK_EQ(resident_bytes(groups[i]->team), getpagesize());
	}
	member->meet(member);
	/* The second round uses slots that have been given back. */
	for (int i = 0; i < 2 * GROUPS; i++)
		CHECK_EQ(trial_run(member, groups[i % GROUPS],
				   trial_of(WEFT_ALLREDUCE, 1000, i)),
			 0);
	member->meet(member);
	for (int i = 0; i < GROUPS; i++)
		with_slots += resident_bytes(groups[i]->team) > getpagesize();
	CHECK_EQ(with_slots, TEAM_RESIDENT_MAX);
	member->meet(member);
}
