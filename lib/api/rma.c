// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions, and one-sided operations on those of peers. */
#include "../core/chan_backlog.h"
#include "../core/range_list.h"
#include "../dev/sys.h"
#include "cq_lock.h"
#include "send.h"

#define ANY_FLAGS (WEFT_FENCE | WEFT_SILENT | WEFT_NOWAIT | WEFT_MORE)

/* Rights and atomics go to the kernel as they are. */
ASSERT_SAME(WEFT_PUT, WEFT_GET << WEFT_RMA_PUT);
ASSERT_SAME(WEFT_ATOMIC, WEFT_GET << WEFT_RMA_ATOMIC);
ASSERT_SAME(WEFT_LOAD, WEFT_ATOMIC_LOAD);
ASSERT_SAME(WEFT_NO_FETCH, WEFT_ATOMIC_NO_FETCH);
ASSERT_SAME(WEFT_REGIONS_MAX, WEFT_MAX_REGIONS);

/*
 * Regions need no queue lock, so a deregistration that waits blocks no thread.
 */
int weft_register(struct weft_ep *ep, void *buf, size_t len, uint32_t rights,
		  uint64_t *key)
{
	struct weft_register arg = {
		.buffer = { .addr = (uintptr_t)buf, .len = len },
		.rights = rights / WEFT_GET,
	};
	int err;

	if (rights & ~WEFT_RMA_KINDS)
		return -EINVAL;
	err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_REGISTER,
			     &arg);
	if (err)
		return err;
	WRITE_ONCE(ep->rx->quota.waits_unseen, true);
	*key = arg.key;
	return 0;
}

int weft_deregister(struct weft_ep *ep, uint64_t key)
{
	return weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_DEREGISTER,
			      &key);
}

int weft_region_counts(struct weft_ep *ep, uint64_t key,
		       struct weft_access_counts *counts)
{
	struct weft_region_info info = { .key = key };
	int err = weft_sys_ioctl(weft_device_of(ep->rx)->fd,
				 WEFT_IOC_REGION_INFO, &info);

	if (!err)
		*counts = (struct weft_access_counts){
			.gets = info.counts[WEFT_RMA_GET],
			.puts = info.counts[WEFT_RMA_PUT],
			.atomics = info.counts[WEFT_RMA_ATOMIC],
		};
	return err;
}

/* @size is that of the buffer for the old value. */
static bool atomic_is_valid(const struct weft_rma *rma, size_t size)
{
	unsigned int op = rma->op & ~WEFT_NO_FETCH;

	if (op >= WEFT_NR_ATOMICS || (rma->size != 4 && rma->size != 8))
		return false;
	if (rma->op & WEFT_NO_FETCH)
		return op != WEFT_LOAD && !size;
	return !size || size == rma->size;
}

static bool rma_flags_are_valid(uint32_t flags)
{
	switch (flags & WEFT_RMA_KINDS) {
	case WEFT_PUT:
		return !(flags &
			 ~(WEFT_PUT | ANY_FLAGS | WEFT_DATA | WEFT_INJECT));
	case WEFT_GET:
		return !(flags & ~(WEFT_GET | ANY_FLAGS | WEFT_DATA));
	default:
		return (flags & ~ANY_FLAGS) == WEFT_ATOMIC;
	}
}

static int rma_validate(const struct weft_rma *rma, uint32_t flags,
			size_t *size)
{
	uint32_t kind = flags & WEFT_RMA_KINDS;
	int err = weft_iov_check(rma->iov, rma->iov_count, size);

	if (err)
		return err;
	if (!rma_flags_are_valid(flags))
		return -EINVAL;
	if (flags & WEFT_INJECT && *size > WEFT_INJECT_MAX)
		return -EMSGSIZE;
	if ((flags & WEFT_INJECT || kind == WEFT_ATOMIC) &&
	    weft_iov_is_imported(rma->iov, rma->iov_count))
		return -EINVAL;
	if (kind == WEFT_ATOMIC && !atomic_is_valid(rma, *size))
		return -EINVAL;
	return 0;
}

/* On success the operation has taken over a reference to any @list. */
static int rma_post(struct weft_ep *ep, const struct weft_rma *rma,
		    struct weft_range_list *list, size_t size, uint32_t flags)
{
	bool atomic = flags & WEFT_ATOMIC;
	struct weft_chan *chan;
	struct weft_op *op;
	int err;

	err = weft_chan_to(ep, rma->peer, &chan);
	err = err ?: weft_op_get(&ep->cq->ops, &op);
	if (err)
		return err;
	op->done = (struct weft_completion){
		.context = rma->context,
		.len = size,
		.msg_len = atomic ? rma->size : size,
		.tag = rma->key,
		.data = rma->data,
		.peer = rma->peer,
		.label = rma->label,
		.flags = flags & WEFT_RMA_KINDS,
	};
	op->flags = flags;
	op->rma = (struct weft_op_rma){
		.offset = rma->offset,
		.compare = rma->compare,
		.count = rma->count,
		.atomic = atomic ? rma->op : 0,
	};
	if (!atomic)
		op->rma.list = list;
	return weft_send_op(chan, op, rma->iov, rma->iov_count);
}

static int rma_post_locked(struct weft_ep *ep, const struct weft_rma *rma,
			   struct weft_range_list *list, size_t size,
			   uint32_t flags)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = rma_post(ep, rma, list, size, flags);
	weft_send_doorbell(ep, flags, err);
	weft_cq_leave(ep->cq);
	return err;
}

int weft_rmamsg(struct weft_ep *ep, const struct weft_rma *rma, uint32_t flags)
{
	size_t size;
	int err = rma_validate(rma, flags, &size);

	return err ?: rma_post_locked(ep, rma, NULL, size, flags);
}

int weft_rma_list(struct weft_ep *ep, struct weft_range_list *list,
		  const struct weft_rma *rma, uint32_t flags)
{
	struct weft_rma whole = {
		.peer = rma->peer,
		.data = rma->data,
		.count = rma->count,
		.context = rma->context,
		.label = rma->label,
	};
	int err;

	if (!list || flags & (WEFT_ATOMIC | WEFT_INJECT) ||
	    !rma_flags_are_valid(flags))
		return -EINVAL;
	whole.key = list->key;
	err = rma_post_locked(ep, &whole, weft_range_list_get(list), list->len,
			      flags);
	if (err)
		weft_range_list_put(list);
	return err;
}

static int rma_post_plain(struct weft_ep *ep, weft_peer_t peer,
			  struct iovec iov, uint64_t key, uint64_t offset,
			  void *context, uint32_t kind)
{
	struct weft_rma rma = {
		.iov = &iov,
		.iov_count = 1,
		.peer = peer,
		.key = key,
		.offset = offset,
		.context = context,
	};

	return weft_rmamsg(ep, &rma, kind);
}

int weft_put(struct weft_ep *ep, weft_peer_t peer, const void *buf, size_t len,
	     uint64_t key, uint64_t offset, void *context)
{
	return rma_post_plain(ep, peer, (struct iovec){ (void *)buf, len }, key,
			      offset, context, WEFT_PUT);
}

int weft_get(struct weft_ep *ep, weft_peer_t peer, void *buf, size_t len,
	     uint64_t key, uint64_t offset, void *context)
{
	return rma_post_plain(ep, peer, (struct iovec){ buf, len }, key, offset,
			      context, WEFT_GET);
}
