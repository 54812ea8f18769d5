/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fast path of a blocking call: a collective of one step and few bytes, in
 * a team that has only tops.  It publishes what the general algorithms would,
 * and leaves the rest to them if it has to wait for long.
 *
 * The kind is a constant in each use, so that most of this compiles to nothing.
 */
#ifndef WEFT_COLL_SHM_FAST_PATH_H
#define WEFT_COLL_SHM_FAST_PATH_H

#include "../reduce.h"
#include "op.h"

/* A member takes a short buffer from its last readers' caches this early. */
#define PREFETCH_STEPS 2

enum team_fast_outcome {
	TEAM_FAST_ENDED,
	TEAM_FAST_UNTOUCHED,
	/* The general algorithm goes on from TEAM_STAGE_GIVEN. */
	TEAM_FAST_GIVEN,
};

/**
 * struct team_fast_call - a collective on the fast path
 * @kind: a barrier, broadcast, allreduce, allgather or all-to-all
 * @coll: the program's arguments
 * @in: the input
 * @len: bytes in a block
 * @published: bytes that a member publishes
 * @step: its only one
 * @signature: as in struct team_args
 */
struct team_fast_call {
	uint32_t kind;
	const struct weft_coll *coll;
	const char *in;
	size_t len;
	size_t published;
	uint64_t step;
	uint64_t signature;
};

/* Neither null nor imported. */
static inline bool buffer_is_plain(const void *buffer)
{
	return (intptr_t)buffer > 0;
}

/* Returns false for all that is invalid, and for much that is only unusual. */
static __always_inline bool team_fast_accepts(const struct team_cells *cells,
					      struct team_fast_call *call)
{
	const struct weft_coll *coll = call->coll;
	uint32_t kind = call->kind;

	if (kind == WEFT_BARRIER) {
		call->signature = weft_coll_signature(kind, coll, 0);
		return true;
	}
	if (coll->type > WEFT_FP64 || coll->count > TEAM_SHORT_MAX ||
	    !buffer_is_plain(coll->out))
		return false;
	call->len = coll->count * weft_type_size(coll->type);
	call->published = call->len *
			  (kind == WEFT_ALLTOALL ? cells->size - 1 : 1);
	call->signature = weft_coll_signature(kind, coll, coll->count);
	call->in = coll->in;
	if (call->published > TEAM_SHORT_MAX)
		return false;
	if (kind == WEFT_BROADCAST) {
		call->in = coll->out;
		return coll->root < cells->size && (intptr_t)coll->in >= 0;
	}
	if (kind != WEFT_ALLREDUCE)
		return buffer_is_plain(coll->in) && coll->in != coll->out;
	call->in = coll->in ?: coll->out;
	return buffer_is_plain(call->in) &&
	       weft_type_combines_by(coll->type, coll->op);
}

static __always_inline bool team_fast_give(struct team_cells *cells,
					   const struct team_fast_call *call)
{
	char *to = team_claim(cells, call->step, call->published, TEAM_ALL);
	size_t len = call->len, own = cells->me * len;

	if (unlikely(!to))
		return false;
	if (call->kind != WEFT_ALLTOALL)
		team_copy(to, call->in, len);
	for (uint32_t i = 1; call->kind == WEFT_ALLTOALL && i < cells->size;
	     i++, to += len)
		team_copy(to,
			  call->in +
				  team_place_after(cells, cells->me, i) * len,
			  len);
	team_publish(cells, call->step, call->signature);
	if (call->published > TEAM_INLINE_MAX)
		team_prefetch_to_write(team_buffer(cells, cells->me,
						   call->step + PREFETCH_STEPS,
						   call->published),
				       call->published);
	if (call->kind >= WEFT_ALLGATHER)
		team_copy((char *)call->coll->out + own,
			  call->in + (call->kind == WEFT_ALLTOALL ? own : 0),
			  len);
	return true;
}

static __always_inline bool team_fast_await(struct team_cells *cells,
					    const struct team_fast_call *call,
					    uint32_t place, unsigned int looks)
{
	const struct team_cell *cell = team_cell_of(cells, place, call->step);

	while (load_acquire(cell->step) != call->step) {
		if (unlikely(!looks--))
			return false;
		cpu_relax();
	}
	return READ_ONCE(cell->signature) == call->signature;
}

static __always_inline void team_fast_sum(const struct team_cells *cells,
					  const struct team_fast_call *call)
{
	const struct weft_coll *coll = call->coll;
	const char *left = NULL;

	for (uint32_t place = 0; place < cells->size; place++) {
		const char *term = place == cells->me && call->in != coll->out ?
					   call->in :
					   team_buffer(cells, place, call->step,
						       call->len);

		if (place)
			weft_combine(coll->out, left, term, coll->count,
				     coll->type, coll->op);
		left = place ? coll->out : term;
	}
}

static __always_inline bool team_fast_take(struct team_cells *cells,
					   const struct team_fast_call *call,
					   unsigned int looks)
{
	size_t len = call->len;

	for (uint32_t i = 1; i < cells->size; i++) {
		uint32_t place = team_place_after(cells, cells->me, i);
		const char *from = team_buffer(cells, place, call->step,
					       call->published);

		if (!team_fast_await(cells, call, place, looks))
			return false;
		if (call->kind == WEFT_ALLTOALL)
			from += (cells->size - 1 - i) * len;
		if (call->kind >= WEFT_ALLGATHER)
			team_copy((char *)call->coll->out + place * len, from,
				  len);
	}
	if (call->kind == WEFT_ALLREDUCE)
		team_fast_sum(cells, call);
	return true;
}

static __always_inline enum team_fast_outcome
team_fast_run(struct team_op *op, uint32_t kind, const struct weft_coll *coll,
	      unsigned int looks)
{
	struct team_cells *cells = &op->cells;
	struct team_fast_call call = { kind, coll, .step = cells->step };

	if (unlikely(!team_fast_accepts(cells, &call)))
		return TEAM_FAST_UNTOUCHED;
	if (kind == WEFT_BROADCAST && coll->root != cells->me) {
		if (!team_fast_await(cells, &call, coll->root, looks))
			return TEAM_FAST_UNTOUCHED;
		team_copy(coll->out,
			  team_buffer(cells, coll->root, call.step, call.len),
			  call.len);
	} else if (!team_fast_give(cells, &call)) {
		return TEAM_FAST_UNTOUCHED;
	} else if (kind != WEFT_BROADCAST) {
		if (!team_fast_take(cells, &call, looks))
			return TEAM_FAST_GIVEN;
		team_note_all_arrived(op);
	}
	cells->step = call.step + 1;
	team_read_to(cells, call.step + 1);
	return TEAM_FAST_ENDED;
}

/* It waits for each member no longer than @looks at its cell take. */
static __always_inline enum team_fast_outcome team_fast_try(
	struct team_op *op, const struct weft_coll *coll, unsigned int looks)
{
	if (unlikely(!op->by_place->is_flat))
		return TEAM_FAST_UNTOUCHED;
	if (coll->kind == WEFT_ALLREDUCE)
		return team_fast_run(op, WEFT_ALLREDUCE, coll, looks);
	if (coll->kind == WEFT_BARRIER)
		return team_fast_run(op, WEFT_BARRIER, coll, looks);
	if (coll->kind == WEFT_BROADCAST)
		return team_fast_run(op, WEFT_BROADCAST, coll, looks);
	if (coll->kind == WEFT_ALLGATHER)
		return team_fast_run(op, WEFT_ALLGATHER, coll, looks);
	if (coll->kind == WEFT_ALLTOALL)
		return team_fast_run(op, WEFT_ALLTOALL, coll, looks);
	return TEAM_FAST_UNTOUCHED;
}

#endif /* WEFT_COLL_SHM_FAST_PATH_H */
