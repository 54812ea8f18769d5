// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Resolving in the background.  A request's thread only finds the address, and
 * the queue's next poll does the rest.  Nothing can interrupt getaddrinfo(), so
 * a request that is cancelled is left to its thread, which may outlive the
 * receive context.
 */
#include <sys/eventfd.h>

#include "../core/introduction.h"
#include "resolver.h"
#include "sys.h"
#include "thread.h"

/**
 * struct weft_resolver - a receive context's requests
 * @lock: guards all below, and nests inside the queue's
 * @running: requests whose thread has not ended, but for abandoned ones
 * @finished: requests that wait for a poll
 * @nr_requests: abandoned ones too
 * @closed: the receive context has ended
 * @fd: on /dev/weft, for all the requests
 */
struct weft_resolver {
	pthread_mutex_t lock;
	struct list running;
	struct list finished;
	unsigned int nr_requests;
	bool closed;
	int fd;
};

/* @ep and @op are not to be used once the query is abandoned. */
struct resolve_request {
	struct list node;
	struct weft_resolver *resolver;
	struct weft_ep *ep;
	struct weft_op *op;
	struct weft_query query;
};

static struct resolve_request *request_of(struct list *node)
{
	return container_of(node, struct resolve_request, node);
}

static int resolver_create(struct weft_device *dev)
{
	struct weft_resolver *resolver = calloc(1, sizeof(*resolver));
	int fd = resolver ? weft_sys_open() : -ENOMEM;

	if (fd < 0) {
		free(resolver);
		return fd;
	}
	pthread_mutex_init(&resolver->lock, NULL);
	list_init(&resolver->running);
	list_init(&resolver->finished);
	resolver->fd = fd;
	dev->resolver = resolver;
	return 0;
}

/* Frees the resolver if nothing needs it any more. */
static void resolver_unlock(struct weft_resolver *resolver)
{
	bool unused = resolver->closed && !resolver->nr_requests;

	pthread_mutex_unlock(&resolver->lock);
	if (!unused)
		return;
	weft_sys_close(resolver->fd);
	pthread_mutex_destroy(&resolver->lock);
	free(resolver);
}

static void request_free(struct resolve_request *request)
{
	request->resolver->nr_requests--;
	free(request);
}

static void *request_main(void *arg)
{
	struct resolve_request *request = arg;
	struct weft_resolver *resolver = request->resolver;

	weft_query_run(&request->query);
	pthread_mutex_lock(&resolver->lock);
	if (request->query.abandoned) {
		request_free(request);
	} else {
		list_del(&request->node);
		list_append(&resolver->finished, &request->node);
		weft_rx_defer(request->ep->rx, WEFT_RX_RESOLVED);
		eventfd_write(request->ep->cq->event_fd, 1);
	}
	resolver_unlock(resolver);
	return NULL;
}

static int request_start(struct resolve_request *request)
{
	struct weft_resolver *resolver = request->resolver;
	pthread_t thread;
	int err = -ENOSPC;

	request->query.fd = resolver->fd;
	pthread_mutex_lock(&resolver->lock);
	if (resolver->nr_requests < WEFT_RESOLVES_MAX)
		err = weft_thread_start(&thread, "weft-resolve", request_main,
					request);
	if (!err) {
		pthread_detach(thread);
		list_append(&resolver->running, &request->node);
		resolver->nr_requests++;
	}
	pthread_mutex_unlock(&resolver->lock);
	return err;
}

int weft_resolver_start(struct weft_ep *ep, const struct weft_query *query,
			void *context)
{
	struct weft_device *dev = weft_device_of(ep->rx);
	struct resolve_request *request;
	struct weft_op *op;
	int err = dev->resolver ? 0 : resolver_create(dev);

	err = err ?: weft_op_get(&ep->cq->ops, &op);
	if (err)
		return err;
	op->flags = 0;
	op->done = (struct weft_completion){ .context = context,
					     .peer = WEFT_ANY_PEER,
					     .flags = WEFT_RESOLVED };
	request = malloc(sizeof(*request));
	if (request)
		*request = (struct resolve_request){ .resolver = dev->resolver,
						     .ep = ep,
						     .op = op,
						     .query = *query };
	err = request ? request_start(request) : -ENOMEM;
	if (err) {
		free(request);
		weft_op_put(&ep->cq->ops, op);
	}
	return err;
}

void weft_resolver_progress(struct weft_rx *rx)
{
	struct weft_resolver *resolver = weft_device_of(rx)->resolver;

	if (!resolver)
		return;
	pthread_mutex_lock(&resolver->lock);
	while (!list_empty(&resolver->finished)) {
		struct resolve_request *request =
			request_of(list_pop(&resolver->finished));
		const void *addr = &request->query.lookup.address;
		int err = request->query.status;

		if (!err)
			err = weft_introduce(request->ep, addr,
					     &request->op->done.peer);
		weft_op_finish(rx->cq, request->op, err);
		request_free(request);
	}
	pthread_mutex_unlock(&resolver->lock);
}

/* Cancel all of @ep's requests, or with no @ep the first that has @context. */
static bool requests_cancel(struct list *requests, bool running,
			    struct weft_ep *ep, void *context)
{
	list_for_each(node, requests) {
		struct resolve_request *request = request_of(node);

		if (ep ? request->ep != ep :
			 request->op->done.context != context)
			continue;
		list_del(node);
		weft_op_finish(request->ep->cq, request->op, -ECANCELED);
		if (running)
			WRITE_ONCE(request->query.abandoned, true);
		else
			request_free(request);
		if (!ep)
			return true;
	}
	return false;
}

/* Returns ENOENT if no request has that context. */
int weft_resolver_cancel(struct weft_rx *rx, void *context)
{
	struct weft_resolver *resolver = weft_device_of(rx)->resolver;
	bool found;

	if (!resolver)
		return -ENOENT;
	pthread_mutex_lock(&resolver->lock);
	found = requests_cancel(&resolver->finished, false, NULL, context) ||
		requests_cancel(&resolver->running, true, NULL, context);
	pthread_mutex_unlock(&resolver->lock);
	return found ? 0 : -ENOENT;
}

/* @ep is about to close, and the receive context with it if it is the last. */
void weft_resolver_close(struct weft_ep *ep)
{
	struct weft_device *dev = weft_device_of(ep->rx);
	struct weft_resolver *resolver = dev->resolver;

	if (!resolver)
		return;
	pthread_mutex_lock(&resolver->lock);
	requests_cancel(&resolver->finished, false, ep, NULL);
	requests_cancel(&resolver->running, true, ep, NULL);
	if (ep->node.next == ep->node.prev) {
		resolver->closed = true;
		dev->resolver = NULL;
	}
	resolver_unlock(resolver);
}
