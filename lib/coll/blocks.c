// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collectives with a block for each member.  Blocks travel packed, in the
 * order of their members' positions, so that a node's lie together.
 */
#include "blocks.h"
#include "pattern.h"

/* Peers that a member deals with at once. */
#define BATCH 16
/* Up to here in all, fewer steps are worth more than fewer bytes. */
#define DOUBLING_MAX (64UL << 10)
/* An all-to-all goes through the leaders within both of these. */
#define SMALL_BLOCK_MAX 512
#define LEADER_BYTES_MAX (4UL << 20)

/* Between a user's buffer and a packed one that starts at position @start. */
static void permute(struct plan *plan, struct weft_spot packed, uint32_t start,
		    struct weft_spot user, bool pack)
{
	const uint32_t *ranks = plan->layout->ranks;
	uint32_t size = plan->layout->size, run;
	size_t len = plan->len;

	for (uint32_t i = 0; i < size; i += run) {
		uint32_t rank = ranks[(start + i) % size];
		struct weft_spot theirs = past(user, rank * plan->stride);
		struct weft_spot ours = past(packed, i * len);

		for (run = 1; i + run < size; run++)
			if (ranks[(start + i + run) % size] != rank + run)
				break;
		if (pack)
			copy_strided(plan, ours, len, theirs, plan->stride, len,
				     run);
		else
			copy_strided(plan, theirs, plan->stride, ours, len, len,
				     run);
	}
}

/*
 * A leader and its node's members each move @len bytes, in the order of places.
 */
static void with_locals(const struct team *local, bool to_leader,
			struct weft_spot own, struct weft_spot all, size_t len)
{
	struct plan *plan = local->plan;

	if (local->me) {
		plan_message(plan, to_leader, team_rank(local, 0), own, len);
	} else {
		struct weft_spot slot = past(all, local->shift * len);

		for (uint32_t i = 1; i < local->size; i++)
			plan_message(plan, !to_leader, team_rank(local, i),
				     past(all, (i + local->shift) %
						       local->size * len),
				     len);
		plan_copy(plan, to_leader ? slot : own, to_leader ? own : slot,
			  len);
	}
	plan_wait(plan);
}

/* A large block crosses the network once whichever way it goes. */
static void with_root(struct plan *plan, bool to_root, struct weft_spot own,
		      struct weft_spot all)
{
	uint32_t root = plan->task->root, size = plan->layout->size;
	struct weft_spot slot = past(all, root * plan->stride);

	if (plan->task->rank != root) {
		plan_message(plan, to_root, root, own, plan->len);
	} else {
		for (uint32_t i = 1; i < size; i++) {
			uint32_t rank = (root + i) % size;

			plan_message(plan, !to_root, rank,
				     past(all, rank * plan->stride), plan->len);
			if (i % BATCH == 0)
				plan_wait(plan);
		}
		plan_copy(plan, to_root ? slot : own, to_root ? own : slot,
			  plan->len);
	}
	plan_wait(plan);
}

/* Bytes of the packed blocks of @count nodes, from a leader's on. */
static size_t bytes_from(const struct team *leaders, uint32_t index,
			 uint32_t count)
{
	const struct weft_layout *layout = leaders->plan->layout;
	uint32_t start = (index + leaders->shift) % leaders->size;
	uint32_t end = start + min_size(count, leaders->size - index);
	size_t to = end <= leaders->size ?
			    layout->first[end] :
			    layout->size + layout->first[end - leaders->size];

	return (to - layout->first[start]) * leaders->plan->len;
}

/* The leaders at and below this one in the binomial tree. */
static uint32_t subtree_of(const struct team *leaders)
{
	return leaders->me ? leaders->me & -leaders->me : leaders->size;
}

static void with_children(const struct team *leaders, bool to_parent,
			  struct weft_spot packed)
{
	uint32_t me = leaders->me;

	for (uint32_t bit = 1;
	     bit < subtree_of(leaders) && me + bit < leaders->size; bit *= 2)
		plan_message(leaders->plan, !to_parent,
			     team_rank(leaders, me + bit),
			     past(packed, bytes_from(leaders, me, bit)),
			     bytes_from(leaders, me + bit, bit));
}

static void with_parent(const struct team *leaders, bool to_parent,
			struct weft_spot packed, struct weft_spot user)
{
	struct plan *plan = leaders->plan;
	uint32_t me = leaders->me;

	if (me) {
		plan_message(plan, to_parent, team_rank(leaders, me & (me - 1)),
			     packed,
			     bytes_from(leaders, me, subtree_of(leaders)));
		plan_wait(plan);
	} else {
		permute(plan, packed, plan->layout->first[leaders->shift], user,
			!to_parent);
	}
}

static struct weft_spot subtree_scratch(const struct team *local,
					const struct team *leaders)
{
	size_t len = bytes_from(leaders, leaders->me, subtree_of(leaders));

	return plan_scratch(local->plan, local->me ? 0 : len);
}

void plan_gather(struct plan *plan)
{
	struct team local = team_local(plan), leaders = team_leaders(plan);
	struct weft_spot packed;

	if (plan->stride > DIRECT_MIN) {
		with_root(plan, true, plan->in, plan->out);
		return;
	}
	packed = subtree_scratch(&local, &leaders);
	if (!local.me)
		with_children(&leaders, true, packed);
	with_locals(&local, true, plan->in, packed, plan->len);
	if (!local.me)
		with_parent(&leaders, true, packed, plan->out);
}

void plan_scatter(struct plan *plan)
{
	struct team local = team_local(plan), leaders = team_leaders(plan);
	struct weft_spot packed, own = plan->out;

	if (plan->task->in_place)
		own.area = WEFT_AREA_NONE;
	if (plan->stride > DIRECT_MIN) {
		with_root(plan, false, own, plan->in);
		return;
	}
	packed = subtree_scratch(&local, &leaders);
	if (!local.me) {
		with_parent(&leaders, false, packed, plan->in);
		with_children(&leaders, false, packed);
	}
	with_locals(&local, false, own, packed, plan->len);
}

/* Where this node's blocks are in a packed buffer. */
static struct weft_spot own_node(const struct team *leaders,
				 struct weft_spot packed)
{
	const struct plan *plan = leaders->plan;

	return past(packed, plan->layout->first[leaders->me] * plan->len);
}

void plan_allgather(struct plan *plan)
{
	struct team local = team_local(plan), leaders = team_leaders(plan);
	struct cuts cuts = { plan->layout->first, plan->len, 0 };
	size_t all = plan->layout->size * plan->len;
	struct weft_spot packed = plan_scratch(plan, all);

	with_locals(&local, true, plan->in, own_node(&leaders, packed),
		    plan->len);
	if (!local.me)
		(plan->len <= DIRECT_MIN ?
			 double_gather :
			 ring_gather)(&leaders, packed, &cuts);
	tree_broadcast(&local, packed, all);
	permute(plan, packed, 0, plan->out, false);
}

void plan_reduce_scatter(struct plan *plan)
{
	struct team local = team_local(plan), leaders = team_leaders(plan);
	struct cuts cuts = { plan->layout->first, plan->len, 0 };
	size_t all = plan->layout->size * plan->len;
	struct weft_spot packed = plan_scratch(plan, all);

	permute(plan, packed, 0, plan->in, true);
	tree_reduce(&local, packed, packed, all);
	if (!local.me && all <= DOUBLING_MAX)
		double_reduce(&leaders, packed, packed, all);
	else if (!local.me)
		ring_reduce(&leaders, packed, packed, &cuts);
	with_locals(&local, false, plan->out, own_node(&leaders, packed),
		    plan->len);
}

static void alltoall_directly(struct plan *plan)
{
	uint32_t size = plan->layout->size, me = plan->task->rank;
	struct weft_spot in = plan->in;
	size_t stride = plan->stride;

	if (plan->task->in_place) {
		in = plan_scratch(plan, size * plan->len);
		stride = plan->len;
		copy_strided(plan, in, stride, plan->in, plan->stride,
			     plan->len, size);
	}
	for (uint32_t i = 1; i < size; i++) {
		uint32_t to = (me + i) % size, from = (me + size - i) % size;

		plan_recv(plan, from, past(plan->out, from * plan->stride),
			  plan->len);
		plan_send(plan, to, past(in, to * stride), plan->len);
		if (i % BATCH == 0)
			plan_wait(plan);
	}
	plan_copy(plan, past(plan->out, me * plan->stride),
		  past(in, me * stride), plan->len);
	plan_wait(plan);
}

/*
 * @rows has a packed row for each of the node's members: first from, then to
 * it.
 */
static void exchange_rows(const struct team *leaders, struct weft_spot rows)
{
	struct plan *plan = leaders->plan;
	const struct weft_layout *layout = plan->layout;
	size_t width = width_of(layout, leaders->me), len = plan->len;
	size_t row = layout->size * len, column = width * len;
	struct weft_spot out = plan_scratch(plan, width * row);
	struct weft_spot in = plan_scratch(plan, width * row);

	for (uint32_t i = 0; i < leaders->size; i++) {
		uint32_t to = (leaders->me + i) % leaders->size;
		uint32_t from = (leaders->me + leaders->size - i) %
				leaders->size;
		struct weft_spot given = past(i ? out : in,
					      layout->first[to] * column);
		size_t part = width_of(layout, to) * len;

		copy_strided(plan, given, part,
			     past(rows, layout->first[to] * len), row, part,
			     width);
		if (!i)
			continue;
		plan_recv(plan, team_rank(leaders, from),
			  past(in, layout->first[from] * column),
			  width_of(layout, from) * column);
		plan_send(plan, team_rank(leaders, to), given, width * part);
		if (i % BATCH == 0)
			plan_wait(plan);
	}
	plan_wait(plan);
	for (size_t i = 0; i < width; i++)
		copy_strided(plan, past(rows, i * row), len, past(in, i * len),
			     column, len, layout->size);
}

void plan_alltoall(struct plan *plan)
{
	struct team local = team_local(plan), leaders = team_leaders(plan);
	const struct weft_layout *layout = plan->layout;
	size_t row = layout->size * plan->len;
	struct weft_spot own, rows;

	if (layout->widest == 1 || plan->len > SMALL_BLOCK_MAX ||
	    layout->widest * row > LEADER_BYTES_MAX) {
		alltoall_directly(plan);
		return;
	}
	own = plan_scratch(plan, row);
	rows = plan_scratch(plan, local.me ? 0 : local.size * row);
	permute(plan, own, 0, plan->in, true);
	with_locals(&local, true, own, rows, row);
	if (!local.me)
		exchange_rows(&leaders, rows);
	with_locals(&local, false, own, rows, row);
	permute(plan, own, 0, plan->out, false);
}
