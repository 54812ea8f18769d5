// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A completion queue's life, and the descriptors that it watches. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "cq.h"

#define SPIN_DEFAULT_US 50

int weft_cq_watch(struct weft_cq *cq, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(cq->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

/* Closing is not enough: a forked child's copy would keep @fd in the set. */
void weft_cq_unwatch(struct weft_cq *cq, int fd)
{
	epoll_ctl(cq->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static int cq_open_descriptors(struct weft_cq *cq)
{
	int err;

	cq->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	cq->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	cq->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (cq->epoll_fd < 0 || cq->event_fd < 0 || cq->timer_fd < 0)
		return -errno;
	err = weft_cq_watch(cq, cq->event_fd);
	return err ?: weft_cq_watch(cq, cq->timer_fd);
}

int weft_cq_create(const struct weft_attr *attr, struct weft_cq **cqp)
{
	struct weft_cq *cq = mmap(NULL, sizeof(*cq), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int err;

	if (cq == MAP_FAILED)
		return -ENOMEM;
	cq->thread_safe = attr->flags & WEFT_THREAD_SAFE;
	cq->mode = cq->thread_safe ? WEFT_CQ_LOCKED : WEFT_CQ_PLAIN;
	cq->spin_ns = attr->flags & WEFT_BUSY_POLL ?
			      INT64_MAX :
			      (attr->spin_us ?: SPIN_DEFAULT_US) * 1000LL;
	list_init(&cq->done);
	list_init(&cq->contexts);
	pthread_mutex_init(&cq->lock, NULL);
	err = cq_open_descriptors(cq);
	if (!err && madvise(cq, sizeof(*cq), MADV_WIPEONFORK))
		err = -errno;
	if (err)
		weft_cq_destroy(cq);
	else
		*cqp = cq;
	return err;
}

void weft_cq_destroy(struct weft_cq *cq)
{
	close(cq->epoll_fd);
	close(cq->event_fd);
	close(cq->timer_fd);
	weft_op_pool_free(&cq->ops);
	weft_bounce_pool_free(&cq->bounces);
	pthread_mutex_destroy(&cq->lock);
	munmap(cq, sizeof(*cq));
}
