// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MPI's accumulates: their checks, and the choice of a path for each. */
#include "accumulate.h"
#include "area.h"
#include "request.h"
#include "words.h"

/* The largest type that a compare-and-swap takes. */
#define COMPARE_MAX 16

/* A sum of one word is the commonest, and costs less than the call would. */
static __always_inline void reduce_in_place(MPI_Op op, ompi_datatype_t *type,
					    const void *operands, void *values,
					    size_t len)
{
	union {
		uint64_t integer;
		double real;
	} a, b;

	if (op != MPI_SUM || len != sizeof(a) || type->super.size != len ||
	    (type != MPI_DOUBLE && !osc_type_is_integer(type))) {
		osc_reduce(op, type, operands, values, len);
		return;
	}
	memcpy(&a, operands, sizeof(a));
	memcpy(&b, values, sizeof(b));
	if (type == MPI_DOUBLE)
		b.real += a.real;
	else
		b.integer += a.integer;
	memcpy(values, &b, sizeof(b));
}

/*
 * The fast path, for arrays of one basic type and mapped memory.  @result and
 * @compare may be NULL.  Returns false if it has done nothing.
 */
static __always_inline bool accumulate_direct(const void *origin,
					      const void *compare, void *result,
					      int rank, ptrdiff_t disp,
					      int count, ompi_datatype_t *type,
					      MPI_Op op, ompi_win_t *win)
{
	struct osc_target *target = osc_target_find(osc_window_of(win), rank);
	size_t len = type->super.size * count;
	void *at = osc_access_direct(target, disp, len);
	bool changes = op != MPI_NO_OP;

	if (unlikely(!at || !osc_type_is_basic(type) || !len ||
		     !target->control || origin == result ||
		     (changes && weft_ompi_on_device(origin)) ||
		     (result && weft_ompi_on_device(result)) ||
		     !osc_ticket_try(&target->control->accumulate_lock)))
		return false;
	if (compare)
		changes = !memcmp(compare, at, len);
	if (result)
		osc_copy(result, at, len);
	if (changes)
		reduce_in_place(op, type, origin, at, len);
	osc_ticket_leave(&target->control->accumulate_lock);
	return true;
}

/* The words that wait in the queue keep their place before this update. */
static int accumulate_unmapped(const struct osc_access *access,
			       const struct osc_update *update, bool wait)
{
	struct osc_target *target = access->target;
	int err = osc_areas_refresh(target);

	if (err)
		return err;
	if (!osc_words_suit(access, update)) {
		err = osc_words_run(target);
		return err ?: osc_update_locked(access, update);
	}
	osc_target_mark_dirty(target);
	err = osc_words_add(access, update);
	return err ?: wait ? osc_words_run(target) : MPI_SUCCESS;
}

/* Fill in the elements and the length. */
static int update_complete(struct osc_update *update,
			   const struct osc_buffer *remote)
{
	size_t operands = osc_buffer_len(&update->origin);

	update->len = update->result.count ? osc_buffer_len(remote) : operands;
	if (operands > osc_buffer_len(remote) ||
	    (update->result.count &&
	     update->len > osc_buffer_len(&update->result)))
		return MPI_ERR_TRUNCATE;
	if (!operands)
		update->origin.count = 0;
	if (!update->len)
		return MPI_SUCCESS;
	update->element = ompi_datatype_get_single_predefined_type_from_args(
		remote->type);
	/* Open MPI lets any type be replaced or read. */
	if (!update->element &&
	    (update->op == MPI_REPLACE || update->op == MPI_NO_OP))
		update->element = MPI_BYTE;
	return update->element ? MPI_SUCCESS : MPI_ERR_TYPE;
}

/* With @wait it has ended on return. */
static noinline int accumulate_any(struct osc_update *update, int rank,
				   ptrdiff_t disp, int count,
				   ompi_datatype_t *type, ompi_win_t *win,
				   bool wait)
{
	struct osc_access access;
	int err = osc_access_open(&access, win, rank, disp, count, type);

	/* The origin's arguments may then be anything. */
	if (update->op == MPI_NO_OP)
		update->origin = (struct osc_buffer){ .type = MPI_BYTE };
	if (!update->result.count)
		update->result.type = MPI_BYTE;
	err = err ?: update_complete(update, &access.buffer);
	if (err || !update->len)
		return err;
	if (access.target->data)
		return osc_update_locked(&access, update);
	osc_window_enter(access.target->window);
	err = accumulate_unmapped(&access, update, wait);
	osc_window_leave(access.target->window);
	return err;
}

static __always_inline int accumulate_call(
	const void *origin, int origin_count, ompi_datatype_t *origin_type,
	void *result, int result_count, ompi_datatype_t *result_type, int rank,
	ptrdiff_t disp, int count, ompi_datatype_t *type, MPI_Op op,
	ompi_win_t *win, ompi_request_t **request)
{
	osc_request_preset(win, request);
	if (likely(((origin_type == type && origin_count == count) ||
		    op == MPI_NO_OP) &&
		   (!result_count ||
		    (result_type == type && result_count == count)) &&
		   accumulate_direct(origin, NULL, result_count ? result : NULL,
				     rank, disp, count, type, op, win)))
		return MPI_SUCCESS;
	return accumulate_any(
		&(struct osc_update){
			{ (uintptr_t)origin, origin_count, origin_type },
			{ (uintptr_t)result, result_count, result_type },
			.op = op },
		rank, disp, count, type, win, request);
}

int osc_accumulate(const void *origin, int origin_count,
		   ompi_datatype_t *origin_type, int rank, ptrdiff_t disp,
		   int count, ompi_datatype_t *type, MPI_Op op, ompi_win_t *win)
{
	return accumulate_call(origin, origin_count, origin_type, NULL, 0, NULL,
			       rank, disp, count, type, op, win, NULL);
}

int osc_raccumulate(const void *origin, int origin_count,
		    ompi_datatype_t *origin_type, int rank, ptrdiff_t disp,
		    int count, ompi_datatype_t *type, MPI_Op op,
		    ompi_win_t *win, ompi_request_t **request)
{
	return osc_rget_accumulate(origin, origin_count, origin_type, NULL, 0,
				   NULL, rank, disp, count, type, op, win,
				   request);
}

int osc_get_accumulate(const void *origin, int origin_count,
		       ompi_datatype_t *origin_type, void *result,
		       int result_count, ompi_datatype_t *result_type, int rank,
		       ptrdiff_t disp, int count, ompi_datatype_t *type,
		       MPI_Op op, ompi_win_t *win)
{
	return osc_rget_accumulate(origin, origin_count, origin_type, result,
				   result_count, result_type, rank, disp, count,
				   type, op, win, NULL);
}

int osc_rget_accumulate(const void *origin, int origin_count,
			ompi_datatype_t *origin_type, void *result,
			int result_count, ompi_datatype_t *result_type,
			int rank, ptrdiff_t disp, int count,
			ompi_datatype_t *type, MPI_Op op, ompi_win_t *win,
			ompi_request_t **request)
{
	return accumulate_call(origin, origin_count, origin_type, result,
			       result_count, result_type, rank, disp, count,
			       type, op, win, request);
}

/*
 * Open MPI checks that the operation suits the type in every call but this one,
 * and crashes on one that does not.  So have it check another, to no rank.
 */
static int fetch_check_op(MPI_Op op, ompi_datatype_t *type, ompi_win_t *win)
{
	uint16_t flags = type->super.flags;

	if (op == MPI_REPLACE || op == MPI_NO_OP ||
	    (op == MPI_SUM && osc_type_is_basic(type) &&
	     flags & OMPI_DATATYPE_FLAG_DATA_TYPE &&
	     (flags & OMPI_DATATYPE_FLAG_DATA_LANGUAGE) ==
		     OMPI_DATATYPE_FLAG_DATA_C))
		return MPI_SUCCESS;
	return PMPI_Accumulate(NULL, 0, type, MPI_PROC_NULL, 0, 0, type, op,
			       win);
}

int osc_fetch_and_op(const void *origin, void *result, ompi_datatype_t *type,
		     int rank, ptrdiff_t disp, MPI_Op op, ompi_win_t *win)
{
	int err = fetch_check_op(op, type, win);

	if (err)
		return err;
	return accumulate_call(origin, 1, type, result, 1, type, rank, disp, 1,
			       type, op, win, NULL);
}

int osc_compare_and_swap(const void *origin, const void *compare, void *result,
			 ompi_datatype_t *type, int rank, ptrdiff_t disp,
			 ompi_win_t *win)
{
	char expected[COMPARE_MAX];
	struct osc_update update = { { (uintptr_t)origin, 1, type },
				     { (uintptr_t)result, 1, type },
				     .op = MPI_REPLACE,
				     .compare = expected };
	struct osc_cursor cursor;

	if (!ompi_datatype_is_predefined(type) ||
	    type->super.size > sizeof(expected))
		return MPI_ERR_TYPE;
	/* Programs pass one buffer as both @compare and @result. */
	osc_cursor_open(&cursor,
			&(struct osc_buffer){ (uintptr_t)compare, 1, type },
			true);
	osc_cursor_gather(&cursor, expected, type->super.size);
	osc_cursor_close(&cursor);
	if (accumulate_direct(origin, expected, result, rank, disp, 1, type,
			      MPI_REPLACE, win))
		return MPI_SUCCESS;
	return accumulate_any(&update, rank, disp, 1, type, win, false);
}
