/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Groups, and the collectives under way in them.  All of it belongs to one
 * agent for each receive context, and so is under the queue's lock.
 */
#ifndef WEFT_COLL_GROUP_H
#define WEFT_COLL_GROUP_H

#include "offload.h"

/*
 * A message's tag, in the private space.  Each member names a group by a number
 * of its own choosing, so no two can collide.  Until members have exchanged
 * those, the group's id stands in.
 */
#define TAG_BY_ID (1ULL << 63)
#define TAG_NOTICE (1ULL << 62)
#define TAG_ID_MASK (TAG_NOTICE - 1)
#define TAG_OFFLOADED (1ULL << 61)
#define TAG_NUMBER_SHIFT 38
#define TAG_NUMBER_MASK ((1U << 23) - 1)
#define TAG_SEQUENCE_SHIFT 16
#define TAG_SEQUENCE_MASK ((1U << 22) - 1)
#define TAG_SEGMENT_MASK 0x7fff
#define TAG_AGREEMENT 0x8000
#define TAG_REPLY (TAG_OFFLOADED | 0x8001)

/* A notice's data is this, or else an errno under the culprit's rank. */
#define NOTICE_FALL_BACK 0

/**
 * struct weft_group - a member's view of a group
 * @node: among the agent's
 * @kicked: in the agent's list, while there is something to look at
 * @groups: the agent
 * @ep: the member
 * @id: the same for all
 * @number: this member's name for it
 * @flags: WEFT_GROUP_*
 * @rank: this member's
 * @layout: its size is 0 until the members are known
 * @peers: by rank
 * @numbers: by rank, once they have been exchanged
 * @joining: the program's operation, until the group is ready or has failed
 * @reqs: in the order of their sequence
 * @agreement: that call, while it runs
 * @next_sequence: for the next call
 * @nr_posted: the program's calls among @reqs
 * @nr_unattended: those of them that need the deputy
 * @awaits_parent: the split that it comes from has not ended
 * @holds_thread: it has a hold on the deputy
 * @leaving: it is freed once its calls have ended
 * @error: why it has failed
 * @culprit: a rank
 * @announce: the others have yet to hear of @error
 * @aborted: its calls and messages have been stopped, after @error
 * @reason: @error in words
 * @offload: see there
 */
struct weft_group {
	struct list node;
	struct list kicked;
	struct weft_groups *groups;
	struct weft_ep *ep;
	uint64_t id;
	uint32_t number;
	uint32_t flags;
	uint32_t rank;
	struct weft_layout layout;
	weft_peer_t *peers;
	uint32_t *numbers;
	struct weft_op *joining;
	struct list reqs;
	struct weft_coll_req *agreement;
	uint64_t next_sequence;
	unsigned int nr_posted;
	unsigned int nr_unattended;
	bool awaits_parent;
	bool holds_thread;
	bool leaving;
	int error;
	uint32_t culprit;
	bool announce;
	bool aborted;
	char reason[sizeof(((struct weft_group_info *)0)->reason)];
	struct weft_offload_state offload;
};

/**
 * struct weft_groups - the agent
 * @hook: the owner's part
 * @all: its groups
 * @kicked: those with something to look at
 * @kicked_async: a provider's thread has ended a piece
 * @spare: calls, with their memory
 * @nr_spare: how many
 * @joins: a tree that counts the joins of each list of members
 * @next_number: numbers are not used again soon
 * @by_number: modulo its size
 */
struct weft_groups {
	struct weft_coll_hook hook;
	struct list all;
	struct list kicked;
	int kicked_async;
	struct list spare;
	unsigned int nr_spare;
	void *joins;
	uint32_t next_number;
	struct weft_group *by_number[WEFT_GROUPS_MAX];
};

static inline uint64_t weft_hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL + 1;
	hash = (hash ^ hash >> 29) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

/* The start of a tag for the member of a rank. */
static inline uint64_t weft_group_tag(const struct weft_group *group,
				      uint32_t rank)
{
	return (uint64_t)group->numbers[rank] << TAG_NUMBER_SHIFT;
}

int weft_group_create(struct weft_ep *ep, struct weft_group **group);
void weft_group_destroy(struct weft_group *group);
int weft_group_hold_thread(struct weft_group *group, bool urgent);
uint32_t weft_group_rank_of(const struct weft_group *group, weft_peer_t peer);
void weft_group_kick(struct weft_group *group);
void weft_group_run(struct weft_group *group);
void weft_group_fail(struct weft_group *group, int error, uint32_t culprit,
		     bool announce);
void weft_group_announce(struct weft_group *group, uint64_t notice);
int weft_group_get_op(struct weft_group *group, void *context, uint32_t label,
		      struct weft_op **op);
void weft_group_end_join(struct weft_group *group);

#endif /* WEFT_COLL_GROUP_H */
