// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lanes share a receive queue, which grows with their number but holds far less
 * than all their windows.  A sender that finds it empty is told to try again.
 * iWARP would end the connection instead, so there, as on a device that has no
 * shared queues, each lane has a short queue of its own.
 *
 * The lanes of a process pin at most half of RLIMIT_MEMLOCK, and leave the rest
 * to large transfers.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "verbs_dev.h"

/* A lone lane never finds the queue empty. */
#define CHUNKS_MIN (WEFT_LANE_SLOTS / WEFT_VERBS_CHUNK_BUFS + 1)
#define CHUNKS_MAX 32

/* The device's driver pins its queues too.  These are mlx5's sizes. */
#define QP_BYTES (32 << 10)
#define DEV_BYTES (WEFT_LANE_POOL_SIZE + (144 << 10))
#define CHUNK_BYTES sizeof(struct weft_verbs_chunk)

/* In eighths of the limit.  More buffers must leave room for more lanes. */
#define SHARE_MAX 4
#define SHARE_TO_GROW 3

/**
 * struct weft_verbs_chunk - receive buffers that are registered together
 * @bufs: the buffers
 * @mr: their registration
 * @next: in the device's list
 */
struct weft_verbs_chunk {
	struct weft_verbs_buf bufs[WEFT_VERBS_CHUNK_BUFS];
	struct ibv_mr *mr;
	struct weft_verbs_chunk *next;
} __aligned(4096);

static size_t pinned_bytes;

static void pins_add(ssize_t bytes)
{
	__atomic_add_fetch(&pinned_bytes, bytes, __ATOMIC_RELAXED);
}

static bool pins_fit(size_t bytes, unsigned int eighths)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	       READ_ONCE(pinned_bytes) + bytes <= limit.rlim_cur / 8 * eighths;
}

/* A child inherits no pins, and cannot use its parent's lanes. */
static void pins_forget(void)
{
	pinned_bytes = 0;
}

__attribute__((constructor)) static void pins_init(void)
{
	pthread_atfork(NULL, NULL, pins_forget);
}

/* Is there room for a queue pair on @dev, or if that is NULL on a new one? */
bool weft_verbs_may_pin(const struct weft_verbs_dev *dev)
{
	size_t bytes = QP_BYTES;

	if (!dev)
		bytes += DEV_BYTES + CHUNKS_MIN * CHUNK_BYTES;
	else if (!dev->srq)
		bytes += CHUNK_BYTES;
	return pins_fit(bytes, SHARE_MAX);
}

/* Returns 0 or -1. */
int weft_verbs_watch_fd(int epoll_fd, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fcntl(fd, F_SETFL, O_NONBLOCK) ?:
		       epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* @qp counts only if the device has no shared queue.  Returns 0 or an errno. */
int weft_verbs_post_buf(struct weft_verbs_dev *dev, struct ibv_qp *qp,
			struct weft_verbs_buf *buf)
{
	struct ibv_sge sge = { (uintptr_t)&buf->record,
			       sizeof(buf->record) + sizeof(buf->payload),
			       buf->lkey };
	struct ibv_recv_wr wr = { .wr_id = (uintptr_t)buf,
				  .sg_list = &sge,
				  .num_sge = 1 };
	struct ibv_recv_wr *bad;

	return dev->srq ? ibv_post_srq_recv(dev->srq, &wr, &bad) :
			  ibv_post_recv(qp, &wr, &bad);
}

/* Its queue has been destroyed. */
void weft_verbs_chunk_destroy(struct weft_verbs_dev *dev,
			      struct weft_verbs_chunk *chunk)
{
	ibv_dereg_mr(chunk->mr);
	free(chunk);
	dev->booked -= WEFT_VERBS_CHUNK_BUFS;
	pins_add(-(ssize_t)CHUNK_BYTES);
}

/* Make buffers, and post them as weft_verbs_post_buf() does. */
struct weft_verbs_chunk *weft_verbs_chunk_create(struct weft_verbs_dev *dev,
						 struct ibv_qp *qp)
{
	struct weft_verbs_chunk *chunk;

	if (!pins_fit(CHUNK_BYTES, SHARE_MAX) ||
	    dev->booked + WEFT_VERBS_CHUNK_BUFS > WEFT_VERBS_CQ_SIZE)
		return NULL;
	chunk = aligned_alloc(__alignof__(*chunk), CHUNK_BYTES);
	if (!chunk)
		return NULL;
	chunk->mr = ibv_reg_mr(dev->pd, chunk->bufs, sizeof(chunk->bufs),
			       IBV_ACCESS_LOCAL_WRITE);
	if (!chunk->mr) {
		free(chunk);
		return NULL;
	}
	dev->booked += WEFT_VERBS_CHUNK_BUFS;
	pins_add(CHUNK_BYTES);
	/* A post fails only if the queue has, and then its lanes fail too. */
	for (int i = 0; i < WEFT_VERBS_CHUNK_BUFS; i++) {
		chunk->bufs[i].lkey = chunk->mr->lkey;
		weft_verbs_post_buf(dev, qp, &chunk->bufs[i]);
	}
	return chunk;
}

static bool verbs_dev_grow(struct weft_verbs_dev *dev)
{
	struct weft_verbs_chunk *chunk = weft_verbs_chunk_create(dev, NULL);

	if (!chunk)
		return false;
	chunk->next = dev->chunks;
	dev->chunks = chunk;
	dev->nr_chunks++;
	return true;
}

bool weft_verbs_dev_add_qp(struct weft_verbs_dev *dev)
{
	while (dev->srq && dev->nr_chunks < CHUNKS_MIN)
		if (!verbs_dev_grow(dev))
			return false;
	if (!weft_verbs_may_pin(dev))
		return false;
	pins_add(QP_BYTES);
	if (dev->srq && dev->nr_chunks < CHUNKS_MAX &&
	    dev->nr_chunks < CHUNKS_MIN + dev->nr_qps &&
	    pins_fit(CHUNK_BYTES, SHARE_TO_GROW))
		verbs_dev_grow(dev);
	dev->nr_qps++;
	return true;
}

void weft_verbs_dev_remove_qp(struct weft_verbs_dev *dev)
{
	dev->nr_qps--;
	pins_add(-QP_BYTES);
}

void weft_verbs_dev_destroy(struct weft_verbs_dev *dev)
{
	if (dev->srq)
		ibv_destroy_srq(dev->srq);
	while (dev->chunks) {
		struct weft_verbs_chunk *chunk = dev->chunks;

		dev->chunks = chunk->next;
		weft_verbs_chunk_destroy(dev, chunk);
	}
	if (dev->pool)
		ibv_dereg_mr(dev->pool);
	if (dev->cq)
		ibv_destroy_cq(dev->cq);
	if (dev->comp_channel) {
		epoll_ctl(dev->epoll_fd, EPOLL_CTL_DEL, dev->comp_channel->fd,
			  NULL);
		ibv_destroy_comp_channel(dev->comp_channel);
	}
	if (dev->pd)
		ibv_dealloc_pd(dev->pd);
	pins_add(-(ssize_t)DEV_BYTES);
	free(dev);
}

/* Ranks that are bound to different CPUs get different interrupts. */
static int verbs_choose_vector(const struct ibv_context *context)
{
	int cpu = sched_getcpu();

	return cpu > 0 && context->num_comp_vectors > 0 ?
		       cpu % context->num_comp_vectors :
		       0;
}

static bool verbs_dev_populate(struct weft_verbs_dev *dev, void *pool)
{
	struct ibv_srq_init_attr srq = {
		.attr.max_wr = CHUNKS_MAX * WEFT_VERBS_CHUNK_BUFS,
		.attr.max_sge = 1,
	};
	struct ibv_context *context = dev->context;
	struct ibv_device_attr limits;

	dev->pd = ibv_alloc_pd(context);
	dev->comp_channel = ibv_create_comp_channel(context);
	if (!dev->pd || !dev->comp_channel ||
	    weft_verbs_watch_fd(dev->epoll_fd, dev->comp_channel->fd))
		return false;
	dev->cq = ibv_create_cq(context, WEFT_VERBS_CQ_SIZE, NULL,
				dev->comp_channel,
				verbs_choose_vector(context));
	dev->pool = ibv_reg_mr(dev->pd, pool, WEFT_LANE_POOL_SIZE, 0);
	if (context->device->transport_type != IBV_TRANSPORT_IWARP &&
	    !ibv_query_device(context, &limits) && limits.max_srq)
		dev->srq = ibv_create_srq(dev->pd, &srq);
	return dev->cq && dev->pool;
}

struct weft_verbs_dev *weft_verbs_dev_create(struct ibv_context *context,
					     void *pool, int epoll_fd)
{
	struct weft_verbs_dev *dev;

	dev = weft_verbs_may_pin(NULL) ? calloc(1, sizeof(*dev)) : NULL;
	if (!dev)
		return NULL;
	pins_add(DEV_BYTES);
	dev->context = context;
	dev->epoll_fd = epoll_fd;
	if (verbs_dev_populate(dev, pool))
		return dev;
	weft_verbs_dev_destroy(dev);
	return NULL;
}
