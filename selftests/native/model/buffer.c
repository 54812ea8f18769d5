// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The buffers of transfers, and moving bytes between two of them. */
#include <linux/minmax.h>

#include "internal.h"

/* Segments of one side that one system call takes. */
#define BATCH 256

static int read_from(pid_t pid, void *to, void *from, size_t len)
{
	struct iovec local = { to, len }, remote = { from, len };

	return process_vm_readv(pid, &local, 1, &remote, 1, 0) < 0 ? -errno : 0;
}

struct xfer *xfer_alloc(struct chan *chan, u32 id, u32 max_segments)
{
	size_t size = max_segments * sizeof(struct segment);
	struct xfer *xfer = obj_new(sizeof(*xfer) + size, OBJ_PLAIN);

	xfer->chan = obj_get(chan);
	xfer->id = id;
	return xfer;
}

void xfer_append(struct xfer *xfer, u64 addr, u64 len)
{
	xfer->len += len;
	xfer->segments[xfer->nr_segments++] = (struct segment){ (char *)addr,
								xfer->len };
}

struct xfer *xfer_new(struct chan *chan, u32 id,
		      const struct weft_buffer *buffer)
{
	struct xfer *xfer = xfer_alloc(chan, id, buffer->segments ?: 1);
	size_t size = buffer->segments * sizeof(struct iovec);
	struct iovec iov[WEFT_MAX_SEGMENTS];

	assert(size <= sizeof(iov));
	/* The segments of a dead process stay empty, and the copy fails. */
	memset(iov, 0, size);
	if (!buffer->segments)
		xfer_append(xfer, buffer->addr, buffer->len);
	else if (chan->ctx->pid == model_pid)
		memcpy(iov, (void *)buffer->addr, size);
	else
		read_from(chan->ctx->pid, iov, (void *)buffer->addr, size);
	for (u32 i = 0; i < buffer->segments; i++)
		xfer_append(xfer, (u64)iov[i].iov_base, iov[i].iov_len);
	xfer->len = buffer->len;
	return xfer;
}

/* The first segment that ends past @at. */
static u32 xfer_seek(const struct xfer *xfer, u64 at)
{
	u32 low = 0, high = xfer->nr_segments;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (xfer->segments[middle].end > at)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Fill @out with up to @max segments of a range, and say how many. */
static int xfer_slice(const struct xfer *xfer, u64 at, u64 end,
		      struct iovec *out, int max)
{
	int count = 0;

	for (u32 i = xfer_seek(xfer, at);
	     i < xfer->nr_segments && at < end && count < max; i++) {
		const struct segment *segment = &xfer->segments[i];

		if (at == segment->end)
			continue;
		out[count].iov_base = segment->base +
				      (at - (i ? segment[-1].end : 0));
		out[count].iov_len = min_t(u64, segment->end, end) - at;
		at += out[count++].iov_len;
	}
	return count;
}

static ssize_t copy_batch(const struct xfer *dst, const struct xfer *src,
			  u64 at, u64 end, const struct xfer **culprit)
{
	pid_t to_pid = dst->chan->ctx->pid, from_pid = src->chan->ctx->pid;
	int max = to_pid == from_pid ? 1 : BATCH, nr_to, nr_from, err;
	struct iovec to[BATCH], from[BATCH];
	ssize_t len;
	char byte;

	nr_to = xfer_slice(dst, at, end, to, max);
	nr_from = xfer_slice(src, at, end, from, max);
	if (!nr_to || !nr_from)
		return -ESRCH;
	if (to_pid == from_pid) {
		len = min_t(size_t, to->iov_len, from->iov_len);
		memmove(to->iov_base, from->iov_base, len);
	} else if (to_pid == model_pid) {
		len = process_vm_readv(from_pid, to, nr_to, from, nr_from, 0);
	} else {
		len = process_vm_writev(to_pid, from, nr_from, to, nr_to, 0);
	}
	if (len > 0)
		return len;
	if (len && errno != EFAULT)
		return -errno;
	err = read_from(from_pid, &byte, from->iov_base, 1);
	*culprit = err ? src : dst;
	return err ?: -EFAULT;
}

int xfer_copy(const struct xfer *dst, const struct xfer *src, u64 *at, u64 end,
	      const struct xfer **culprit)
{
	for (ssize_t len; *at < end; *at += len) {
		len = copy_batch(dst, src, *at, end, culprit);
		if (len < 0)
			return len;
	}
	return 0;
}
