// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "member.h"

void member_add_all(struct member *member, const struct weft_addr *addrs,
		    uint32_t size)
{
	weft_peer_t peer;

	for (uint32_t rank = 0; rank < size; rank++) {
		CHECK_EQ(weft_peer_add(member->ep, &addrs[rank], &peer), 0);
		CHECK_EQ(weft_set_add_range(&member->all, peer, 1, 1), 0);
	}
}

struct weft_group *member_join(struct member *member,
			       const struct weft_set *set, uint32_t flags)
{
	struct weft_group_attr attr = { flags, .offload = member->offload };
	struct weft_group *group;

	CHECK_EQ(weft_group_join(member->ep, set, &attr, &group, member), 0);
	CHECK(await_status(member->ep, 0).context == member);
	return group;
}

struct weft_group_info group_info(struct weft_group *group)
{
	struct weft_group_info info;

	CHECK_EQ(weft_group_query(group, &info), 0);
	return info;
}

int trial_post(struct weft_group *group, struct trial *trial)
{
	struct weft_group_info info = group_info(group);
	uint32_t flags = trial->seed % 2 ? WEFT_ATTENDED : 0;

	trial_prepare(trial, info.rank, info.size);
	trial->coll.context = trial;
	if (trial->uneven)
		return weft_collectivev(group, &trial->coll, trial->blocks[0],
					trial->blocks[1], flags);
	return weft_collective(group, &trial->coll, flags);
}

int trial_wait(struct weft_group *group, struct trial *trial)
{
	struct weft_group_info info = group_info(group);

	trial_prepare(trial, info.rank, info.size);
	if (trial->uneven)
		return weft_collectivev_wait(group, &trial->coll,
					     trial->blocks[0], trial->blocks[1],
					     0, NULL, NULL);
	return weft_collective_wait(group, &trial->coll, NULL, NULL);
}

int trial_run(struct member *member, struct weft_group *group,
	      struct trial trial)
{
	bool blocks = (trial.seed + member->rank) % 3 == 1;
	int status = (blocks ? trial_wait : trial_post)(group, &trial);

	if (!status && !blocks) {
		struct weft_completion done = await(member->ep);

		CHECK(done.context == &trial && done.flags == WEFT_COLLECTIVE);
		status = done.status;
	}
	if (status)
		trial_free(&trial);
	else
		trial_check(&trial);
	return status;
}
