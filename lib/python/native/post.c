// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <string.h>

#include "post.h"

/* Returns 0, or an error if the message is for pyweft_send(). */
int pyweft_try_send(struct pyweft_queue *queue, weft_peer_t peer,
		    const void *buf, size_t len, uint64_t tag)
{
	struct weft_ep *ep = pyweft_lock(queue);
	int err = ep ? weft_inject(ep, peer, buf, len, tag) : -ESHUTDOWN;

	pyweft_unlock(queue);
	return err;
}

int pyweft_send(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		weft_peer_t peer, const void *buf, size_t len, uint64_t tag,
		uint32_t flags)
{
	struct iovec iov = { (void *)buf, len };
	struct weft_msg msg = { &iov, 1, peer, tag, .context = op };
	struct weft_ep *ep = pyweft_lock(queue);

	return pyweft_posted(queue, op, wait_ms,
			     ep ? weft_sendmsg(ep, &msg, flags) : -ESHUTDOWN);
}

int pyweft_recv(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		weft_peer_t peer, void *buf, size_t len, uint64_t tag,
		uint64_t ignore)
{
	struct iovec iov = { buf, len };
	struct weft_msg msg = { &iov, 1, peer, tag, ignore, .context = op };
	struct weft_ep *ep = pyweft_lock(queue);

	return pyweft_posted(queue, op, wait_ms,
			     ep ? weft_recvmsg(ep, &msg, 0) : -ESHUTDOWN);
}

int pyweft_resolve(struct pyweft_queue *queue, struct pyweft_op *op,
		   int wait_ms, const struct weft_service *service)
{
	struct weft_ep *ep = pyweft_lock(queue);
	int err = ep ? weft_resolve_start(ep, service, op) : -ESHUTDOWN;

	return pyweft_posted(queue, op, wait_ms, err);
}

static int post_rma(struct pyweft_queue *queue, struct pyweft_op *op,
		    int wait_ms, struct weft_rma *rma, uint32_t flags)
{
	struct weft_ep *ep = pyweft_lock(queue);

	rma->context = op;
	return pyweft_posted(queue, op, wait_ms,
			     ep ? weft_rmamsg(ep, rma, flags) : -ESHUTDOWN);
}

int pyweft_access(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  weft_peer_t peer, void *buf, size_t len, uint64_t key,
		  uint64_t offset, uint64_t data, uint32_t flags)
{
	struct iovec iov = { buf, len };
	struct weft_rma rma = { &iov, 1, peer, key, offset, .data = data };

	return post_rma(queue, op, wait_ms, &rma, flags);
}

int pyweft_access_list(struct pyweft_queue *queue, struct pyweft_op *op,
		       int wait_ms, weft_peer_t peer,
		       struct weft_range_list *list, uint64_t data,
		       uint32_t flags)
{
	struct weft_rma rma = { .peer = peer, .data = data, .context = op };
	struct weft_ep *ep = pyweft_lock(queue);
	int err = ep ? weft_rma_list(ep, list, &rma, flags) : -ESHUTDOWN;

	return pyweft_posted(queue, op, wait_ms, err);
}

int pyweft_atomic(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  struct weft_rma *rma)
{
	return post_rma(queue, op, wait_ms, rma, WEFT_ATOMIC);
}

/* A Python buffer need not be aligned. */
static uint64_t word_at(const void *words, size_t index)
{
	uint64_t word;

	memcpy(&word, (const char *)words + index * sizeof(word), sizeof(word));
	return word;
}

/*
 * Make ranges in one buffer from three arrays of 64-bit words.  Returns @count,
 * or the index of the first range that lies outside the buffer.
 */
size_t pyweft_fill_ranges(struct weft_range *ranges, void *buf, size_t len,
			  uint64_t key, const void *local, const void *remote,
			  const void *sizes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t start = word_at(local, i), size = word_at(sizes, i);

		if (start > len || size > len - start)
			return i;
		ranges[i] = (struct weft_range){ (char *)buf + start, key,
						 word_at(remote, i), size };
	}
	return count;
}

int pyweft_join(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		const struct weft_set *members,
		const struct weft_group_attr *attr, struct weft_group **group)
{
	struct weft_ep *ep = pyweft_lock(queue);
	struct weft_group_attr own = *attr;
	int err = -ESHUTDOWN;

	if (wait_ms)
		own.flags |= WEFT_ATTENDED;
	if (ep)
		err = weft_group_join(ep, members, &own, group, op);
	return pyweft_posted(queue, op, wait_ms, err);
}

int pyweft_split(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		 struct weft_group **group, uint32_t colour, int32_t order,
		 struct weft_group **part)
{
	int err = -ESHUTDOWN;

	if (pyweft_lock(queue) && *group)
		err = weft_group_split(*group, colour, order, part, op);
	return pyweft_posted(queue, op, wait_ms, err);
}

int pyweft_leave(struct pyweft_queue *queue, struct weft_group **group)
{
	int err = pyweft_lock(queue) ? weft_group_leave(*group) : 0;

	if (!err)
		*group = NULL;
	pyweft_unlock(queue);
	return err;
}

int pyweft_collective(struct pyweft_queue *queue, struct pyweft_op *op,
		      int wait_ms, struct weft_group **group, uint32_t kind,
		      uint32_t type, uint32_t reduce, uint32_t root,
		      size_t count, const char *in, size_t in_len,
		      const struct weft_block *in_blocks, char *out,
		      size_t out_len, const struct weft_block *out_blocks)
{
	struct weft_coll coll = { kind,	 type, reduce, root,
				  count, in,   out,    .context = op };
	uint32_t flags = wait_ms ? WEFT_ATTENDED : 0;
	int err;

	if (!pyweft_lock(queue) || !*group)
		err = -ESHUTDOWN;
	else if (in_len && out_len && in < out + out_len && out < in + in_len)
		err = PYWEFT_OVERLAP;
	else if (in_blocks || out_blocks)
		err = weft_collectivev(*group, &coll, in_blocks, out_blocks,
				       flags);
	else
		err = weft_collective(*group, &coll, flags);
	return pyweft_posted(queue, op, wait_ms, err);
}

/* A collective whose buffers have @len bytes, in place if @in is @out. */
int pyweft_uniform(struct pyweft_queue *queue, struct pyweft_op *op,
		   int wait_ms, struct weft_group **group, uint32_t kind,
		   uint32_t type, uint32_t reduce, uint32_t root,
		   const char *in, char *out, size_t len)
{
	bool in_place = in == out;

	return pyweft_collective(queue, op, wait_ms, group, kind, type, reduce,
				 kind == WEFT_ALLREDUCE ? 0 : root,
				 len / weft_type_size(type),
				 in_place ? NULL : in, in_place ? 0 : len, NULL,
				 out, out ? len : 0, NULL);
}
