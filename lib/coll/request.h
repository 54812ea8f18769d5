/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A collective that is queued or under way in a group. */
#ifndef WEFT_COLL_REQUEST_H
#define WEFT_COLL_REQUEST_H

#include "segment_run.h"

/* Segments of one collective that run at once. */
#define WEFT_SEGMENT_RUNS 4

struct weft_groups;

enum weft_coll_req_role {
	WEFT_REQ_ORDINARY,
	/* Members exchange their numbers, so its tags have the group's id. */
	WEFT_REQ_HELLO,
	/* Only the provider's engage(). */
	WEFT_REQ_ENGAGE,
	/*
	 * Runs beside the others, whose places in the queue it would wait for.
	 */
	WEFT_REQ_AGREEMENT,
};

/**
 * struct weft_coll_req - a collective, the program's or the group's own
 * @node: in the group's queue, or among the spare ones
 * @group: whose
 * @args: what to do
 * @type: enum weft_type
 * @op: enum weft_reduce_op
 * @in: the buffers
 * @out: likewise
 * @sequence: among the group's
 * @signature: of what members must agree on; every message carries it
 * @role: see there
 * @on_end: is called at its end, in place of completing @user
 * @user: the program's operation, or NULL
 * @gathered: memory that ends with it
 * @child: of a split
 * @check: a call that must end first
 * @unattended: it counts among the group's unattended ones
 * @started: it has its way, and so the next three
 * @nr_segments: in all
 * @next_segment: to start
 * @first_piece: its first segment's place among the provider's pieces
 * @stopping: it starts nothing more, and ends once its strands have
 * @input_lost: it may have overwritten its own input
 * @status: its result
 * @runs: the last member, since those outlast a use
 */
struct weft_coll_req {
	struct list node;
	struct weft_group *group;
	struct weft_coll_args args;
	uint32_t type;
	uint32_t op;
	const char *in;
	char *out;
	uint64_t sequence;
	uint64_t signature;
	enum weft_coll_req_role role;
	void (*on_end)(struct weft_coll_req *req);
	struct weft_op *user;
	void *gathered;
	struct weft_group *child;
	struct weft_coll_req *check;
	bool unattended;
	bool started;
	size_t nr_segments;
	size_t next_segment;
	uint64_t first_piece;
	bool stopping;
	bool input_lost;
	int status;
	struct weft_segment_run runs[WEFT_SEGMENT_RUNS];
};

static inline struct weft_coll_req *weft_coll_req_of(struct list *node)
{
	return container_of(node, struct weft_coll_req, node);
}

struct weft_coll_req *weft_coll_req_create(struct weft_group *group,
					   const struct weft_coll *coll);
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
