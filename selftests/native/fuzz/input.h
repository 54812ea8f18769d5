/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A fuzzer's bytes, read as a program of steps. */
#ifndef WEFT_FUZZ_INPUT_H
#define WEFT_FUZZ_INPUT_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/weft_ring.h"

struct input {
	const uint8_t *data;
	size_t size;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A number of up to 8 bytes.  Past the end there are zeros. */
static inline uint64_t take(struct input *in, int bytes)
{
	uint64_t value = 0;

	for (int i = 0; i < bytes && in->size; i++, in->size--)
		value |= (uint64_t)*in->data++ << 8 * i;
	return value;
}

/*
 * Write a record in which only the stamp is sure to be right, since a fuzzer
 * would seldom guess that.  Returns where a reader would look next.
 */
static inline uint32_t take_record(struct input *in, uint8_t *records,
				   uint32_t pos)
{
	struct weft_record *rec = (void *)&records[pos % WEFT_RING_SIZE];
	struct weft_bulk_desc *desc = (void *)(rec + 1);
	struct weft_rts *rts = (void *)(rec + 1);

	rec->stamp = WEFT_STAMP(pos);
	rec->type = take(in, 1);
	rec->flags = take(in, 1);
	rec->len = take(in, 2);
	rec->tag = take(in, 1);
	rec->channel = take(in, 1);
	if (rec->type == WEFT_RECORD_RTS) {
		rts->len = take(in, 8);
		rts->handle = take(in, 4);
	}
	if (rec->type == WEFT_RECORD_BULK || rec->type == WEFT_RECORD_FILLED) {
		if (rec->len % 4)
			rec->len = sizeof(*desc);
		desc->block = take(in, 1);
		desc->len = take(in, 3);
		desc->filled = desc->len - take(in, 2);
		desc->failed = take(in, 1);
	}
	if ((rec->flags & WEFT_SPACE_MASK) == WEFT_SPACE_STREAM) {
		rec->tag = WEFT_STREAM_TAG(take(in, 1), rec->tag);
		rec->data = take(in, 2);
	}
	if (rec->type == WEFT_RECORD_WRAP)
		return pos + WEFT_RING_SIZE - pos % WEFT_RING_SIZE;
	return pos + WEFT_RECORD_SIZE(rec->len);
}

#endif /* WEFT_FUZZ_INPUT_H */
