/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a context's lanes share on one RDMA device, and the memory they pin. */
#ifndef WEFT_LINK_VERBS_DEV_H
#define WEFT_LINK_VERBS_DEV_H

#include <infiniband/verbs.h>

#include "verbs.h"

#define WEFT_VERBS_CQ_SIZE 2047
#define WEFT_VERBS_CHUNK_BUFS 16

struct weft_verbs_chunk;

/**
 * struct weft_verbs_dev - rdma-core's objects, each NULL until it is made
 * @node: in the context's list
 * @context: rdma_cm's, which keeps it open
 * @pd: for all that follows
 * @comp_channel: for completion events
 * @cq: for all queue pairs, in both directions
 * @srq: NULL if each queue pair has a receive queue of its own
 * @pool: the context's, registered
 * @chunks: the buffers of @srq
 * @nr_chunks: how many
 * @nr_qps: queue pairs that use it
 * @booked: entries of @cq that work requests could fill, if all were flushed
 * @epoll_fd: that watches @comp_channel
 * @armed: @cq will signal @comp_channel
 */
struct weft_verbs_dev {
	struct list node;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *comp_channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_mr *pool;
	struct weft_verbs_chunk *chunks;
	uint32_t nr_chunks;
	uint32_t nr_qps;
	uint32_t booked;
	int epoll_fd;
	bool armed;
};

int weft_verbs_watch_fd(int epoll_fd, int fd);
bool weft_verbs_may_pin(const struct weft_verbs_dev *dev);
struct weft_verbs_dev *weft_verbs_dev_create(struct ibv_context *context,
					     void *pool, int epoll_fd);
void weft_verbs_dev_destroy(struct weft_verbs_dev *dev);
bool weft_verbs_dev_add_qp(struct weft_verbs_dev *dev);
void weft_verbs_dev_remove_qp(struct weft_verbs_dev *dev);
struct weft_verbs_chunk *weft_verbs_chunk_create(struct weft_verbs_dev *dev,
						 struct ibv_qp *qp);
void weft_verbs_chunk_destroy(struct weft_verbs_dev *dev,
			      struct weft_verbs_chunk *chunk);
int weft_verbs_post_buf(struct weft_verbs_dev *dev, struct ibv_qp *qp,
			struct weft_verbs_buf *buf);

#endif /* WEFT_LINK_VERBS_DEV_H */
