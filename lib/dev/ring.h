/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reading a ring of records.  Its producer may be another user's process, so
 * each field is read once and checked.
 */
#ifndef WEFT_DEV_RING_H
#define WEFT_DEV_RING_H

#include "device.h"

/* An RTS would be no smaller, so this much is always sent eagerly. */
#define WEFT_TINY (WEFT_LINE - sizeof(struct weft_record))

struct weft_reader {
	const uint8_t *records;
	uint32_t pos;
};

static inline const struct weft_record *
weft_ring_record(const struct weft_reader *reader, uint32_t size)
{
	return (const void *)(reader->records + (reader->pos & (size - 1)));
}

static inline bool weft_ring_ready(const struct weft_reader *reader,
				   uint32_t size)
{
	return load_acquire(weft_ring_record(reader, size)->stamp) ==
	       WEFT_STAMP(reader->pos);
}

/*
 * Describe the next record of a ring of @size bytes, without moving past it.
 * Returns the bytes that it takes up, 0 if there is none, or -EBADMSG.
 */
static __always_inline int weft_ring_read(struct weft_reader *reader,
					  uint32_t size,
					  struct weft_arrival *arrival)
{
	uint32_t to_end = size - (reader->pos & (size - 1)), type, len;
	const struct weft_record *rec = weft_ring_record(reader, size);
	const struct weft_rts *rts;

	if (!weft_ring_ready(reader, size))
		return 0;
	type = READ_ONCE(rec->type);
	if (unlikely(type == WEFT_RECORD_WRAP)) {
		reader->pos += to_end;
		to_end = size;
		if (!weft_ring_ready(reader, size))
			return 0;
		rec = weft_ring_record(reader, size);
		type = READ_ONCE(rec->type);
	}

	len = READ_ONCE(rec->len);
	arrival->env.tag = READ_ONCE(rec->tag);
	arrival->env.data = READ_ONCE(rec->data);
	arrival->env.flags = READ_ONCE(rec->flags);
	if (unlikely(len > WEFT_EAGER_MAX || WEFT_RECORD_SIZE(len) > to_end ||
		     arrival->env.flags & ~WEFT_RECORD_FLAGS))
		return -EBADMSG;
	if (likely(type == WEFT_RECORD_EAGER)) {
		arrival->env.len = len;
		arrival->payload = rec + 1;
		return (int)WEFT_RECORD_SIZE(len);
	}
	if (type != WEFT_RECORD_RTS || len != sizeof(*rts))
		return -EBADMSG;
	rts = (const void *)(rec + 1);
	arrival->env.len = READ_ONCE(rts->len);
	arrival->handle = READ_ONCE(rts->handle);
	arrival->payload = NULL;
	return WEFT_LINE;
}

static inline void weft_gather(void *to, const struct iovec *iov,
			       uint32_t iov_count)
{
	if (likely(iov_count == 1))
		weft_copy(to, iov->iov_base, iov->iov_len);
	else
		weft_iov_gather(to, iov, iov_count);
}

#endif /* WEFT_DEV_RING_H */
