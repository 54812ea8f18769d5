/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A collective that is queued or under way in a group. */
#ifndef WEFT_COLL_REQUEST_H
#define WEFT_COLL_REQUEST_H

#include "segment_run.h"

/* Segments of one collective that run at once. */
#define WEFT_STRANDS 4

struct weft_groups;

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

static inline struct weft_call *weft_call_of(struct list *node)
{
	return container_of(node, struct weft_call, node);
}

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
void weft_call_stop(struct weft_call *call, int status);

#endif /* WEFT_COLL_REQUEST_H */
