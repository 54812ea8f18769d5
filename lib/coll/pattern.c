// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The patterns that collectives are made of, each over one subgroup.  The order
 * in which they combine depends on the subgroup alone, and where two members
 * combine the same operands they put the lower member's on the left: so all get
 * the same bits.
 */
#include "pattern.h"

static void subgroup_send(const struct subgroup *sub, uint32_t index,
			  struct weft_buf_ref from, size_t len)
{
	plan_send(sub->plan, subgroup_rank(sub, index), from, len);
}

static void subgroup_recv(const struct subgroup *sub, uint32_t index,
			  struct weft_buf_ref to, size_t len)
{
	plan_recv(sub->plan, subgroup_rank(sub, index), to, len);
}

/* A binomial tree towards index 0.  If @sum has no area, scratch is used. */
struct weft_buf_ref tree_reduce(const struct subgroup *sub,
				struct weft_buf_ref own,
				struct weft_buf_ref sum, size_t len)
{
	struct weft_buf_ref theirs = {};
	uint32_t me = sub->me, bit;

	for (bit = 1; !(me & bit) && me + bit < sub->size; bit *= 2) {
		theirs = theirs.area ? theirs : plan_scratch(sub->plan, len);
		sum = sum.area ? sum : plan_scratch(sub->plan, len);
		subgroup_recv(sub, me + bit, theirs, len);
		plan_wait(sub->plan);
		plan_combine(sub->plan, sum, own, theirs, len);
		own = sum;
	}
	if (me) {
		subgroup_send(sub, me & (me - 1), own, len);
		plan_wait(sub->plan);
	}
	return own;
}

void tree_broadcast(const struct subgroup *sub, struct weft_buf_ref data,
		    size_t len)
{
	uint32_t me = sub->me, bit = 1;

	while (!(me & bit) && bit < sub->size)
		bit *= 2;
	if (me) {
		subgroup_recv(sub, me - bit, data, len);
		plan_wait(sub->plan);
	}
	while (bit /= 2)
		if (me + bit < sub->size)
			subgroup_send(sub, me + bit, data, len);
	plan_wait(sub->plan);
}

/* tree_reduce() within a node, by its team if it has one; once in a segment. */
struct weft_buf_ref node_reduce(const struct subgroup *local,
				struct weft_buf_ref own,
				struct weft_buf_ref sum, size_t len)
{
	if (!subgroup_has_team(local))
		return tree_reduce(local, own, sum, len);
	if (!local->me && !sum.area)
		sum = plan_scratch(local->plan, len);
	plan_local(local, WEFT_REDUCE, sum, own, len);
	return sum;
}

/* The same for tree_broadcast(). */
void node_broadcast(const struct subgroup *local, struct weft_buf_ref data,
		    size_t len)
{
	if (subgroup_has_team(local))
		plan_local(local, WEFT_BROADCAST, data, data, len);
	else
		tree_broadcast(local, data, len);
}

/*
 * The extras, members beyond a power of two, give their input to a partner and
 * wait for the result.  Returns true for an extra, whose work is then done.
 */
static bool fold_in_extras(const struct subgroup *sub, struct weft_buf_ref *own,
			   struct weft_buf_ref sum, struct weft_buf_ref theirs,
			   size_t len)
{
	uint32_t core = power_of_two_in(sub->size), me = sub->me;

	if (me >= core) {
		subgroup_send(sub, me - core, *own, len);
		plan_wait(sub->plan);
		subgroup_recv(sub, me - core, sum, len);
		plan_wait(sub->plan);
		return true;
	}
	if (me + core < sub->size) {
		subgroup_recv(sub, me + core, theirs, len);
		plan_wait(sub->plan);
		plan_combine(sub->plan, sum, *own, theirs, len);
		*own = sum;
	}
	return false;
}

static void send_to_extras(const struct subgroup *sub, struct weft_buf_ref sum,
			   size_t len)
{
	uint32_t partner = sub->me + power_of_two_in(sub->size);

	if (partner < sub->size) {
		subgroup_send(sub, partner, sum, len);
		plan_wait(sub->plan);
	}
}

/* Recursive doubling: the fewest steps, each with all the data. */
struct weft_buf_ref doubling_reduce(const struct subgroup *sub,
				    struct weft_buf_ref own,
				    struct weft_buf_ref sum, size_t len)
{
	struct weft_buf_ref theirs = plan_scratch(sub->plan, len);
	uint32_t me = sub->me;

	if (fold_in_extras(sub, &own, sum, theirs, len))
		return sum;
	for (uint32_t bit = 1; 2 * bit <= sub->size; bit *= 2) {
		subgroup_send(sub, me ^ bit, own, len);
		subgroup_recv(sub, me ^ bit, theirs, len);
		plan_wait(sub->plan);
		plan_combine(sub->plan, sum, me & bit ? theirs : own,
			     me & bit ? own : theirs, len);
		own = sum;
	}
	send_to_extras(sub, own, len);
	return own;
}

/* The offset of part @index, in a buffer of @parts parts. */
static size_t partition_offset(const struct partition *partition,
			       uint32_t parts, uint32_t index)
{
	const struct plan *plan = partition->packed;

	if (plan)
		return plan_packed(plan, plan->layout->first[index]);
	return partition->units * index / parts * partition->unit;
}

struct part_range {
	size_t at;
	size_t len;
};

/* The aligned run of @count parts, a power of two, that holds part @index. */
static struct part_range partition_range(const struct partition *partition,
					 uint32_t parts, uint32_t index,
					 uint32_t count)
{
	size_t at = partition_offset(partition, parts, index & -count);

	return (struct part_range){ at,
				    partition_offset(partition, parts,
						     (index & -count) + count) -
					    at };
}

/* A reduce-scatter by recursive halving, then an allgather by doubling. */
struct weft_buf_ref halving_reduce(const struct subgroup *sub,
				   struct weft_buf_ref own,
				   struct weft_buf_ref sum,
				   const struct partition *partition)
{
	uint32_t core = power_of_two_in(sub->size), me = sub->me, bit;
	size_t len = partition->units * partition->unit;
	struct weft_buf_ref theirs = plan_scratch(sub->plan, len);
	struct part_range kept, given;

	if (fold_in_extras(sub, &own, sum, theirs, len))
		return sum;
	for (bit = core / 2; bit; bit /= 2) {
		kept = partition_range(partition, core, me, bit);
		given = partition_range(partition, core, me ^ bit, bit);
		subgroup_recv(sub, me ^ bit, theirs, kept.len);
		subgroup_send(sub, me ^ bit, buf_ref_add(own, given.at),
			      given.len);
		plan_wait(sub->plan);
		plan_combine(sub->plan, buf_ref_add(sum, kept.at),
			     buf_ref_add(own, kept.at), theirs, kept.len);
		own = sum;
	}
	for (bit = 1; bit < core; bit *= 2) {
		kept = partition_range(partition, core, me, bit);
		given = partition_range(partition, core, me ^ bit, bit);
		subgroup_recv(sub, me ^ bit, buf_ref_add(sum, given.at),
			      given.len);
		subgroup_send(sub, me ^ bit, buf_ref_add(sum, kept.at),
			      kept.len);
		plan_wait(sub->plan);
	}
	send_to_extras(sub, own, len);
	return own;
}

/* The part of the member that is @back places before this one. */
static struct part_range ring_part(const struct subgroup *sub,
				   const struct partition *partition,
				   uint32_t back)
{
	return partition_range(partition, sub->size,
			       (sub->me + sub->size - back) % sub->size, 1);
}

/* Leaves each member with the result for its own part.  Needs two members. */
void ring_reduce(const struct subgroup *sub, struct weft_buf_ref own,
		 struct weft_buf_ref sum, const struct partition *partition)
{
	struct weft_buf_ref theirs;
	size_t most = 0;

	for (uint32_t i = 0; i < sub->size; i++)
		most = max_size(most, ring_part(sub, partition, i).len);
	theirs = plan_scratch(sub->plan, most);
	for (uint32_t step = 1; step < sub->size; step++) {
		struct part_range given = ring_part(sub, partition, step);
		struct part_range taken = ring_part(sub, partition, step + 1);

		subgroup_recv(sub, sub->me + sub->size - 1, theirs, taken.len);
		subgroup_send(sub, sub->me + 1,
			      buf_ref_add(step == 1 ? own : sum, given.at),
			      given.len);
		plan_wait(sub->plan);
		plan_combine(sub->plan, buf_ref_add(sum, taken.at), theirs,
			     buf_ref_add(own, taken.at), taken.len);
	}
}

void ring_gather(const struct subgroup *sub, struct weft_buf_ref all,
		 const struct partition *partition)
{
	for (uint32_t step = 1; step < sub->size; step++) {
		struct part_range given = ring_part(sub, partition, step - 1);
		struct part_range taken = ring_part(sub, partition, step);

		subgroup_recv(sub, sub->me + sub->size - 1,
			      buf_ref_add(all, taken.at), taken.len);
		subgroup_send(sub, sub->me + 1, buf_ref_add(all, given.at),
			      given.len);
		plan_wait(sub->plan);
	}
}

/* Send or receive @count parts from @start; in two messages if they wrap. */
static void partition_move(const struct subgroup *sub, uint32_t index,
			   bool send, struct weft_buf_ref all,
			   const struct partition *partition, uint32_t start,
			   uint32_t count)
{
	uint32_t size = sub->size;

	for (start %= size; count; start = 0) {
		uint32_t run = min_size(count, size - start);
		size_t at = partition_offset(partition, size, start);

		(send ? subgroup_send : subgroup_recv)(
			sub, index, buf_ref_add(all, at),
			partition_offset(partition, size, start + run) - at);
		count -= run;
	}
}

/* Bruck's allgather: each step doubles the run of parts that a member has. */
void doubling_gather(const struct subgroup *sub, struct weft_buf_ref all,
		     const struct partition *partition)
{
	uint32_t size = sub->size, me = sub->me;

	for (uint32_t have = 1; have < size; have *= 2) {
		uint32_t count = min_size(have, size - have);

		partition_move(sub, me + have, false, all, partition, me + have,
			       count);
		partition_move(sub, me + size - have, true, all, partition, me,
			       count);
		plan_wait(sub->plan);
	}
}
