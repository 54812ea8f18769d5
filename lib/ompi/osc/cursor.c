// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A walk over the contiguous blocks of a typed buffer. */
#include "cursor.h"

/* So many blocks, shorter than this on average, make a buffer fine. */
#define FINE_BLOCKS 16
#define FINE_BLOCK_LEN 1024

/* Returns the bytes in the new blocks. */
static size_t cursor_refill(struct osc_cursor *cursor)
{
	size_t len = 0;

	cursor->next = 0;
	cursor->nr_blocks = OSC_CURSOR_BLOCKS;
	opal_convertor_raw(&cursor->convertor, cursor->blocks,
			   &cursor->nr_blocks, &len);
	return len;
}

void osc_cursor_next_block(struct osc_cursor *cursor)
{
	while (!cursor->left) {
		if (cursor->next == cursor->nr_blocks)
			cursor_refill(cursor);
		cursor->at = cursor->base +
			     (uintptr_t)cursor->blocks[cursor->next].iov_base;
		cursor->left = cursor->blocks[cursor->next++].iov_len;
	}
}

void osc_cursor_open(struct osc_cursor *cursor, const struct osc_buffer *buffer,
		     bool is_origin)
{
	const opal_datatype_t *type = &buffer->type->super;
	size_t len = osc_buffer_len(buffer);

	osc_cursor_on_bytes(cursor, buffer->addr + type->true_lb, len);
	if (!len)
		return;
	cursor->on_device = is_origin &&
			    weft_ompi_on_device((void *)cursor->at);
	if (opal_datatype_is_contiguous_memory_layout(type, buffer->count))
		return;

	cursor->left = 0;
	cursor->base = buffer->addr;
	cursor->has_blocks = true;
	OBJ_CONSTRUCT(&cursor->convertor, opal_convertor_t);
	opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, type,
						 buffer->count, NULL, 0,
						 &cursor->convertor);
	len = cursor_refill(cursor);
	cursor->is_fine = cursor->nr_blocks >= FINE_BLOCKS &&
			  len / cursor->nr_blocks < FINE_BLOCK_LEN;
}

void osc_cursor_close(struct osc_cursor *cursor)
{
	if (cursor->has_blocks)
		OBJ_DESTRUCT(&cursor->convertor);
}

/* Open MPI's copy knows the accelerator. */
static inline void block_copy(bool on_device, void *to, const void *from,
			      size_t len)
{
	if (unlikely(on_device))
		ompi_datatype_sndrcv(from, (int)len, MPI_BYTE, to, (int)len,
				     MPI_BYTE);
	else
		osc_copy(to, from, len);
}

/*
 * ompi_datatype_sndrcv() would copy twice, and loses the end of some types that
 * are contiguous but for a gap after each.
 */
void osc_cursor_copy(struct osc_cursor *to, struct osc_cursor *from, size_t len)
{
	bool on_device = to->on_device || from->on_device;

	for (size_t part; len; len -= part) {
		part = osc_cursor_peek(from, osc_min(len, INT_MAX));
		part = osc_cursor_peek(to, part);
		block_copy(on_device, osc_cursor_take(to, part),
			   osc_cursor_take(from, part), part);
	}
}

void osc_cursor_gather(struct osc_cursor *from, void *to, size_t len)
{
	struct osc_cursor bytes;

	osc_cursor_on_bytes(&bytes, (uintptr_t)to, len);
	osc_cursor_copy(&bytes, from, len);
}

void osc_cursor_scatter(struct osc_cursor *to, const void *from, size_t len)
{
	struct osc_cursor bytes;

	osc_cursor_on_bytes(&bytes, (uintptr_t)from, len);
	osc_cursor_copy(to, &bytes, len);
}
