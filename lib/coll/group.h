/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Groups.  Those of a receive context share one coll_hook, so the completion
 * queue's lock guards them and all that they hold.
 */
#ifndef WEFT_COLL_GROUP_H
#define WEFT_COLL_GROUP_H

#include "hash.h"
#include "offload.h"
#include "shm/topology.h"

/*
 * A message's tag, in the private space.  Each member gives a group a number of
 * its own choosing, and messages carry the receiver's, so no two groups can
 * collide.  Until members have exchanged numbers, the group's id stands in.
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
#define TAG_INQUIRY (TAG_NOTICE | 0x8000)
#define TAG_REPLY (TAG_OFFLOADED | 0x8001)

/*
 * A notice is a message with no payload.  Its data is one of these values, or
 * else an errno in the low half and the culprit's rank in the high.
 */
#define NOTICE_FALL_BACK 0
#define NOTICE_WAKE UINT64_MAX

/* Larger collectives end sooner if the progress thread starts at once. */
#define WEFT_URGENT_BYTES (64UL << 10)

/**
 * struct weft_group - a member's view of a group
 * @node: in the list of all groups of @groups
 * @kicked: in @groups' list of kicked groups, while there is work to look at
 * @groups: the receive context's groups
 * @ep: this member's endpoint
 * @id: the same for all members
 * @number: names the group in the tags of messages to this member
 * @flags: WEFT_GROUP_*
 * @rank: this member's
 * @layout: the members by node; its size is 0 until they are known
 * @peers: the members, by rank
 * @numbers: each member's @number, by rank, once they have been exchanged
 * @cpus: those of the thread that joined it
 * @team: the members on this node, if there are others and @has_teams
 * @only_phase: that of @team, if all members are in it; or NULL
 * @has_teams: on every node, the members share a segment
 * @cannot_attach: this member, and then any, has failed to join its team
 * @joining: the program's operation, until the group is ready or has failed
 * @reqs: the queue of requests, in the order of their sequence numbers
 * @agreement: the request with WEFT_REQ_AGREEMENT, while it runs
 * @next_sequence: for the next request
 * @nr_posted: the program's requests among @reqs
 * @nr_unattended: those of them that need the progress thread
 * @awaits_parent: the split that makes this group has not ended
 * @holds_thread: the group keeps the progress thread on duty
 * @leaving: the group is freed once its requests have ended
 * @error: why the group has failed, or 0
 * @culprit: the rank at fault
 * @announce: this member must tell the others of @error
 * @aborted: requests and messages have been stopped, after @error
 * @reason: @error in words
 * @offload: the use of an offload provider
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
	struct team_cpus cpus;
	struct weft_team *team;
	struct team_phase *only_phase;
	bool has_teams;
	uint8_t cannot_attach;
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
 * struct weft_groups - the groups of a receive context
 * @hook: attaches them to the context
 * @all: every group
 * @kicked: the groups with work to look at
 * @kicked_async: a provider's thread has ended a piece of some group
 * @spare: requests that have ended, kept with their scratch memory
 * @nr_spare: length of @spare
 * @joins: a tree that counts the joins of each list of members
 * @resident: the phases whose slots hold pages, the least recently used first
 * @nr_resident: length of @resident
 * @topology: the machine's, once a large team has needed it
 * @answers: to other members' inquiries, yet to be sent
 * @inquire_at: when next to look for requests that have waited long
 * @nr_inquiries: sent and received, which to "weft stat" are no progress
 * @polls: counts the polls while a collective is unattended
 * @crowded: other threads want the CPU on which a blocking call waits
 * @next_number: rises, so that a late message finds no new group by its number
 * @by_number: the groups, by their numbers modulo the size
 */
struct weft_groups {
	struct weft_coll_hook hook;
	struct list all;
	struct list kicked;
	int kicked_async;
	struct list spare;
	unsigned int nr_spare;
	void *joins;
	struct list resident;
	unsigned int nr_resident;
	struct hwloc_topology *topology;
	struct list answers;
	uint64_t inquire_at;
	uint64_t nr_inquiries;
	unsigned int polls;
	bool crowded;
	uint32_t next_number;
	struct weft_group *by_number[WEFT_GROUPS_MAX];
};

/* The bits of a tag that name the group to the member with @rank. */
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
void weft_coll_send_empty(struct weft_ep *ep, weft_peer_t peer, uint64_t tag,
			  uint64_t data);
void weft_group_notify(struct weft_group *group, uint32_t rank,
		       uint64_t notice);
void weft_group_announce(struct weft_group *group, uint64_t notice);
int weft_group_get_op(struct weft_group *group, void *context, uint32_t label,
		      struct weft_op **op);
void weft_group_end_join(struct weft_group *group);

#endif /* WEFT_COLL_GROUP_H */
