// SPDX-License-Identifier: GPL-2.0
/* The ioctls: one table, and one place that copies their arguments. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/channel.h"
#include "core/context.h"
#include "core/counters.h"
#include "core/endpoint.h"
#include "core/inbox.h"
#include "core/node.h"
#include "core/sqpoll.h"
#include "core/region.h"
#include "core/service.h"
#include "core/shmem.h"
#include "core/submit.h"
#include "core/transport.h"
#include "core/worker.h"
#include "ioctl.h"
#include "mem/cache.h"
#include "mem/import.h"
#include "rdma/transport.h"
#include "rdma/xfer/lane.h"
#include "uring.h"

/* @arg is the kernel's copy, and @ctx is NULL if the file is not set up. */
struct ioctl_call {
	struct file *file;
	struct weft_ctx *ctx;
	void *arg;
};

static int ioctl_setup(const struct ioctl_call *call)
{
	const struct weft_setup *arg = call->arg;
	struct weft_ctx *ctx;

	if (arg->abi < WEFT_ABI_OLDEST || arg->abi > WEFT_ABI_VERSION)
		return -EPROTO;
	if (arg->flags & ~WEFT_SETUP_SQPOLL)
		return -EINVAL;
	if (call->ctx)
		return -EBADFD;
	ctx = weft_ctx_create(arg->flags);
	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	weft_uring_init(ctx);
	if (!cmpxchg(&call->file->private_data, NULL, ctx))
		return 0;
	weft_ctx_release(ctx);
	return -EBADFD;
}

static int ioctl_endpoint_open(const struct ioctl_call *call)
{
	struct weft_endpoint_open *arg = call->arg;

	if (arg->flags & ~WEFT_ENDPOINT_ANY_USER || arg->reserved ||
	    arg->rail.reserved ||
	    !memchr(arg->rail.device, 0, sizeof(arg->rail.device)))
		return -EINVAL;
	return weft_ep_open(call->ctx, arg);
}

static int ioctl_endpoint_close(const struct ioctl_call *call)
{
	struct weft_endpoint *ep = weft_ep_find_own(call->ctx,
						    *(u64 *)call->arg);
	int err = 0;

	if (ep) {
		weft_sqpoll_drain(call->ctx);
		weft_ep_close(ep);
		weft_ep_put(ep);
	}
	/* A call that a signal restarted finds no endpoint, but must wait. */
	if (!READ_ONCE(call->ctx->nr_eps))
		err = weft_region_remove_all(call->ctx, true);
	return err ?: ep ? 0 : -ENOENT;
}

static int ioctl_listen(const struct ioctl_call *call)
{
	return weft_service_listen(call->ctx, call->arg);
}

static int ioctl_lookup(const struct ioctl_call *call)
{
	struct weft_lookup *arg = call->arg;
	kuid_t owner = current_euid();

	if (arg->owner != WEFT_OWNER_SELF)
		owner = make_kuid(current_user_ns(), arg->owner);
	if (!arg->name[0] || !memchr(arg->name, 0, sizeof(arg->name)) ||
	    arg->nr_ips > WEFT_LOOKUP_IPS || !uid_valid(owner))
		return -EINVAL;
	if (arg->nr_ips)
		return weft_rdma_lookup(arg, owner);
	return weft_service_find(arg->name, owner, current_euid(),
				 &arg->address);
}

static int ioctl_work(const struct ioctl_call *call)
{
	int err = weft_worker_run(call->ctx);

	/* Tell peers of a kill even if a stuck thread delays the exit. */
	if (fatal_signal_pending(current))
		weft_ctx_process_ended(call->ctx);
	return err;
}

static int ioctl_shutdown(const struct ioctl_call *call)
{
	weft_ctx_shut_down(call->ctx);
	return 0;
}

static int ioctl_register(const struct ioctl_call *call)
{
	return weft_region_add(call->ctx, call->arg);
}

static int ioctl_deregister(const struct ioctl_call *call)
{
	return weft_region_remove(call->ctx, *(u64 *)call->arg);
}

static int ioctl_region_info(const struct ioctl_call *call)
{
	return weft_region_info(call->ctx, call->arg);
}

static int ioctl_shmem_create(const struct ioctl_call *call)
{
	return weft_shmem_create(call->ctx, call->arg);
}

static int ioctl_shmem_open(const struct ioctl_call *call)
{
	return weft_shmem_open(call->ctx, call->arg);
}

static int ioctl_shmem_withdraw(const struct ioctl_call *call)
{
	return weft_shmem_withdraw(call->ctx, *(u64 *)call->arg);
}

static int ioctl_import(const struct ioctl_call *call)
{
	return weft_import_dmabuf(call->ctx->mem, call->ctx, call->arg);
}

static int ioctl_release(const struct ioctl_call *call)
{
	return weft_import_release(call->ctx->mem, *(u64 *)call->arg);
}

static int ioctl_store(const struct ioctl_call *call)
{
	const struct weft_import_store *arg = call->arg;
	struct weft_buffer to = { .addr = arg->to, .len = arg->len };
	struct weft_buf buf;
	void *bytes;
	int err;

	if (arg->len > WEFT_EAGER_MAX)
		return -EINVAL;
	bytes = memdup_user(u64_to_user_ptr(arg->from), arg->len);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	weft_buf_init(&buf, call->ctx->mem, &to);
	err = buf.import ? weft_import_await_fences(&buf, true) : -EFAULT;
	err = err ?: weft_buf_transfer(&buf, bytes, true);
	if (!err)
		weft_count(call->ctx, WEFT_C_DMABUF_BYTES_STAGED, arg->len);
	weft_buf_release(&buf);
	kfree(bytes);
	return err;
}

static int ioctl_pin(const struct ioctl_call *call)
{
	struct weft_buf buf;
	int err = weft_buf_init(&buf, call->ctx->mem, call->arg);

	if (err)
		return err;
	weft_mem_update_limit(buf.mem);
	err = buf.nr_segs ? -EINVAL : weft_buf_pin(&buf);
	weft_buf_release(&buf);
	return err;
}

static int ioctl_lane_open(const struct ioctl_call *call)
{
	struct weft_lane_open *arg = call->arg;
	struct weft_channel *chan = weft_chan_lookup(call->ctx, arg->channel);
	int err;

	if (!chan)
		return -ENOENT;
	err = arg->reserved ? -EINVAL : weft_lane_open(chan, arg);
	weft_chan_put(chan);
	return err;
}

static int ioctl_lane_close(const struct ioctl_call *call)
{
	const struct weft_lane_close *arg = call->arg;
	struct weft_channel *chan = weft_chan_lookup(call->ctx, arg->channel);
	int err;

	if (!chan)
		return -ENOENT;
	err = weft_lane_close(chan, arg->flags);
	weft_chan_put(chan);
	return err;
}

static int ioctl_context_info(const struct ioctl_call *call)
{
	return weft_context_info(call->arg);
}

static int ioctl_connect(const struct ioctl_call *call)
{
	return weft_chan_connect(call->ctx, call->arg);
}

static int ioctl_channel_info(const struct ioctl_call *call)
{
	struct weft_channel_info *info = call->arg;
	struct weft_channel *chan = weft_chan_lookup(call->ctx, info->channel);

	if (!chan)
		return -ENOENT;
	info->link = chan->link;
	info->endpoint = chan->ep->id;
	info->peer = chan->peer_id;
	weft_chan_put(chan);
	return 0;
}

static int ioctl_counters(const struct ioctl_call *call)
{
	weft_counters_read(call->ctx, call->arg);
	return 0;
}

static int ioctl_node_info(const struct ioctl_call *call)
{
	struct weft_node_info *info = call->arg;
	struct weft_ctx *ctx;

	info->abi = WEFT_ABI_VERSION;
	info->flags = WEFT_URING_NODE_FLAG;
	info->node = weft_node_id;
	info->max_endpoints = READ_ONCE(weft_max_endpoints);
	mutex_lock(&weft_contexts_lock);
	list_for_each_entry(ctx, &weft_contexts, node) {
		info->endpoints += ctx->nr_eps;
		info->contexts++;
	}
	mutex_unlock(&weft_contexts_lock);
	weft_cache_limits(info);
	weft_rdma_node_info(info);
	return 0;
}

static int ioctl_rail_info(const struct ioctl_call *call)
{
	struct weft_rail_info *info = call->arg;

	if (info->query & ~WEFT_RAIL_QUERY_QOS)
		return -EINVAL;
	*info = (struct weft_rail_info){ .index = info->index,
					 .query = info->query };
	return weft_rdma_rail_info(info);
}

static int ioctl_unusable_info(const struct ioctl_call *call)
{
	struct weft_unusable_info *info = call->arg;

	*info = (struct weft_unusable_info){ .index = info->index };
	return weft_rdma_unusable_info(info);
}

static int ioctl_path_probe(const struct ioctl_call *call)
{
	return weft_rdma_probe(call->arg);
}

static int ioctl_set_key(const struct ioctl_call *call)
{
	const struct weft_key *arg = call->arg;

	return capable(CAP_NET_ADMIN) ? weft_rdma_set_key(arg->key) : -EPERM;
}

/*
 * @last is the final field of the first release's @type.  A structure may grow
 * beyond it, and the caller's size is in the ioctl's number.
 */
#define IOCTL_OP(name, fn, ctx, type, last)             \
	[_IOC_NR(WEFT_IOC_##name)] = { WEFT_IOC_##name, \
				       offsetofend(type, last), ctx, fn }
#define IOCTL_OP_FIXED(name, fn, ctx)                   \
	[_IOC_NR(WEFT_IOC_##name)] = { WEFT_IOC_##name, \
				       _IOC_SIZE(WEFT_IOC_##name), ctx, fn }

static const struct ioctl_op {
	unsigned int cmd;
	unsigned int min_size;
	bool needs_ctx;
	int (*run)(const struct ioctl_call *call);
} ioctl_ops[] = {
	IOCTL_OP(SETUP, ioctl_setup, false, struct weft_setup, flags),
	IOCTL_OP(ENDPOINT_OPEN, ioctl_endpoint_open, true,
		 struct weft_endpoint_open, address),
	IOCTL_OP_FIXED(ENDPOINT_CLOSE, ioctl_endpoint_close, true),
	IOCTL_OP(CONNECT, ioctl_connect, true, struct weft_connect, link),
	IOCTL_OP(CHANNEL_INFO, ioctl_channel_info, true,
		 struct weft_channel_info, peer),
	IOCTL_OP(COUNTERS, ioctl_counters, false, struct weft_counters, value),
	IOCTL_OP(NODE_INFO, ioctl_node_info, false, struct weft_node_info,
		 contexts),
	IOCTL_OP(RAIL_INFO, ioctl_rail_info, false, struct weft_rail_info,
		 failovers),
	IOCTL_OP(UNUSABLE_INFO, ioctl_unusable_info, false,
		 struct weft_unusable_info, reason),
	IOCTL_OP(SET_KEY, ioctl_set_key, false, struct weft_key, key),
	IOCTL_OP(CONTEXT_INFO, ioctl_context_info, false,
		 struct weft_context_info, counters),
	IOCTL_OP(LANE_OPEN, ioctl_lane_open, true, struct weft_lane_open, ip),
	IOCTL_OP(LANE_CLOSE, ioctl_lane_close, true, struct weft_lane_close,
		 flags),
	IOCTL_OP_FIXED(WORK, ioctl_work, true),
	IOCTL_OP_FIXED(SHUTDOWN, ioctl_shutdown, true),
	IOCTL_OP(PATH_PROBE, ioctl_path_probe, false, struct weft_path_probe,
		 ips),
	IOCTL_OP(REGISTER, ioctl_register, true, struct weft_register, key),
	IOCTL_OP_FIXED(DEREGISTER, ioctl_deregister, true),
	IOCTL_OP(REGION_INFO, ioctl_region_info, true, struct weft_region_info,
		 counts),
	IOCTL_OP(IMPORT, ioctl_import, true, struct weft_import_dmabuf, addr),
	IOCTL_OP_FIXED(RELEASE, ioctl_release, true),
	IOCTL_OP(STORE, ioctl_store, true, struct weft_import_store, len),
	IOCTL_OP(PIN, ioctl_pin, true, struct weft_buffer, reserved),
	IOCTL_OP(SHMEM_CREATE, ioctl_shmem_create, true,
		 struct weft_shmem_create, key),
	IOCTL_OP(SHMEM_OPEN, ioctl_shmem_open, true, struct weft_shmem_open,
		 size),
	IOCTL_OP_FIXED(SHMEM_WITHDRAW, ioctl_shmem_withdraw, true),
	IOCTL_OP(LISTEN, ioctl_listen, true, struct weft_listen, name),
	IOCTL_OP(LOOKUP, ioctl_lookup, false, struct weft_lookup, address),
};

static int ioctl_busy_poll(struct weft_ctx *ctx, bool end)
{
	weft_count(ctx, WEFT_C_RDMA_BUSY_POLLS, 1);
	weft_worker_begin_poll(ctx);
	weft_transports[WEFT_LINK_RDMA]->busy_poll(ctx, end);
	weft_worker_end_poll(ctx);
	return 0;
}

static int ioctl_enter(struct weft_ctx *ctx, unsigned long flags)
{
	int err;

	if (flags == WEFT_ENTER_POLL || flags == WEFT_ENTER_END_POLL)
		return ioctl_busy_poll(ctx, flags == WEFT_ENTER_END_POLL);
	if (flags & ~(unsigned long)WEFT_ENTER_HELP)
		return -EINVAL;
	weft_count(ctx, WEFT_C_DOORBELLS, 1);
	weft_mem_update_limit(ctx->mem);
	err = ctx->sqpoll.enabled ? weft_sqpoll_take_error(ctx) : 0;
	err = err ?: weft_submit(ctx, true);
	if (ctx->sqpoll.enabled && !err)
		weft_sqpoll_wake(ctx);
	if (READ_ONCE(ctx->shared->overflow))
		weft_inbox_flush(ctx);
	if (flags & WEFT_ENTER_HELP)
		weft_worker_help(ctx);
	return err;
}

/* Fields that the caller lacks read as zero, and unknown ones must be zero. */
static int ioctl_dispatch(const struct ioctl_op *op, struct ioctl_call *call,
			  void __user *uarg, size_t usize)
{
	size_t size = _IOC_SIZE(op->cmd), common = min(size, usize);
	int err = 0;

	if (usize < op->min_size)
		return -EINVAL;
	call->arg = kzalloc(size, GFP_KERNEL);
	if (!call->arg)
		return -ENOMEM;
	if (op->cmd & IOC_IN)
		err = copy_struct_from_user(call->arg, size, uarg, usize);
	err = err ?: op->run(call);
	if (!err && op->cmd & IOC_OUT &&
	    (copy_to_user(uarg, call->arg, common) ||
	     clear_user(uarg + common, usize - common)))
		err = -EFAULT;
	kfree_sensitive(call->arg);
	return err;
}

long weft_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct ioctl_call call = { .file = file, .ctx = weft_ctx_of(file) };
	unsigned int nr = _IOC_NR(cmd);
	const struct ioctl_op *op;

	if (cmd == WEFT_IOC_ENTER)
		return IS_ERR(call.ctx) ? PTR_ERR(call.ctx) :
					  ioctl_enter(call.ctx, arg);

	if (nr >= ARRAY_SIZE(ioctl_ops))
		return -ENOTTY;
	op = &ioctl_ops[array_index_nospec(nr, ARRAY_SIZE(ioctl_ops))];
	if (!op->run || (op->cmd ^ cmd) & ~IOCSIZE_MASK)
		return -ENOTTY;
	if (call.ctx == ERR_PTR(-EBADFD) && !op->needs_ctx)
		call.ctx = NULL;
	if (IS_ERR(call.ctx))
		return PTR_ERR(call.ctx);
	return ioctl_dispatch(op, &call, (void __user *)arg, _IOC_SIZE(cmd));
}
