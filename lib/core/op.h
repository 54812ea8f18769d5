/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Operations.  Each holds its own completion, so a queue cannot overflow. */
#ifndef WEFT_OP_H
#define WEFT_OP_H

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <weft/pack.h>
#include <weft/peer.h>
#include <weft/rma.h>

#include "uapi/weft.h"
#include "uapi/weft_ring.h"
#include "util.h"

/* Beside the public flags: nobody wants the result, not even an error. */
#define WEFT_OP_DISCARD (1U << 31)
/* The collectives' own; its context is a struct weft_internal_op. */
#define WEFT_OP_INTERNAL (1U << 30)
/* A receive into an import, which only the kernel can write. */
#define WEFT_OP_IMPORT (1U << 29)
/* A prefetch, of the data of an unexpected message. */
#define WEFT_OP_PREFETCH (1U << 28)
/* It has a packer in place of a buffer. */
#define WEFT_OP_PACKED (1U << 27)
/* A fragment of a stream, or a receive whose transfer opens a stream. */
#define WEFT_OP_STREAM (1U << 26)
/* A send that has left, and waits for the peer's node to answer a flush. */
#define WEFT_OP_FLUSH (1U << 25)
/* Its buffer is a bounce buffer. */
#define WEFT_OP_BOUNCE (1U << 24)
/* Its RTS is empty, and WEFT_STREAM_ANNOUNCE has given the length. */
#define WEFT_OP_ANNOUNCED (1U << 19)
/* A receive that answers its RTS by asking for a stream. */
#define WEFT_OP_WANTS_STREAM (1U << 18)
/* The early CTS of the receive that is its context. */
#define WEFT_OP_EARLY_CTS (1U << 15)
/* A receive whose early CTS has not ended. */
#define WEFT_OP_HAS_CTS (1U << 14)
/* And that has its result, so it completes when that ends. */
#define WEFT_OP_AWAITS_CTS (1U << 17)

/* The flags of an operation that its envelope carries. */
#define WEFT_ENVELOPE_FLAGS (WEFT_SPACE_MASK | WEFT_RECORD_DATA)
_Static_assert(WEFT_UNTAGGED == WEFT_SPACE_UNTAGGED &&
		       WEFT_PRIVATE == WEFT_SPACE_PRIVATE &&
		       WEFT_DATA == WEFT_RECORD_DATA,
	       "an operation's flags go into records as they are");

/* In a posted receive's marks: what must be undone when it leaves the queue. */
#define WEFT_OP_INDEXED (1U << 0)
#define WEFT_OP_IN_MATCH_TABLE (1U << 1)
#define WEFT_OP_LARGE (1U << 2)
#define WEFT_OP_CTS_TRIED (1U << 3)

/**
 * struct weft_op_rma - what a one-sided operation has beyond a send
 * @offset: in the region
 * @compare: for a compare-swap
 * @list: held, if it is a put or get of one; see weft_op_list()
 * @count: to count it in
 * @chan: while it is under way there
 * @atomic: enum weft_atomic_op
 * @names_range: its completion's data is the index of a bad range
 */
struct weft_op_rma {
	uint64_t offset;
	union {
		uint64_t compare;
		struct weft_range_list *list;
	};
	struct weft_count *count;
	struct weft_chan *chan;
	uint8_t atomic;
	bool names_range;
};

#define WEFT_RMA_KINDS (WEFT_GET | WEFT_PUT | WEFT_ATOMIC)

/**
 * struct weft_op - a send, a receive or a one-sided operation
 * @node: in the one list that holds it, if any
 * @done: its completion so far.  While a receive is posted, its tag and peer
 *	are what it asks for
 * @size: bytes in the buffer
 * @iov: the buffer: @one, or an array that it owns
 * @one: the only segment
 * @iov_count: segments
 * @flags: as it was posted
 * @marks: WEFT_OP_*
 * @pattern: where the index of posted receives keeps it
 * @slot: its slot in the match table
 * @id: its index in the pool, by which the kernel names it
 * @ep: set while a link holds it
 * @multi: the multi-receive buffer that it fills a part of
 * @ignore: tag bits that a receive does not compare
 * @stream: with WEFT_OP_STREAM, the state that its completion goes to
 * @seq: its age among indexed receives
 * @part: of a receive that waits for parts: their message, and the bytes so far
 * @bucket: its hash chain in the index of posted receives
 * @parts: of a multi-receive buffer: those being filled, and 1 while posted
 * @min_free: of a multi-receive buffer; @one is the room that is left
 * @packer: with WEFT_OP_PACKED
 * @cts: with WEFT_OP_HAS_CTS
 * @cts_chan: of a WEFT_OP_EARLY_CTS, until it is recalled
 * @rma: in place of the fields of a receive
 *
 * A free one has @iov at @one, and @marks, @ep and @multi clear.
 */
struct weft_op {
	struct list node;
	struct weft_completion done;
	size_t size;
	struct iovec *iov;
	struct iovec one;
	uint32_t iov_count;
	uint32_t flags;
	uint8_t marks;
	uint8_t pattern;
	uint16_t slot;
	uint32_t id;
	struct weft_ep *ep;
	struct weft_op *multi;
	union {
		struct {
			union {
				uint64_t ignore;
				void *stream;
			};
			union {
				uint64_t seq;
				struct {
					uint32_t handle;
					uint32_t filled;
				} part;
			};
			struct list bucket;
			union {
				struct {
					uint32_t parts;
					uint32_t min_free;
				};
				struct weft_packer *packer;
				struct weft_op *cts;
				struct weft_chan *cts_chan;
			};
		};
		struct weft_op_rma rma;
	};
};

#define WEFT_OP_BATCH 256

struct weft_op_pool {
	struct list *free;
	struct weft_op **batches;
	uint32_t count;
};

struct weft_cq;

int weft_op_pool_grow(struct weft_op_pool *pool);
void weft_op_pool_free(struct weft_op_pool *pool);
struct weft_op *weft_op_by_id(struct weft_op_pool *pool, uint32_t id);
int weft_op_keep_vector(struct weft_op *op, const struct iovec *iov,
			uint32_t count);
int weft_op_keep_bytes(struct weft_op *op, const struct iovec *iov,
		       uint32_t count);
void weft_op_drop_buffer(struct weft_op *op);
void weft_op_hand_over(struct weft_op *op, struct weft_ep *ep);
void weft_op_finish(struct weft_cq *cq, struct weft_op *op, int status);
int weft_iov_size(const struct iovec *iov, uint32_t count, size_t *size);
void weft_iov_gather(void *to, const struct iovec *iov, uint32_t count);

static inline struct weft_op *weft_op_of(struct list *node)
{
	return container_of(node, struct weft_op, node);
}

/* The pool must not be empty. */
static inline struct weft_op *weft_op_take(struct weft_op_pool *pool)
{
	struct weft_op *op = weft_op_of(pool->free);

	pool->free = op->node.next;
	return op;
}

static inline int weft_op_get(struct weft_op_pool *pool, struct weft_op **op)
{
	if (unlikely(!pool->free)) {
		int err = weft_op_pool_grow(pool);

		if (err)
			return err;
	}
	*op = weft_op_take(pool);
	return 0;
}

static inline void weft_op_put(struct weft_op_pool *pool, struct weft_op *op)
{
	op->node.next = pool->free;
	pool->free = &op->node;
}

static inline bool weft_is_imported(const void *addr)
{
	return WEFT_IMPORT_NUMBER((uintptr_t)addr) < WEFT_MAX_IMPORTS;
}

/* @iov has passed weft_iov_check(). */
static inline bool weft_iov_is_imported(const struct iovec *iov, uint32_t count)
{
	return count == 1 && unlikely(weft_is_imported(iov->iov_base));
}

/* weft_iov_size(), with no call for one segment. */
static inline int weft_iov_check(const struct iovec *iov, uint32_t count,
				 size_t *size)
{
	if (unlikely(count != 1 || !iov))
		return weft_iov_size(iov, count, size);
	*size = iov->iov_len;
	if (unlikely(*size > SSIZE_MAX))
		return -EINVAL;
	return likely(iov->iov_base) || !*size ? 0 : -EFAULT;
}

/* The struct weft_msg for the arguments of weft_send() and the like. */
#define WEFT_PLAIN_MSG(_peer, _buf, _len, _tag, _context)                    \
	(&(struct weft_msg){ .iov = &(struct iovec){ (void *)(_buf), _len }, \
			     .iov_count = 1,                                 \
			     .peer = _peer,                                  \
			     .tag = _tag,                                    \
			     .context = _context })

/* Has it up to @max bytes, and is it neither null nor imported? */
static inline bool weft_iov_fits(const struct iovec *iov, size_t max)
{
	return iov->iov_len <= max &&
	       (likely((intptr_t)iov->iov_base > 0) || !iov->iov_len);
}

/* Is its buffer one segment that fits? */
static inline bool weft_msg_fits(const struct weft_msg *msg, size_t max)
{
	return msg->iov_count == 1 && msg->iov && weft_iov_fits(msg->iov, max);
}

/* Remember the buffer, so that the caller's array may go. */
static inline int weft_op_set_buffer(struct weft_op *op,
				     const struct iovec *iov, uint32_t count,
				     size_t size)
{
	op->size = size;
	if (unlikely(count != 1))
		return weft_op_keep_vector(op, iov, count);
	op->one = *iov;
	op->iov_count = 1;
	return 0;
}

/* Copy from @step to twice @step bytes, in two moves that may overlap. */
static __always_inline void weft_copy_ends(char *to, const char *from,
					   size_t len, size_t step)
{
	memcpy(to, from, step);
	memcpy(to + len - step, from + len - step, step);
}

/* memcpy(), with no call for the sizes that latency is judged by. */
static __always_inline void weft_copy(void *to, const void *from, size_t len)
{
	if (likely(len >= 8 && len <= 16))
		weft_copy_ends(to, from, len, 8);
	else if (len > 32)
		memcpy(to, from, len);
	else if (len > 16)
		weft_copy_ends(to, from, len, 16);
	else if (len >= 4)
		weft_copy_ends(to, from, len, 4);
	else if (len >= 2)
		weft_copy_ends(to, from, len, 2);
	else if (len)
		memcpy(to, from, 1);
}

#endif /* WEFT_OP_H */
