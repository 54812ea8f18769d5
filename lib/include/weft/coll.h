/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Collectives.  The members of a group post the same ones in the same order.
 * Each ends in one completion, with WEFT_COLLECTIVE in its flags, and once all
 * have posted it, it finishes with no further call.
 *
 * If a member dies, or members disagree, the group fails: its pending and later
 * collectives end with that error.  The survivors leave it and join another.
 */
#ifndef WEFT_COLL_H
#define WEFT_COLL_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* For each receive context. */
#define WEFT_GROUPS_MAX 4096

/* Completion: of a join, a split or a collective. */
#define WEFT_COLLECTIVE (1U << 24)
/*
 * Join, collective: the program polls or waits until it ends, so no thread need
 * help.
 */
#define WEFT_ATTENDED (1U << 25)
/*
 * Gather, scatter or all-to-all with unequal counts: another member may send
 * less than this one's count, and the rest of that block is left as it was.
 */
#define WEFT_AT_MOST (1U << 26)

struct weft_group;

/**
 * struct weft_set - peers in an order, each once; zero is the empty set
 * @peers: by rank
 * @count: how many
 */
struct weft_set {
	weft_peer_t *peers;
	uint32_t count;
};

/**
 * weft_set_add_range() - append peers that a set lacks
 * @set: the set
 * @first: a peer
 * @count: how many
 * @stride: from each to the next
 *
 * Return: 0; EINVAL past WEFT_PEERS_MAX, or ENOMEM.
 */
int weft_set_add_range(struct weft_set *set, weft_peer_t first, uint32_t count,
		       uint32_t stride);

/**
 * weft_set_union() - append the peers of another set that a set lacks
 * @set: the set
 * @other: the other
 *
 * Return: as weft_set_add_range().
 */
int weft_set_union(struct weft_set *set, const struct weft_set *other);

/**
 * weft_set_intersect() - keep the peers that another set has too
 * @set: the set, whose order stays
 * @other: the other
 *
 * Return: as weft_set_add_range().
 */
int weft_set_intersect(struct weft_set *set, const struct weft_set *other);

/**
 * weft_set_subtract() - drop the peers that another set has
 * @set: the set, whose order stays
 * @other: the other
 *
 * Return: as weft_set_add_range().
 */
int weft_set_subtract(struct weft_set *set, const struct weft_set *other);

/**
 * weft_set_clear() - empty a set, and free its memory
 * @set: the set
 */
void weft_set_clear(struct weft_set *set);

/*
 * Compare all members' arguments before each collective, and name a difference.
 */
#define WEFT_GROUP_CHECK (1U << 0)

/**
 * struct weft_group_attr - how to join; zero is the default throughout
 * @flags: WEFT_GROUP_CHECK, which holds for all if any member gives it; and
 *	WEFT_ATTENDED, for the join alone
 * @label: comes back in the join's completion
 * @key: tells apart joins of the same members, which must otherwise make them
 *	in the same order
 * @offload: "aggregator:FILE", "PLUG-IN[:ARGUMENT]" or "" for none; by default
 *	the environment's WEFT_OFFLOAD.  It is used if all members name one
 *	engine and that has room
 */
struct weft_group_attr {
	uint32_t flags;
	uint32_t label;
	uint64_t key;
	const char *offload;
};

/**
 * weft_group_join() - start to form a group
 * @ep: this member's endpoint; the group ends with it at the latest
 * @members: the same addresses in the same order for all, @ep's among them
 * @attr: or NULL for the defaults
 * @group: gets the group, which is ready at the completion
 * @context: comes back in the completion
 *
 * An error sets weft_error_detail().
 *
 * Return: 0; EINVAL, ENOENT if the plug-in cannot be loaded, ENOSPC past
 * WEFT_GROUPS_MAX, ENOMEM.
 */
int weft_group_join(struct weft_ep *ep, const struct weft_set *members,
		    const struct weft_group_attr *attr,
		    struct weft_group **group, void *context);

/**
 * weft_group_split() - start to divide a group; a collective of that group
 * @parent: the group
 * @colour: members with the same one form a new group
 * @order: ranks them there, with ties in their old order
 * @group: gets the new group, which has the parent's attributes
 * @context: comes back in the completion
 *
 * Return: as weft_collective(), or ENOSPC past WEFT_GROUPS_MAX.
 */
int weft_group_split(struct weft_group *parent, uint32_t colour, int32_t order,
		     struct weft_group **group, void *context);

/**
 * weft_group_leave() - leave a group, and free it
 * @group: the group, or NULL
 *
 * Return: 0, or EBUSY while its join or a collective has not completed.
 */
int weft_group_leave(struct weft_group *group);

/**
 * weft_group_abort() - fail a group on all its members, as after a time-out
 * @group: the group, which may still be forming
 *
 * Its pending and later collectives end with ECONNABORTED, unless it has failed
 * already.  It must still be left.
 *
 * Return: 0, or EPERM in a child of the process.
 */
int weft_group_abort(struct weft_group *group);

/**
 * struct weft_group_info - a group as it is now
 * @id: the same for all members
 * @size: how many there are
 * @rank: this one's
 * @status: 0; EINPROGRESS while it forms; or why it has failed
 * @culprit: the rank that it lost, or that disagreed, if it has failed
 * @provider: "utility", or the name of the offload provider in use
 * @reason: why it has failed, in words
 */
struct weft_group_info {
	uint64_t id;
	uint32_t size;
	uint32_t rank;
	int32_t status;
	uint32_t culprit;
	char provider[32];
	char reason[192];
};

/**
 * weft_group_query() - describe a group
 * @group: the group
 * @info: gets the description
 *
 * Return: 0, or EPERM in a child of the process.
 */
int weft_group_query(struct weft_group *group, struct weft_group_info *info);

enum weft_coll_kind {
	WEFT_BARRIER,
	WEFT_BROADCAST,
	WEFT_REDUCE,
	WEFT_ALLREDUCE,
	WEFT_GATHER,
	WEFT_ALLGATHER,
	WEFT_SCATTER,
	WEFT_REDUCE_SCATTER,
	WEFT_ALLTOALL,
};

enum weft_type {
	WEFT_INT8,
	WEFT_UINT8,
	WEFT_INT16,
	WEFT_UINT16,
	WEFT_INT32,
	WEFT_UINT32,
	WEFT_INT64,
	WEFT_UINT64,
	WEFT_FP16,
	WEFT_BF16,
	WEFT_FP32,
	WEFT_FP64,
	/* A real part and then an imaginary one.  For sums and averages. */
	WEFT_COMPLEX_FP32,
	WEFT_COMPLEX_FP64,
};

/*
 * WEFT_BAND to WEFT_LXOR are for integers, whose sums and products wrap.
 * WEFT_AVG, the sum divided by the group's size, is for the other types.
 */
enum weft_reduce_op {
	WEFT_SUM,
	WEFT_PROD,
	WEFT_MIN,
	WEFT_MAX,
	WEFT_BAND,
	WEFT_BOR,
	WEFT_BXOR,
	WEFT_LAND,
	WEFT_LOR,
	WEFT_LXOR,
	WEFT_AVG,
};

/**
 * struct weft_coll - a collective in full; free again when the call returns
 * @kind: enum weft_coll_kind
 * @type: enum weft_type
 * @op: enum weft_reduce_op, for those that reduce
 * @root: a rank, for broadcast, reduce, gather and scatter
 * @count: elements in a block
 * @in: one block, or one for each rank in a scatter, reduce-scatter or
 *	all-to-all.  NULL means in place: this member's part lies in @out, as
 *	its result will
 * @out: one block, or one for each rank in a gather, allgather or all-to-all.
 *	A broadcast has only this buffer.  A scatter's root may give NULL
 * @context: comes back in the completion
 * @label: comes back too
 *
 * A reduce-scatter in place has all its input in @out, and its result at the
 * start.  Buffers that only the root has count only there.
 */
struct weft_coll {
	uint32_t kind;
	uint32_t type;
	uint32_t op;
	uint32_t root;
	size_t count;
	const void *in;
	void *out;
	void *context;
	uint32_t label;
};

/**
 * weft_collective() - start a collective
 * @group: the group
 * @coll: the operation
 * @flags: any of WEFT_ATTENDED and WEFT_SILENT
 *
 * Besides a send's errors it may complete with EDOM if members disagree, or
 * with EHOSTDOWN if the offload engine failed in its midst; the group outlives
 * that.
 *
 * Return: 0; EINVAL, EFAULT for a null buffer, EINPROGRESS before the join has
 * completed, ENOSPC past WEFT_OPS_MAX, ENOMEM, or why the group has failed.
 */
int weft_collective(struct weft_group *group, const struct weft_coll *coll,
		    uint32_t flags);

/**
 * struct weft_block - one rank's part of a buffer
 * @offset: elements before it
 * @count: elements in it; may be 0
 */
struct weft_block {
	size_t offset;
	size_t count;
};

/**
 * weft_collectivev() - start a collective whose blocks have unequal counts
 * @group: the group, whose members all use this call for the collective
 * @coll: a gather, allgather, scatter, reduce-scatter or all-to-all.  Its count
 *	is used only in a gather or scatter, away from the root
 * @in: where @coll->in has a block for each rank, they are these
 * @out: the same for @coll->out.  These must not overlap
 * @flags: as for weft_collective(), and WEFT_AT_MOST
 *
 * A block's sender and receiver give the same count, and each its own offset.
 * In place, an all-to-all has only @out, and a reduce-scatter's @in describes
 * @coll->out.  An all-to-all whose @in has only empty blocks sends nothing,
 * even if @coll->in is NULL.  Both arrays are free again when the call returns.
 *
 * Return: as weft_collective().
 */
int weft_collectivev(struct weft_group *group, const struct weft_coll *coll,
		     const struct weft_block *in, const struct weft_block *out,
		     uint32_t flags);

/**
 * weft_collective_wait() - do a collective, and return when it has ended
 * @group: the group
 * @coll: the operation; its context and label are not used
 * @idle: or NULL.  Once the wait has lasted some microseconds, it is called
 *	over and over, at least every few milliseconds, and may use the endpoint
 * @arg: its argument
 *
 * This makes no completion, and leaves those of other operations in the queue,
 * though it makes their progress.  It yields to other threads, and sleeps if
 * the wait is long.  Other members may post the same collective in either way.
 *
 * Return: as weft_collective(), or the status of the collective.
 */
int weft_collective_wait(struct weft_group *group, const struct weft_coll *coll,
			 void (*idle)(void *arg), void *arg);

/**
 * weft_collectivev_wait() - the same, for blocks with unequal counts
 * @group: the group
 * @coll: as for weft_collectivev()
 * @in: likewise
 * @out: likewise
 * @flags: WEFT_AT_MOST, or 0
 * @idle: as for weft_collective_wait()
 * @arg: its argument
 *
 * Return: as weft_collective_wait().
 */
int weft_collectivev_wait(struct weft_group *group,
			  const struct weft_coll *coll,
			  const struct weft_block *in,
			  const struct weft_block *out, uint32_t flags,
			  void (*idle)(void *arg), void *arg);

/**
 * weft_barrier() - start a collective that ends once all members have posted it
 * @group: the group
 * @context: comes back in the completion
 *
 * Return: as weft_collective().
 */
int weft_barrier(struct weft_group *group, void *context);

/**
 * weft_allreduce() - start to combine all members' elements, for all
 * @group: the group
 * @in: this member's, or NULL if they are in @out
 * @out: gets the result, which has the same bits on every member
 * @count: elements
 * @type: theirs
 * @op: how to combine them
 * @context: comes back in the completion
 *
 * Return: as weft_collective().
 */
int weft_allreduce(struct weft_group *group, const void *in, void *out,
		   size_t count, enum weft_type type, enum weft_reduce_op op,
		   void *context);

/**
 * weft_combine() - combine two arrays here and now, as a reduction would
 * @out: gets the result; may be @a or @b, and otherwise overlaps neither
 * @a: the left operands
 * @b: the right ones
 * @count: elements
 * @type: theirs
 * @op: how to combine them
 *
 * Return: 0; or EINVAL if the type has no such operation, and for WEFT_AVG.
 */
int weft_combine(void *out, const void *a, const void *b, size_t count,
		 enum weft_type type, enum weft_reduce_op op);

/**
 * weft_type_size() - the size of an element
 * @type: its type
 *
 * Return: bytes, or 0 if there is no such type.
 */
size_t weft_type_size(enum weft_type type);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_COLL_H */
