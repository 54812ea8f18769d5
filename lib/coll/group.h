/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Groups, and the collectives under way in them.  All of it belongs to one
 * agent for each receive context, and so is under the queue's lock.
 */
#ifndef WEFT_COLL_GROUP_H
#define WEFT_COLL_GROUP_H

#include <weft/offload.h>

#include "../api/internal_op.h"
#include "schedule.h"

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

/* Segments of a collective, and collectives of a group, that run at once. */
#define WEFT_STRANDS 4
#define WEFT_CALLS_ACTIVE 4

struct weft_call;

/**
 * struct weft_strand - runs one segment's schedule after another
 * @errand: of its messages
 * @call: whose
 * @schedule: the segment's
 * @next: step
 * @segment: which
 * @pending: messages that have not ended
 * @busy: it has a segment
 * @fills_out: it has posted a receive into the caller's buffer
 * @in_piece: a provider has @piece
 * @piece_status: 1 until the provider ends @piece; set by any thread
 * @piece: see above
 * @reply_len: what the engine must answer with
 * @reply: of the messages to and from the engine
 * @scratch: kept between uses
 * @scratch_size: bytes
 */
struct weft_strand {
	struct weft_internal_op errand;
	struct weft_call *call;
	struct weft_schedule schedule;
	size_t next;
	size_t segment;
	unsigned int pending;
	bool busy;
	bool fills_out;
	bool in_piece;
	int piece_status;
	struct weft_piece piece;
	size_t reply_len;
	struct weft_internal_op reply;
	char *scratch;
	size_t scratch_size;
};

enum weft_call_role {
	WEFT_CALL_ORDINARY,
	/* Members exchange their numbers, so its tags have the group's id. */
	WEFT_CALL_HELLO,
	/* Only the provider's engage(). */
	WEFT_CALL_ENGAGE,
	/*
	 * Runs beside the others, whose places in the queue it would wait for.
	 */
	WEFT_CALL_AGREEMENT,
};

/**
 * struct weft_call - a collective, the program's or the group's own
 * @node: in the group's queue, or among the spare ones
 * @group: whose
 * @task: what to do
 * @type: enum weft_type
 * @op: enum weft_reduce_op
 * @in: the buffers
 * @out: likewise
 * @sequence: among the group's
 * @signature: of what members must agree on; every message carries it
 * @role: see there
 * @then: is called at its end, in place of completing @user
 * @user: the program's operation, or NULL
 * @extra: memory that ends with it
 * @child: of a split
 * @check: a call that must end first
 * @needs_deputy: it counts among the group's unattended ones
 * @started: it has its way, and so the next three
 * @nr_segments: in all
 * @next_segment: to start
 * @first_piece: its first segment's place among the provider's pieces
 * @stopping: it starts nothing more, and ends once its strands have
 * @wrote: it may have overwritten its own input
 * @status: its result
 * @strands: the last member, since those outlast a use
 */
struct weft_call {
	struct list node;
	struct weft_group *group;
	struct weft_task task;
	uint32_t type;
	uint32_t op;
	const char *in;
	char *out;
	uint64_t sequence;
	uint64_t signature;
	enum weft_call_role role;
	void (*then)(struct weft_call *call);
	struct weft_op *user;
	void *extra;
	struct weft_group *child;
	struct weft_call *check;
	bool needs_deputy;
	bool started;
	size_t nr_segments;
	size_t next_segment;
	uint64_t first_piece;
	bool stopping;
	bool wrote;
	int status;
	struct weft_strand strands[WEFT_STRANDS];
};

enum weft_offload_state {
	WEFT_OFFLOAD_OFF,
	WEFT_OFFLOAD_ON,
	/* The provider has failed, and calls are letting go of it. */
	WEFT_OFFLOAD_STOPPING,
	/* Members are finding out which calls can be done again. */
	WEFT_OFFLOAD_AGREEING,
	WEFT_OFFLOAD_FELL_BACK,
};

/**
 * struct weft_relay - a group's use of an offload provider
 * @public: the provider's view
 * @ops: the provider, while it is open
 * @library: its plug-in, if it is one
 * @spec: the group's attribute
 * @state: see there
 * @wanted_off: a piece has failed, or a member has said so
 * @announced: all members have been told
 * @engine: the peer that it last sent to
 * @pieces: given out to calls
 * @next_piece: to start
 * @doomed: offloadable calls before this one cannot be done again
 * @verdict: what members combine as they join: a refusal, and the ticket
 */
struct weft_relay {
	struct weft_offload public;
	const struct weft_offload_ops *ops;
	void *library;
	char *spec;
	enum weft_offload_state state;
	bool wanted_off;
	bool announced;
	weft_peer_t engine;
	uint64_t pieces;
	uint64_t next_piece;
	uint64_t doomed;
	uint64_t verdict[2];
};

/**
 * struct weft_group - a member's view of a group
 * @node: among the agent's
 * @stirred: in the agent's list, while there is something to look at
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
 * @calls: in the order of their sequence
 * @agreement: that call, while it runs
 * @next_sequence: for the next call
 * @nr_posted: the program's calls among @calls
 * @nr_unattended: those of them that need the deputy
 * @awaits_parent: the split that it comes from has not ended
 * @held: it has a hold on the deputy
 * @leaving: it is freed once its calls have ended
 * @error: why it has failed
 * @culprit: a rank
 * @tell: the others have yet to hear of @error
 * @swept: its calls and messages have been stopped, after @error
 * @reason: @error in words
 * @relay: see there
 */
struct weft_group {
	struct list node;
	struct list stirred;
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
	struct list calls;
	struct weft_call *agreement;
	uint64_t next_sequence;
	unsigned int nr_posted;
	unsigned int nr_unattended;
	bool awaits_parent;
	bool held;
	bool leaving;
	int error;
	uint32_t culprit;
	bool tell;
	bool swept;
	char reason[sizeof(((struct weft_group_info *)0)->reason)];
	struct weft_relay relay;
};

/**
 * struct weft_groups - the agent
 * @agent: the owner's part
 * @all: its groups
 * @stirred: those with something to look at
 * @stirred_outside: a provider's thread has ended a piece
 * @spare: calls, with their memory
 * @nr_spare: how many
 * @joins: a tree that counts the joins of each list of members
 * @next_number: numbers are not used again soon
 * @by_number: modulo its size
 */
struct weft_groups {
	struct weft_coll_hook agent;
	struct list all;
	struct list stirred;
	int stirred_outside;
	struct list spare;
	unsigned int nr_spare;
	void *joins;
	uint32_t next_number;
	struct weft_group *by_number[WEFT_GROUPS_MAX];
};

static inline uint64_t weft_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL + 1;
	hash = (hash ^ hash >> 29) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

static inline struct weft_call *weft_call_of(struct list *node)
{
	return container_of(node, struct weft_call, node);
}

/* The start of a tag for the member of a rank. */
static inline uint64_t weft_group_tag(const struct weft_group *group,
				      uint32_t rank)
{
	return (uint64_t)group->numbers[rank] << TAG_NUMBER_SHIFT;
}

/* group.c */
int weft_group_create(struct weft_ep *ep, struct weft_group **group);
void weft_group_destroy(struct weft_group *group);
int weft_group_hold(struct weft_group *group, bool urgent);
uint32_t weft_group_rank_of(const struct weft_group *group, weft_peer_t peer);
void weft_group_stir(struct weft_group *group);
void weft_group_run(struct weft_group *group);
void weft_group_fail(struct weft_group *group, int error, uint32_t culprit,
		     bool tell);
void weft_group_announce(struct weft_group *group, uint64_t notice);

/* join.c */
void weft_join_end(struct weft_group *group);
void weft_joins_free(struct weft_groups *groups);

/* call.c */
struct weft_call *weft_call_create(struct weft_group *group,
				   const struct weft_coll *coll);
struct weft_call *weft_call_queue(struct weft_group *group,
				  const struct weft_coll *coll,
				  void (*then)(struct weft_call *call));
struct weft_call *weft_call_share(struct weft_group *group, const void *own,
				  size_t size,
				  void (*then)(struct weft_call *call));
void weft_call_free(struct weft_call *call);
void weft_calls_free_spare(struct weft_groups *groups);
void weft_calls_advance(struct weft_group *group);

/* strand.c */
void weft_strands_init(struct weft_call *call);
bool weft_call_advance(struct weft_call *call);
void weft_call_stop(struct weft_call *call, int status);

/* post.c */
int weft_group_admit(struct weft_group *group, void *context, uint32_t label,
		     struct weft_op **op);

/* offload.c */
extern const struct weft_offload_ops weft_aggregator;
int weft_relay_open(struct weft_group *group, const char *spec);
uint64_t weft_relay_name(const struct weft_relay *relay);
int weft_relay_prepare(struct weft_group *group);
void weft_relay_close(struct weft_relay *relay);
void weft_relay_start(struct weft_strand *strand);
void weft_relay_fail(struct weft_call *call, int status);
void weft_relay_replied(struct weft_internal_op *errand,
			const struct weft_completion *done);
void weft_relay_tend(struct weft_group *group);

#endif /* WEFT_COLL_GROUP_H */
