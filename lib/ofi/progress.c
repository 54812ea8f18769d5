// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Taking completions from weft, and handing each to its queue and counter. */
#include <weft/rma.h>

#include "ofi.h"

#define RECHECK_MS 5

/* MPI libraries reduce these to "internal error", so log the reason. */
static void log_failure(int err)
{
	static atomic_int last;

	if (err == -EMSGSIZE || err == -ECANCELED || err == -ENOMSG ||
	    atomic_exchange(&last, err) == err)
		return;
	wfi_warn(EP_DATA, "%s\n", weft_strerror(err));
}

static fi_addr_t completion_source(const struct wfi_port *port,
				   const struct weft_completion *done)
{
	if (!(done->flags & (WEFT_RECV | WEFT_WRITTEN)) ||
	    done->peer >= port->peers->nr_peers)
		return FI_ADDR_NOTAVAIL;
	return port->peers->by_peer[done->peer];
}

static void port_write_cq(struct wfi_port *port,
			  const struct weft_completion *done)
{
	struct wfi_cq_event event = {
		.entry = {
			.op_context = done->context,
			.flags = wfi_entry_flags(done),
			.len = done->len,
			.buf = done->buf,
			.data = done->data,
			.tag = done->tag,
		},
		.source = completion_source(port, done),
		.label = port->label,
		.status = done->status,
	};

	event.entry.flags &= ~(uint64_t)WFI_LABEL_NO_COMPLETION;
	if (done->flags & WEFT_RELEASED)
		event.entry.flags = FI_MULTI_RECV;
	if (done->flags & WEFT_WRITTEN) {
		event.entry.op_context = NULL;
		event.entry.flags = FI_RMA | FI_REMOTE_WRITE |
				    FI_REMOTE_CQ_DATA;
	}
	if (done->status == -EMSGSIZE)
		event.overflow = done->msg_len - done->len;
	wfi_cq_push(port->cq, &event);
}

static void deliver_completion(struct wfi_domain *domain,
			       const struct weft_completion *done)
{
	struct wfi_port *port = wfi_port_of(domain, done->label);
	bool released = done->flags & WEFT_RELEASED;

	if (!port)
		return;
	if (done->status)
		log_failure(done->status);
	if (port->cntr && done->status)
		wfi_cntr_count_failure(port->cntr);
	else if (port->cntr && !released)
		port->cntr->value++;
	if (port->cq && (done->status || released ||
			 !(done->label & WFI_LABEL_NO_COMPLETION)))
		port_write_cq(port, done);
}

/* A peer's write with data has no label, and is not counted. */
static void deliver_remote_write(struct wfi_domain *domain,
				 const struct weft_completion *done)
{
	for (unsigned int i = 0; i < domain->nr_eps; i++) {
		struct wfi_ep *ep = domain->eps[i];

		if (ep && ep->weft == done->context && ep->port[WFI_RECV].cq)
			port_write_cq(&ep->port[WFI_RECV], done);
	}
}

void wfi_deliver(struct wfi_domain *domain, const struct weft_completion *done,
		 int count)
{
	for (int i = 0; i < count; i++) {
		if (done[i].flags & WEFT_WRITTEN)
			deliver_remote_write(domain, &done[i]);
		else if (!done[i].label && (done[i].flags & WEFT_COLLECTIVE))
			wfi_join_complete(&done[i]);
		else
			deliver_completion(domain, &done[i]);
	}
	wfi_wake_all(domain);
}

int wfi_progress(struct wfi_domain *domain)
{
	struct weft_completion done[WFI_BATCH];
	int count = weft_poll(domain->queue, done, WFI_BATCH);

	if (count < 0) {
		log_failure(count);
		domain->broken = count;
		wfi_wake_all(domain);
	} else if (count) {
		domain->idle = 0;
		wfi_deliver(domain, done, count);
	}
	return count;
}

void wfi_drain(struct wfi_domain *domain)
{
	while (wfi_progress(domain) == WFI_BATCH)
		;
}

/*
 * FI_PROGRESS_AUTO, called by weft's progress thread. The kernel moves large
 * messages by itself, but sends that found no room, small receives and
 * multi-receive buffers wait for a library call. While the program makes such
 * calls, this stays unarmed, so that senders do not pay for waking the thread.
 */
int wfi_auto_progress(void *arg, int *fd)
{
	struct wfi_domain *domain = arg;
	int ms = -1;

	pthread_mutex_lock(&domain->lock);
	if (!domain->closing && !domain->broken) {
		ms = domain->program_called ? RECHECK_MS : 0;
		domain->program_called = false;
		wfi_drain(domain);
		if (!ms && wfi_wait_arm(&domain->auto_wait, domain)) {
			*fd = domain->auto_wait.fd;
			ms = -1;
		} else if (!SLIST_EMPTY(&domain->armed) &&
			   weft_arm(domain->queue)) {
			/* Polling disarmed weft_fd(), on which others sleep. */
			wfi_wake_all(domain);
		}
	}
	pthread_mutex_unlock(&domain->lock);
	return ms;
}

/* The libfabric error for an operation that weft did not accept. */
int wfi_post_error(int err)
{
	if (err == -EAGAIN)
		return -FI_EAGAIN;
	log_failure(err);
	return err;
}

/* Unlock and yield.  Only a domain without threads may use its queue then. */
void wfi_yield(struct wfi_domain *domain)
{
	struct weft_ep *queue = domain->threaded ? NULL : domain->queue;

	domain->idle = 0;
	wfi_unlock(domain);
	domain->yield_after = weft_yield(queue);
}
