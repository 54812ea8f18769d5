// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MPI_Put() and MPI_Get(), and their forms with a request. */
#include "access.h"
#include "area.h"
#include "mailbox.h"
#include "remote.h"
#include "request.h"
#include "transfer.h"

/* A put up to this long is copied at once, so a local flush need not wait. */
#define PUT_INJECT_MAX 128

/**
 * struct osc_transfer - a put or get of any types
 * @win: the window
 * @target: the rank
 * @request: gets a request if the call leaves the origin in use; or NULL
 * @len: bytes yet to move
 * @remote: the target's side
 * @local: the origin's
 */
struct osc_transfer {
	ompi_win_t *win;
	struct osc_target *target;
	ompi_request_t **request;
	size_t len;
	struct osc_cursor remote;
	struct osc_cursor local;
};

/* Start the rest, straight between the two buffers. */
static int transfer_start(struct osc_transfer *transfer, uint32_t kind)
{
	struct osc_target *target = transfer->target;
	struct osc_batch *batch = &target->batch;
	int err;

	target->borrows = true;
	if (transfer->request)
		batch = osc_request_open(transfer->win, target,
					 transfer->request);
	if (!batch)
		return MPI_ERR_NO_MEM;
	err = osc_remote_post(batch, &transfer->remote, &transfer->local,
			      transfer->len, kind);
	if (transfer->request) {
		osc_batch_close(batch);
		if (err)
			ompi_request_free(transfer->request);
	}
	return err;
}

static int put_inject(struct osc_transfer *transfer, struct osc_cursor *local)
{
	return osc_remote_post(&transfer->target->batch, &transfer->remote,
			       local, transfer->len, WEFT_PUT | WEFT_INJECT);
}

static int put_staged(struct osc_transfer *transfer)
{
	size_t size = osc_min(transfer->len, OSC_STAGE_SIZE), part;
	char *stage = malloc(size);
	int err = stage ? MPI_SUCCESS : MPI_ERR_NO_MEM;
	struct osc_cursor staged;

	for (; transfer->len && !err; transfer->len -= part) {
		part = osc_min(transfer->len, size);
		osc_cursor_gather(&transfer->local, stage, part);
		osc_cursor_on_bytes(&staged, (uintptr_t)stage, part);
		if (transfer->len <= WEFT_INJECT_MAX)
			err = put_inject(transfer, &staged);
		else
			err = osc_remote_write(transfer->target,
					       &transfer->remote, stage, part);
	}
	free(stage);
	return err;
}

static int put_unmapped(struct osc_transfer *transfer)
{
	struct osc_cursor *remote = &transfer->remote;
	struct osc_cursor *local = &transfer->local;

	if (remote->is_fine && osc_mailbox_is_open(transfer->target)) {
		int err = osc_mailbox_put(transfer->target, remote, local,
					  &transfer->len);

		if (err || !transfer->len)
			return err;
	}
	if (local->on_device || (local->is_fine && !remote->is_fine))
		return put_staged(transfer);
	if (transfer->len <= PUT_INJECT_MAX)
		return put_inject(transfer, local);
	return transfer_start(transfer, WEFT_PUT);
}

static int get_unmapped(struct osc_transfer *transfer)
{
	if (!osc_remote_read_is_staged(&transfer->remote, &transfer->local))
		return transfer_start(transfer, WEFT_GET);
	return osc_remote_read(transfer->target, &transfer->remote,
			       &transfer->local, transfer->len);
}

static int transfer_unmapped(struct osc_transfer *transfer, bool is_put)
{
	struct osc_target *target = transfer->target;
	int err;

	osc_window_enter(target->window);
	osc_target_mark_dirty(target);
	err = osc_areas_refresh(target);
	if (!err)
		err = is_put ? put_unmapped(transfer) : get_unmapped(transfer);
	osc_window_leave(target->window);
	return err;
}

static noinline int transfer_any(struct osc_buffer origin, int rank,
				 ptrdiff_t disp, int count,
				 ompi_datatype_t *type, ompi_win_t *win,
				 ompi_request_t **request, bool is_put)
{
	struct osc_transfer transfer;
	struct osc_access access;
	const struct osc_buffer *from = is_put ? &origin : &access.buffer;
	const struct osc_buffer *to = is_put ? &access.buffer : &origin;
	int err = osc_access_open(&access, win, rank, disp, count, type);

	if (err)
		return err;
	transfer.len = osc_buffer_len(from);
	if (transfer.len > osc_buffer_len(to))
		return MPI_ERR_TRUNCATE;
	if (!transfer.len)
		return MPI_SUCCESS;
	transfer.win = win;
	transfer.target = access.target;
	transfer.request = request;
	osc_cursor_open(&transfer.remote, &access.buffer, false);
	osc_cursor_open(&transfer.local, &origin, true);
	if (!access.target->data)
		err = transfer_unmapped(&transfer, is_put);
	else if (is_put)
		osc_cursor_copy(&transfer.remote, &transfer.local,
				transfer.len);
	else
		osc_cursor_copy(&transfer.local, &transfer.remote,
				transfer.len);
	osc_cursor_close(&transfer.local);
	osc_cursor_close(&transfer.remote);
	return err;
}

static __always_inline int transfer_call(void *origin, int origin_count,
					 ompi_datatype_t *origin_type, int rank,
					 ptrdiff_t disp, int count,
					 ompi_datatype_t *type, ompi_win_t *win,
					 ompi_request_t **request, bool is_put)
{
	size_t len = type->super.size * count;
	void *at = osc_access_direct(osc_target_find(osc_window_of(win), rank),
				     disp, len);

	osc_request_preset(win, request);
	if (likely(at && origin_type == type && origin_count == count &&
		   osc_type_is_basic(type) && !weft_ompi_on_device(origin))) {
		osc_copy(is_put ? at : origin, is_put ? origin : at, len);
		return MPI_SUCCESS;
	}
	return transfer_any((struct osc_buffer){ (uintptr_t)origin,
						 origin_count, origin_type },
			    rank, disp, count, type, win, request, is_put);
}

int osc_put(const void *origin, int origin_count, ompi_datatype_t *origin_type,
	    int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	    ompi_win_t *win)
{
	return transfer_call((void *)origin, origin_count, origin_type, rank,
			     disp, count, type, win, NULL, true);
}

int osc_get(void *origin, int origin_count, ompi_datatype_t *origin_type,
	    int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	    ompi_win_t *win)
{
	return transfer_call(origin, origin_count, origin_type, rank, disp,
			     count, type, win, NULL, false);
}

int osc_rput(const void *origin, int origin_count, ompi_datatype_t *origin_type,
	     int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	     ompi_win_t *win, ompi_request_t **request)
{
	return transfer_call((void *)origin, origin_count, origin_type, rank,
			     disp, count, type, win, request, true);
}

int osc_rget(void *origin, int origin_count, ompi_datatype_t *origin_type,
	     int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	     ompi_win_t *win, ompi_request_t **request)
{
	return transfer_call(origin, origin_count, origin_type, rank, disp,
			     count, type, win, request, false);
}
