// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Accumulates that read, modify and write under the target's lock. */
#include "remote.h"
#include "update.h"

#include <ompi/mca/coll/base/coll_base_functions.h>

#define ACCUMULATE_LOCK OSC_CONTROL(accumulate_lock)
/* Pairs are laid out with their gaps in buffers of this size. */
#define PAIRS_SIZE 4096

/**
 * struct update_walk - how far an update has got
 * @target: the rank
 * @update: the operation
 * @operands_left: bytes of @origin
 * @operands: the current part's, packed
 * @values: the current part of the target, packed
 * @origin: the operands
 * @result: for the old values
 * @read: the target's next part to read
 * @write: its next part to write
 */
struct update_walk {
	struct osc_target *target;
	const struct osc_update *update;
	size_t operands_left;
	char *operands;
	char *values;
	struct osc_cursor origin;
	struct osc_cursor result;
	struct osc_cursor read;
	struct osc_cursor write;
};

/*
 * The holder of an exclusive MPI lock has no rivals in other ranks.  Its own
 * threads take turns on the window's mutex, unless the memory is mapped.
 */
static bool update_needs_lock(const struct osc_target *target)
{
	return target->epoch != OSC_EPOCH_EXCLUSIVE || target->data;
}

int osc_update_lock(struct osc_target *target, enum osc_lock_mode mode)
{
	if (!update_needs_lock(target))
		return MPI_SUCCESS;
	if (mode == OSC_LOCK_WRITE && target->control &&
	    osc_ticket_barge(&target->control->accumulate_lock))
		return MPI_SUCCESS;
	return osc_ticket_acquire(target, ACCUMULATE_LOCK, mode);
}

int osc_update_unlock(struct osc_batch *batch, enum osc_lock_mode mode)
{
	if (!update_needs_lock(batch->target))
		return osc_batch_wait(batch);
	return osc_ticket_release_after(batch, ACCUMULATE_LOCK, mode);
}

void osc_reduce(MPI_Op op, ompi_datatype_t *element, const void *operands,
		void *values, size_t len)
{
	if (op == MPI_REPLACE)
		osc_copy(values, operands, len);
	else
		mca_coll_base_reduce_local(operands, values,
					   (int)(len / element->super.size),
					   element, op, NULL);
}

static void pairs_unpack(const struct osc_buffer *pairs, const void *packed)
{
	struct osc_cursor cursor;

	osc_cursor_open(&cursor, pairs, false);
	osc_cursor_scatter(&cursor, packed, osc_buffer_len(pairs));
	osc_cursor_close(&cursor);
}

/* Open MPI reduces the pairs of MPI_MINLOC only as C lays them out. */
static void pairs_reduce(MPI_Op op, ompi_datatype_t *pair, const char *operands,
			 char *values, size_t len)
{
	max_align_t in[PAIRS_SIZE / sizeof(max_align_t)];
	max_align_t out[PAIRS_SIZE / sizeof(max_align_t)];
	size_t room = sizeof(in) / (pair->super.ub - pair->super.lb), part;
	struct osc_cursor cursor;

	for (size_t done = 0; done < len; done += part) {
		int count = (int)osc_min((len - done) / pair->super.size, room);
		struct osc_buffer ins = { (uintptr_t)in, count, pair };
		struct osc_buffer outs = { (uintptr_t)out, count, pair };

		part = osc_buffer_len(&outs);
		pairs_unpack(&ins, operands + done);
		pairs_unpack(&outs, values + done);
		osc_reduce(op, pair, in, out, part);
		osc_cursor_open(&cursor, &outs, false);
		osc_cursor_gather(&cursor, values + done, part);
		osc_cursor_close(&cursor);
	}
}

static int update_read(struct update_walk *walk, size_t len)
{
	struct osc_cursor values;

	if (walk->target->data) {
		osc_cursor_gather(&walk->read, walk->values, len);
		return MPI_SUCCESS;
	}
	osc_cursor_on_bytes(&values, (uintptr_t)walk->values, len);
	return osc_remote_read(walk->target, &walk->read, &values, len);
}

static int update_write(struct update_walk *walk, const void *bytes, size_t len)
{
	if (!walk->target->data)
		return osc_remote_write(walk->target, &walk->write, bytes, len);
	osc_cursor_scatter(&walk->write, bytes, len);
	return MPI_SUCCESS;
}

/* The first @changed of the part's @len bytes have @operands. */
static int update_modify(struct update_walk *walk, const char *operands,
			 size_t changed, size_t len)
{
	const struct osc_update *update = walk->update;
	int err = MPI_SUCCESS;

	if (update->result.count || update->op != MPI_REPLACE)
		err = update_read(walk, len);
	if (!err && update->result.count)
		osc_cursor_scatter(&walk->result, walk->values, len);
	if (err || !changed ||
	    (update->compare && memcmp(update->compare, walk->values, len)))
		return err;
	if (update->op == MPI_REPLACE)
		return update_write(walk, operands, changed);
	if (ompi_datatype_is_contiguous_memory_layout(update->element, 2))
		osc_reduce(update->op, update->element, operands, walk->values,
			   changed);
	else
		pairs_reduce(update->op, update->element, operands,
			     walk->values, changed);
	return update_write(walk, walk->values, changed);
}

static int update_part(struct update_walk *walk, size_t len)
{
	size_t changed = osc_min(walk->operands_left, len);
	const char *operands = walk->operands;
	struct osc_batch batch;
	int err, released;

	walk->operands_left -= changed;
	if (walk->origin.has_blocks || walk->origin.on_device ||
	    walk->update->origin.addr == walk->update->result.addr)
		osc_cursor_gather(&walk->origin, walk->operands, changed);
	else
		operands = osc_cursor_take(&walk->origin, changed);

	err = osc_update_lock(walk->target, OSC_LOCK_WRITE);
	if (err)
		return err;
	err = update_modify(walk, operands, changed, len);
	osc_batch_init(&batch, walk->target);
	released = osc_update_unlock(&batch, OSC_LOCK_WRITE);
	return err ?: released;
}

int osc_update_locked(const struct osc_access *access,
		      const struct osc_update *update)
{
	size_t element = update->element->super.size;
	size_t size = osc_min(update->len, OSC_STAGE_SIZE / element * element);
	struct update_walk walk;
	int err = MPI_SUCCESS;

	walk.values = malloc(2 * size);
	if (!walk.values)
		return MPI_ERR_NO_MEM;
	walk.operands = walk.values + size;
	walk.target = access->target;
	walk.update = update;
	walk.operands_left = osc_buffer_len(&update->origin);
	osc_cursor_open(&walk.origin, &update->origin, true);
	osc_cursor_open(&walk.result, &update->result, true);
	osc_cursor_open(&walk.read, &access->buffer, false);
	osc_cursor_open(&walk.write, &access->buffer, false);

	for (size_t done = 0; done < update->len && !err; done += size)
		err = update_part(&walk, osc_min(update->len - done, size));

	osc_cursor_close(&walk.write);
	osc_cursor_close(&walk.read);
	osc_cursor_close(&walk.result);
	osc_cursor_close(&walk.origin);
	free(walk.values);
	return err;
}
