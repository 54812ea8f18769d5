// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A large collective between two nodes uses both rails. */
#include "../rdma/two_rails.h"
#include "member.h"

static const uint32_t kinds[] = { WEFT_BROADCAST, WEFT_ALLREDUCE,
				  WEFT_ALLGATHER };
#define NR_KINDS (sizeof(kinds) / sizeof(*kinds))

static struct weft_group *join_as(struct member *member, struct peer *other,
				  uint32_t rank)
{
	struct weft_addr addrs[2];

	*member = (struct member){ .ep = other->ep, .rank = rank };
	addrs[rank] = *weft_address(other->ep);
	addrs[!rank] = other->addr;
	member_add_all(member, addrs, 2);
	return member_join(member, &member->all, 0);
}

static void run_kind(struct member *member, struct weft_group *group,
		     uint32_t kind)
{
	struct trial trial = { .coll = { kind, WEFT_INT64,
					 .count = 3 * MIB / 8 } };

	CHECK_EQ(trial_run(member, group, trial), 0);
}

static void take_part(struct peer *test)
{
	struct weft_group *group;
	struct member member;

	exchange(test);
	group = join_as(&member, test, 1);
	for (size_t i = 0; i < NR_KINDS; i++)
		run_kind(&member, group, kinds[i]);
}

TEST_F(rails, large_collectives_use_both)
{
	struct weft_group *group;
	struct member member;
	uint64_t before[2];

	start_on_all_rails(&self->peer, take_part);
	group = join_as(&member, &self->peer, 0);
	for (size_t i = 0; i < NR_KINDS; i++) {
		for (int n = 0; n < 2; n++)
			before[n] = rail_bytes(n);
		run_kind(&member, group, kinds[i]);
		for (int n = 0; n < 2; n++)
			EXPECT_GE(rail_bytes(n) - before[n], 128 * KIB);
	}
}

CLUSTER_MAIN
