// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copying part of a message out of a send or into a receive, of any kind. */
#include "op_copy.h"
#include "rx.h"

/* About what a first-level cache holds. */
#define PREFETCH_MAX (32U << 10)

/* The bytes from *@offset to the end of their segment, which *@iov moves to. */
static struct iovec iov_rest(const struct iovec **iov, size_t *offset)
{
	while (*offset >= (*iov)->iov_len)
		*offset -= (*iov)++->iov_len;
	return (struct iovec){ (char *)(*iov)->iov_base + *offset,
			       (*iov)->iov_len - *offset };
}

void weft_copy_ordered(void *to, const void *from, size_t len)
{
	const unsigned char *in = from, *end = in + len;
	unsigned char *out = to;
	uint64_t word;

	for (; in < end && (uintptr_t)out % sizeof(word); in++, out++)
		__atomic_store_n(out, *in, __ATOMIC_RELEASE);
	for (; end - in >= sizeof(word);
	     in += sizeof(word), out += sizeof(word)) {
		memcpy(&word, in, sizeof(word));
		__atomic_store_n((uint64_t *)out, word, __ATOMIC_RELEASE);
	}
	for (; in < end; in++, out++)
		__atomic_store_n(out, *in, __ATOMIC_RELEASE);
}

static __always_inline void iov_scatter(const struct iovec *iov, size_t offset,
					const void *from, size_t len,
					bool ordered)
{
	for (size_t at = 0, part; at < len; at += part, offset += part) {
		struct iovec rest = iov_rest(&iov, &offset);

		part = min_size(len - at, rest.iov_len);
		if (ordered)
			weft_copy_ordered(rest.iov_base,
					  (const char *)from + at, part);
		else
			weft_copy(rest.iov_base, (const char *)from + at, part);
	}
}

void weft_iov_scatter(const struct iovec *iov, size_t offset, const void *from,
		      size_t len)
{
	iov_scatter(iov, offset, from, len, false);
}

void weft_iov_read(const struct iovec *iov, size_t offset, void *to, size_t len)
{
	for (size_t at = 0, part; at < len; at += part, offset += part) {
		struct iovec rest = iov_rest(&iov, &offset);

		part = min_size(len - at, rest.iov_len);
		memcpy((char *)to + at, rest.iov_base, part);
	}
}

/* The library gives EAGAIN and EINPROGRESS meanings of its own. */
static int packer_error(ssize_t result)
{
	if (result >= 0 || result < INT16_MIN || result == -EAGAIN ||
	    result == -EINPROGRESS)
		return -EIO;
	return (int)result;
}

/* With @is_rest, the message ends after @max bytes. */
static ssize_t packer_read(struct weft_packer *packer, char *to, size_t max,
			   bool is_rest)
{
	size_t at = 0;

	while (is_rest ? at < max : max - at >= WEFT_PACK_MIN) {
		ssize_t got = packer->pack(packer, to + at, max - at);

		if (got <= 0 || (size_t)got > max - at)
			return packer_error(got);
		at += got;
	}
	return (ssize_t)at;
}

/*
 * Copy a send's next bytes, from @offset, and return how many or an error.
 * @max is all that is left, which is then copied, or at least WEFT_PACK_MIN.
 */
ssize_t weft_op_read(struct weft_op *op, size_t offset, void *to, size_t max)
{
	if (op->flags & WEFT_OP_PACKED)
		return packer_read(op->packer, to, max,
				   offset + max == op->size);
	weft_iov_read(op->iov, offset, to, max);
	return (ssize_t)max;
}

/* Imports belong to the process, so any context of the queue will do. */
static int import_write(struct weft_cq *cq, char *to, const char *from,
			size_t len)
{
	struct weft_rx *rx = weft_rx_of(cq->contexts.next);
	size_t at = 0;
	int err;

	do {
		err = rx->ops->store(rx, to + at, from + at,
				     min_size(len - at, WEFT_EAGER_MAX));
		at += WEFT_EAGER_MAX;
	} while (!err && at < len);
	return err;
}

/* Copy a receive's next bytes, for which it has room, to @offset. */
int weft_op_write(struct weft_cq *cq, struct weft_op *op, size_t offset,
		  const void *from, size_t len)
{
	ssize_t took;

	if (op->flags & WEFT_OP_IMPORT)
		return import_write(cq, (char *)op->one.iov_base + offset, from,
				    len);
	if (!(op->flags & WEFT_OP_PACKED)) {
		iov_scatter(op->iov, offset, from, len,
			    op->flags & WEFT_ORDERED);
		return 0;
	}
	/* Another core has written these, and a packer reads them slowly. */
	for (size_t at = 0; at < min_size(len, PREFETCH_MAX); at += WEFT_LINE)
		__builtin_prefetch((const char *)from + at);
	took = len ? op->packer->unpack(op->packer, from, len) : 0;
	return took == (ssize_t)len ? 0 : packer_error(took);
}
