/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A walk over the contiguous blocks of a typed buffer, in the type's order. */
#ifndef WEFT_OMPI_OSC_CURSOR_H
#define WEFT_OMPI_OSC_CURSOR_H

#include "window.h"

#define OSC_CURSOR_BLOCKS 64

/* @addr may be in another process, and is then never followed. */
struct osc_buffer {
	uintptr_t addr;
	int count;
	ompi_datatype_t *type;
};

/**
 * struct osc_cursor - a place in a buffer
 * @at: the next byte
 * @left: bytes from there to the end of its block
 * @base: the buffer's address
 * @on_device: the CPU cannot touch the buffer
 * @is_fine: it starts with many short blocks, so it is better moved in bulk
 * @has_blocks: the fields below are in use
 * @next: in @blocks
 * @nr_blocks: in @blocks
 * @blocks: some that come next, as offsets from @base
 * @convertor: gives more
 */
struct osc_cursor {
	uintptr_t at;
	size_t left;
	uintptr_t base;
	bool on_device;
	bool is_fine;
	bool has_blocks;
	uint32_t next;
	uint32_t nr_blocks;
	struct iovec blocks[OSC_CURSOR_BLOCKS];
	opal_convertor_t convertor;
};

/* @is_origin: the buffer is the program's, so it may be on a device. */
void osc_cursor_open(struct osc_cursor *cursor, const struct osc_buffer *buffer,
		     bool is_origin);
void osc_cursor_close(struct osc_cursor *cursor);
void osc_cursor_next_block(struct osc_cursor *cursor);

/* Each copies the next @len bytes, which the buffer must have. */
void osc_cursor_copy(struct osc_cursor *to, struct osc_cursor *from,
		     size_t len);
void osc_cursor_gather(struct osc_cursor *from, void *to, size_t len);
void osc_cursor_scatter(struct osc_cursor *to, const void *from, size_t len);

/* Such a cursor needs no closing. */
static inline void osc_cursor_on_bytes(struct osc_cursor *cursor,
				       uintptr_t addr, size_t len)
{
	cursor->at = addr;
	cursor->left = len;
	cursor->on_device = false;
	cursor->is_fine = false;
	cursor->has_blocks = false;
}

/* How many bytes, up to @max, are contiguous from cursor->at. */
static inline size_t osc_cursor_peek(struct osc_cursor *cursor, size_t max)
{
	if (!cursor->left)
		osc_cursor_next_block(cursor);
	return osc_min(cursor->left, max);
}

/* Move past bytes that a peek has shown, and return their address. */
static inline void *osc_cursor_take(struct osc_cursor *cursor, size_t len)
{
	cursor->at += len;
	cursor->left -= len;
	return (void *)(cursor->at - len);
}

static inline size_t osc_buffer_len(const struct osc_buffer *buffer)
{
	return buffer->type->super.size * buffer->count;
}

/* An array of such a type is as many bytes from its address on. */
static inline bool osc_type_is_basic(const ompi_datatype_t *type)
{
	return opal_datatype_is_predefined(&type->super);
}

/* A word is a load and a store, with no call. */
static inline void osc_copy(void *to, const void *from, size_t len)
{
	if (len == sizeof(uint64_t))
		memmove(to, from, sizeof(uint64_t));
	else if (len == sizeof(uint32_t))
		memmove(to, from, sizeof(uint32_t));
	else
		memmove(to, from, len);
}

#endif /* WEFT_OMPI_OSC_CURSOR_H */
