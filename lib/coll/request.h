/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A collective that is queued or under way in a group. */
#ifndef WEFT_COLL_REQUEST_H
#define WEFT_COLL_REQUEST_H

#include "segment_run.h"
#include "shm/choice.h"

struct weft_groups;

enum weft_coll_req_role {
	WEFT_REQ_ORDINARY,
	/* Members exchange their numbers, so the tags have the group's id. */
	WEFT_REQ_HELLO,
	/* No schedule; only a call of the provider's engage(). */
	WEFT_REQ_ENGAGE,
	/* Agrees on @redo_from.  Not queued, as the queue waits for it. */
	WEFT_REQ_AGREEMENT,
};

/**
 * struct weft_coll_req - a collective, the program's or the group's own
 * @node: in the group's queue, or among the spare requests
 * @group: the group that it runs in
 * @args: what its schedules are made from
 * @type: enum weft_type; never a complex one
 * @op: enum weft_reduce_op; never WEFT_AVG
 * @divisor: for an average, what the sum is divided by at the end; or 0
 * @in: the input buffer
 * @out: the output buffer
 * @result: the program's output buffer, if @out is the request's own
 * @sequence: counts the group's requests, alike on all members
 * @signature: a hash of what members must agree on; every message carries it
 * @role: what the group uses it for
 * @on_end: if there is no @user, is called at the end; may be NULL
 * @user: the program's operation, or NULL
 * @gathered: the result of weft_coll_req_allgather(), freed with the request
 * @scaled: the input of an average of fp16, which is freed with it too
 * @child: the group that a split makes
 * @check: with WEFT_GROUP_CHECK, the comparison that must end first
 * @unattended: it was posted without WEFT_ATTENDED
 * @choice: in a group on one node, between the ways that it may take; or NULL
 * @vote: the input and the result of the vote on that
 * @is_voting: the team is taking that vote
 * @way: what was chosen
 * @timed_from: when, if its time is to count in later votes; or 0
 * @started: @args.offloaded is decided, and the next four fields are set
 * @nr_segments: in all
 * @nr_runs: the entries of @runs that it uses
 * @next_segment: the first that has not started
 * @phases: a bit for each phase of the team that its segments have a step in
 * @turns: for each phase, the first segment that has not ended its step
 * @first_piece: its first segment's place among the provider's pieces
 * @seen_at: when it was first seen to wait, or 0
 * @patience_ns: how long after that it next asks after its messages
 * @stopping: it starts nothing more, and ends once its runs have
 * @input_lost: it may have overwritten its own input, so it cannot be redone
 * @status: its result
 * @runs: kept, with what follows it, when the request is reused
 * @runs_room: entries in @runs
 */
struct weft_coll_req {
	struct list node;
	struct weft_group *group;
	struct weft_coll_args args;
	uint32_t type;
	uint32_t op;
	double divisor;
	const char *in;
	char *out;
	char *result;
	uint64_t sequence;
	uint64_t signature;
	enum weft_coll_req_role role;
	void (*on_end)(struct weft_coll_req *req);
	struct weft_op *user;
	void *gathered;
	void *scaled;
	struct weft_group *child;
	struct weft_coll_req *check;
	bool unattended;
	struct team_choice *choice;
	uint32_t vote[TEAM_NR_WAYS];
	bool is_voting;
	enum team_way way;
	uint64_t timed_from;
	bool started;
	size_t nr_segments;
	unsigned int nr_runs;
	size_t next_segment;
	unsigned int phases;
	size_t turns[2];
	uint64_t first_piece;
	uint64_t seen_at;
	uint64_t patience_ns;
	bool stopping;
	bool input_lost;
	int status;
	struct weft_segment_run *runs;
	unsigned int runs_room;
};

static inline struct weft_coll_req *weft_coll_req_of(struct list *node)
{
	return container_of(node, struct weft_coll_req, node);
}

int weft_coll_req_create(struct weft_group *group, const struct weft_coll *coll,
			 const struct weft_block_lists *lists,
			 struct weft_coll_req **req);
struct weft_coll_req *
weft_coll_req_queue(struct weft_group *group, const struct weft_coll *coll,
		    void (*on_end)(struct weft_coll_req *req));
struct weft_coll_req *
weft_coll_req_allgather(struct weft_group *group, const void *own, size_t size,
			void (*on_end)(struct weft_coll_req *req));
void weft_coll_req_free(struct weft_coll_req *req);
void weft_coll_reqs_free_spare(struct weft_groups *groups);
void weft_coll_reqs_advance(struct weft_group *group);
void weft_coll_req_stop(struct weft_coll_req *req, int status);

#endif /* WEFT_COLL_REQUEST_H */
