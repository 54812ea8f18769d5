// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The model's side of lib/dev/sys.h.  A descriptor is an eventfd. */
#include <linux/membarrier.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"
#include "lib/dev/sys.h"

static LIST_HEAD(, ctx) contexts;
static __thread unsigned int this_host;
static unsigned long barriers;

void model_set_node(unsigned int node)
{
	this_host = node;
}

static struct ctx *lock_ctx(int fd)
{
	struct ctx *ctx;

	model_lock();
	LIST_FOREACH(ctx, &contexts, node)
		if (ctx->fd == fd)
			break;
	assert(ctx);
	return ctx;
}

static void ctx_release(void *obj)
{
	struct ctx *ctx = obj;

	obj_put(ctx->shared);
	free(ctx->chans);
}

int weft_sys_open(void)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct ctx *ctx;

	if (fd < 0)
		return -errno;
	model_lock();
	ctx = obj_new(sizeof(*ctx), ctx_release);
	ctx->fd = fd;
	ctx->host = this_host;
	ctx->shared = obj_new(sizeof(*ctx->shared), NULL);
	ctx->shared->match_table.match_lock = WEFT_MATCH_LOCK_LIBRARY;
	ctx->matcher.match_table = &ctx->shared->match_table;
	STAILQ_INIT(&ctx->events);
	STAILQ_INIT(&ctx->records);
	LIST_INSERT_HEAD(&contexts, ctx, node);
	model_unlock();
	return fd;
}

void weft_sys_close(int fd)
{
	struct ctx *ctx = lock_ctx(fd);

	ctx->dead = true;
	ctx_kill(ctx);
	report_flush(ctx);
	for (u32 i = 0; i < ctx->nr_chans; i++)
		if (ctx->chans[i])
			chan_free(ctx->chans[i]);
	LIST_REMOVE(ctx, node);
	obj_put(ctx);
	close(fd);
	model_unlock();
}

static int channel_info(struct ctx *ctx, struct weft_channel_info *info)
{
	struct chan *chan = chan_at(ctx, info->channel);

	if (!chan)
		return -ENOENT;
	info->link = chan->link;
	info->endpoint = chan->ep_id;
	info->peer = chan->peer_id;
	return 0;
}

static int do_ioctl(struct ctx *ctx, unsigned long cmd, void *arg)
{
	switch (cmd) {
	case WEFT_IOC_SETUP:
		assert(((struct weft_setup *)arg)->abi == WEFT_ABI_VERSION);
		return 0;
	/* The model copies in its callers, and has no work for a worker. */
	case WEFT_IOC_WORK:
	case WEFT_IOC_SHUTDOWN:
		return 0;
	case WEFT_IOC_ENDPOINT_OPEN:
		ep_open(ctx, arg);
		return 0;
	case WEFT_IOC_ENDPOINT_CLOSE:
		return ep_close(ctx, *(u64 *)arg);
	case WEFT_IOC_CONNECT:
		return chan_connect(ctx, arg);
	case WEFT_IOC_CHANNEL_INFO:
		return channel_info(ctx, arg);
	case WEFT_IOC_COUNTERS:
		memcpy(ctx->counters.value, ctx->shared->counters,
		       sizeof(ctx->shared->counters));
		*(struct weft_counters *)arg = ctx->counters;
		return 0;
	}
	return -ENOTTY;
}

int weft_sys_ioctl(int fd, unsigned long cmd, void *arg)
{
	struct ctx *ctx = lock_ctx(fd);
	int ret = do_ioctl(ctx, cmd, arg);

	model_unlock();
	return ret;
}

int weft_sys_enter(int fd, unsigned int flags)
{
	struct ctx *ctx = lock_ctx(fd);
	int ret = submit(ctx);

	ctx->counters.value[WEFT_C_DOORBELLS]++;
	model_unlock();
	return ret;
}

int weft_sys_map(int fd, uint64_t offset, size_t size, void **addr)
{
	struct ctx *ctx = lock_ctx(fd);
	u64 index = offset >> WEFT_MAP_SHIFT;
	int ret = 0;

	if (offset == WEFT_MAP_SHARED)
		*addr = obj_get(ctx->shared);
	else
		ret = chan_map(chan_at(ctx, index / 2 - 1), index % 2, addr);
	model_unlock();
	return ret;
}

void weft_sys_unmap(void *addr, size_t size)
{
	model_lock();
	obj_put(addr);
	model_unlock();
}

/*
 * The module works out whether a file is readable when it is asked.  An
 * eventfd has to be told, so these stand in for the C library's calls.
 */
static void update_descriptors(void)
{
	struct ctx *ctx;

	model_lock();
	LIST_FOREACH(ctx, &contexts, node)
		report_readable(ctx);
	model_unlock();
}

int epoll_wait(int fd, struct epoll_event *events, int max, int timeout)
{
	update_descriptors();
	return epoll_pwait(fd, events, max, timeout, NULL);
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	struct timespec limit = { timeout / 1000, timeout % 1000 * 1000000 };

	update_descriptors();
	return ppoll(fds, count, timeout < 0 ? NULL : &limit, NULL);
}

int weft_sys_membarrier(int cmd)
{
	if (cmd == MEMBARRIER_CMD_GLOBAL_EXPEDITED)
		__atomic_fetch_add(&barriers, 1, __ATOMIC_RELAXED);
	return syscall(SYS_membarrier, cmd, 0, 0) ? -errno : 0;
}

unsigned long model_barriers(void)
{
	return __atomic_load_n(&barriers, __ATOMIC_RELAXED);
}
