// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The model's side of lib/dev/sys.h. */
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"
#include "lib/dev/sys.h"
#include "service.h"
#include "rail.h"

static unsigned long barriers;

static struct ctx *lock_ctx(int fd)
{
	struct ctx *ctx;

	model_lock();
	ctx = descriptor_ctx(fd);
	assert(ctx);
	return ctx;
}

int weft_sys_open(void)
{
	struct descriptor desc;
	int err = descriptor_open(&desc);
	struct ctx *ctx;

	if (err)
		return err;
	model_lock();
	ctx = ctx_new();
	ctx->descriptor = desc;
	descriptor_install(desc.fd, ctx);
	model_unlock();
	return desc.fd;
}

void weft_sys_close(int fd)
{
	ctx_close(lock_ctx(fd));
	descriptor_install(fd, NULL);
	model_unlock();
	close(fd);
}

static int endpoint_close(struct ctx *ctx, u64 id)
{
	int err = ep_close(ctx, id);

	if (!ctx->nr_eps)
		region_remove_all(ctx, true);
	return err;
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
	case WEFT_IOC_WORK:
		worker_run(ctx);
		return 0;
	case WEFT_IOC_SHUTDOWN:
		worker_stop(ctx);
		return 0;
	case WEFT_IOC_REGISTER:
		return region_add(ctx, arg);
	case WEFT_IOC_DEREGISTER:
		return region_remove(ctx, *(u64 *)arg);
	case WEFT_IOC_REGION_INFO:
		return region_info(ctx, arg);
	case WEFT_IOC_SHMEM_CREATE:
		return shmem_create(ctx, arg);
	case WEFT_IOC_SHMEM_OPEN:
		return shmem_open(ctx, arg);
	case WEFT_IOC_SHMEM_WITHDRAW:
		return shmem_withdraw(ctx, *(u64 *)arg);
	/* The model pins nothing. */
	case WEFT_IOC_PIN:
		return 0;
	case WEFT_IOC_ENDPOINT_OPEN:
		ep_open(ctx, arg);
		return 0;
	case WEFT_IOC_ENDPOINT_CLOSE:
		return endpoint_close(ctx, *(u64 *)arg);
	case WEFT_IOC_LISTEN:
		return service_listen(ctx, arg);
	case WEFT_IOC_LOOKUP:
		return service_lookup(ctx, arg);
	case WEFT_IOC_CONNECT:
		return chan_connect(ctx, arg);
	case WEFT_IOC_CHANNEL_INFO:
		return channel_info(ctx, arg);
	case WEFT_IOC_LANE_OPEN:
		return lane_open(
			chan_at(ctx, ((struct weft_lane_open *)arg)->channel));
	case WEFT_IOC_LANE_CLOSE:
		return lane_close(
			chan_at(ctx, ((struct weft_lane_close *)arg)->channel),
			((struct weft_lane_close *)arg)->flags);
	case WEFT_IOC_NODE_INFO:
		((struct weft_node_info *)arg)->flags = WEFT_NODE_HAS_KEY;
		return 0;
	case WEFT_IOC_RAIL_INFO:
		return rail_info(arg);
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
	if (flags & WEFT_ENTER_HELP)
		worker_help(ctx);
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
	else if (offset == WEFT_MAP_LANE_POOL)
		*addr = obj_get(lane_pool(ctx));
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
