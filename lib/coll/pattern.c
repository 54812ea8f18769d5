// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The patterns that collectives are made of, each over one team.  The order in
 * which they combine depends on the team alone, and where two members combine
 * the same operands they put the lower member's on the left: so all get the
 * same bits.
 */
#include "pattern.h"

static void send_to(const struct team *team, uint32_t index,
		    struct weft_spot from, size_t len)
{
	plan_send(team->plan, team_rank(team, index), from, len);
}

static void recv_from(const struct team *team, uint32_t index,
		      struct weft_spot to, size_t len)
{
	plan_recv(team->plan, team_rank(team, index), to, len);
}

/* A binomial tree towards the head. */
struct weft_spot tree_reduce(const struct team *team, struct weft_spot own,
			     struct weft_spot sum, size_t len)
{
	struct weft_spot theirs = {};
	uint32_t me = team->me, bit;

	for (bit = 1; !(me & bit) && me + bit < team->size; bit *= 2) {
		theirs = theirs.area ? theirs : plan_scratch(team->plan, len);
		sum = sum.area ? sum : plan_scratch(team->plan, len);
		recv_from(team, me + bit, theirs, len);
		plan_wait(team->plan);
		plan_combine(team->plan, sum, own, theirs, len);
		own = sum;
	}
	if (me) {
		send_to(team, me & (me - 1), own, len);
		plan_wait(team->plan);
	}
	return own;
}

void tree_broadcast(const struct team *team, struct weft_spot data, size_t len)
{
	uint32_t me = team->me, bit = 1;

	while (!(me & bit) && bit < team->size)
		bit *= 2;
	if (me) {
		recv_from(team, me - bit, data, len);
		plan_wait(team->plan);
	}
	while (bit /= 2)
		if (me + bit < team->size)
			send_to(team, me + bit, data, len);
	plan_wait(team->plan);
}

static uint32_t power_of_two_in(uint32_t size)
{
	return 1U << (31 - __builtin_clz(size));
}

/* Members beyond a power of two give their part to a partner, and wait. */
static bool fold(const struct team *team, struct weft_spot *own,
		 struct weft_spot sum, struct weft_spot theirs, size_t len)
{
	uint32_t core = power_of_two_in(team->size), me = team->me;

	if (me >= core) {
		send_to(team, me - core, *own, len);
		plan_wait(team->plan);
		recv_from(team, me - core, sum, len);
		plan_wait(team->plan);
		return true;
	}
	if (me + core < team->size) {
		recv_from(team, me + core, theirs, len);
		plan_wait(team->plan);
		plan_combine(team->plan, sum, *own, theirs, len);
		*own = sum;
	}
	return false;
}

static void unfold(const struct team *team, struct weft_spot sum, size_t len)
{
	uint32_t partner = team->me + power_of_two_in(team->size);

	if (partner < team->size) {
		send_to(team, partner, sum, len);
		plan_wait(team->plan);
	}
}

/* Recursive doubling: the fewest steps, each with all the data. */
struct weft_spot double_reduce(const struct team *team, struct weft_spot own,
			       struct weft_spot sum, size_t len)
{
	struct weft_spot theirs = plan_scratch(team->plan, len);
	uint32_t me = team->me;

	if (fold(team, &own, sum, theirs, len))
		return sum;
	for (uint32_t bit = 1; 2 * bit <= team->size; bit *= 2) {
		send_to(team, me ^ bit, own, len);
		recv_from(team, me ^ bit, theirs, len);
		plan_wait(team->plan);
		plan_combine(team->plan, sum, me & bit ? theirs : own,
			     me & bit ? own : theirs, len);
		own = sum;
	}
	unfold(team, own, len);
	return own;
}

/* Where part @index of @parts starts. */
static size_t cut(const struct cuts *cuts, uint32_t parts, uint32_t index)
{
	if (cuts->first)
		return cuts->first[index] * cuts->unit;
	return cuts->units * index / parts * cuts->unit;
}

struct span {
	size_t at;
	size_t len;
};

/* The @count parts, a power of two, among which is part @index. */
static struct span around(const struct cuts *cuts, uint32_t parts,
			  uint32_t index, uint32_t count)
{
	size_t at = cut(cuts, parts, index & -count);

	return (struct span){ at,
			      cut(cuts, parts, (index & -count) + count) - at };
}

/* Recursive halving, and then doubling of the results. */
struct weft_spot halve_reduce(const struct team *team, struct weft_spot own,
			      struct weft_spot sum, const struct cuts *cuts)
{
	uint32_t core = power_of_two_in(team->size), me = team->me, bit;
	size_t len = cuts->units * cuts->unit;
	struct weft_spot theirs = plan_scratch(team->plan, len);
	struct span kept, given;

	if (fold(team, &own, sum, theirs, len))
		return sum;
	for (bit = core / 2; bit; bit /= 2) {
		kept = around(cuts, core, me, bit);
		given = around(cuts, core, me ^ bit, bit);
		recv_from(team, me ^ bit, theirs, kept.len);
		send_to(team, me ^ bit, past(own, given.at), given.len);
		plan_wait(team->plan);
		plan_combine(team->plan, past(sum, kept.at), past(own, kept.at),
			     theirs, kept.len);
		own = sum;
	}
	for (bit = 1; bit < core; bit *= 2) {
		kept = around(cuts, core, me, bit);
		given = around(cuts, core, me ^ bit, bit);
		recv_from(team, me ^ bit, past(sum, given.at), given.len);
		send_to(team, me ^ bit, past(sum, kept.at), kept.len);
		plan_wait(team->plan);
	}
	unfold(team, own, len);
	return own;
}

/* The part of the member that is @back places before this one. */
static struct span behind(const struct team *team, const struct cuts *cuts,
			  uint32_t back)
{
	return around(cuts, team->size,
		      (team->me + team->size - back) % team->size, 1);
}

/*
 * Leaves each member with the result for its own part.  The team is not of one.
 */
void ring_reduce(const struct team *team, struct weft_spot own,
		 struct weft_spot sum, const struct cuts *cuts)
{
	size_t most = cuts->first ? team->plan->layout->widest :
				    cuts->units / team->size + 1;
	struct weft_spot theirs = plan_scratch(team->plan, most * cuts->unit);

	for (uint32_t step = 1; step < team->size; step++) {
		struct span given = behind(team, cuts, step);
		struct span taken = behind(team, cuts, step + 1);

		recv_from(team, team->me + team->size - 1, theirs, taken.len);
		send_to(team, team->me + 1,
			past(step == 1 ? own : sum, given.at), given.len);
		plan_wait(team->plan);
		plan_combine(team->plan, past(sum, taken.at), theirs,
			     past(own, taken.at), taken.len);
	}
}

void ring_gather(const struct team *team, struct weft_spot all,
		 const struct cuts *cuts)
{
	for (uint32_t step = 1; step < team->size; step++) {
		struct span given = behind(team, cuts, step - 1);
		struct span taken = behind(team, cuts, step);

		recv_from(team, team->me + team->size - 1, past(all, taken.at),
			  taken.len);
		send_to(team, team->me + 1, past(all, given.at), given.len);
		plan_wait(team->plan);
	}
}

/* Move @count parts from @start on; in two messages if they wrap round. */
static void move_parts(const struct team *team, uint32_t index, bool send,
		       struct weft_spot all, const struct cuts *cuts,
		       uint32_t start, uint32_t count)
{
	uint32_t size = team->size;

	for (start %= size; count; start = 0) {
		uint32_t run = min_size(count, size - start);
		size_t at = cut(cuts, size, start);

		(send ? send_to : recv_from)(team, index, past(all, at),
					     cut(cuts, size, start + run) - at);
		count -= run;
	}
}

/* Each step doubles what a member has, from its own part on. */
void double_gather(const struct team *team, struct weft_spot all,
		   const struct cuts *cuts)
{
	uint32_t size = team->size, me = team->me;

	for (uint32_t have = 1; have < size; have *= 2) {
		uint32_t count = min_size(have, size - have);

		move_parts(team, me + have, false, all, cuts, me + have, count);
		move_parts(team, me + size - have, true, all, cuts, me, count);
		plan_wait(team->plan);
	}
}
