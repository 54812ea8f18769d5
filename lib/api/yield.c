// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sharing the processor while the program polls an empty queue.  MPI libraries
 * wait by polling, and would spin out their time slice while what they wait for
 * cannot run: a peer, or the kernel threads of a software RDMA device.
 */
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include "../core/rx.h"

/* Empty polls between yields, if another thread ran at the last one. */
#define YIELD_CONTENDED 2

#define LONG_YIELD_NS NSEC_PER_MSEC
#define SLEEP_MS 1
#define SLEEP_NS ((int64_t)(SLEEP_MS * NSEC_PER_MSEC))

/**
 * struct yield_history - a thread at its last yield
 * @switches: its involuntary context switches
 * @used: its processor time, in nanoseconds
 * @at: the time
 * @keep_until: it does not yield again before this time
 * @contended: another thread had run
 */
struct yield_history {
	long switches;
	int64_t used;
	int64_t at;
	uint64_t keep_until;
	bool contended;
};

static __thread struct yield_history last_yield;

static int64_t timeval_to_ns(struct timeval time)
{
	return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

/*
 * Since the last yield, has the thread done little but poll, and been off the
 * processor for long?  One that computes between polls, or that is only
 * interrupted, has not.
 */
static bool polling_starves_others(const struct rusage *usage)
{
	int64_t used = timeval_to_ns(usage->ru_utime) +
		       timeval_to_ns(usage->ru_stime);
	int64_t ran = used - last_yield.used, now = (int64_t)now_ns();
	int64_t lost = now - last_yield.at - ran;

	last_yield.used = used;
	last_yield.at = now;
	return !last_yield.contended && ran < SLEEP_NS && lost > SLEEP_NS / 2;
}

static bool has_remote_transfer(struct weft_cq *cq)
{
	uint64_t count = 0;

	list_for_each(node, &cq->contexts) {
		struct list *eps = &weft_rx_of(node)->eps;

		if (!count && !list_empty(eps))
			weft_counter(container_of(eps->next, struct weft_ep,
						  node),
				     "rdma.busy_channels", &count);
	}
	return count;
}

/*
 * A thread that only yields keeps its fair share, so a software device would
 * run at half speed.  Sleep instead, until weft has something to report.
 */
static bool sleep_for_remote_transfer(struct weft_ep *ep)
{
	struct pollfd fd = { .fd = weft_fd(ep), .events = POLLIN };

	if (fd.fd < 0 || ep->cq->thread_safe || !has_remote_transfer(ep->cq) ||
	    weft_arm(ep))
		return false;
	poll(&fd, 1, SLEEP_MS);
	return true;
}

/*
 * A thread that computes keeps the processor for a whole time slice.  Yielding
 * to it at every wait would leave this one a message for each slice, so after a
 * long absence stay for a part of that time.  Says whether it was long.
 */
static bool yield_was_long(void)
{
	uint64_t start = now_ns(), end;

	sched_yield();
	end = now_ns();
	if (end - start < LONG_YIELD_NS)
		return false;
	last_yield.keep_until = end +
				min_size((end - start) / 4, LONG_YIELD_NS);
	return true;
}

/*
 * The count of context switches tells whether another thread ran since the last
 * yield: a process that is alone hardly ever makes one.  If there were several,
 * the program yields by itself, and needs no help.
 */
unsigned int weft_yield(struct weft_ep *ep)
{
	struct rusage usage;
	bool slept;

	if (ep)
		weft_cq_note_idle(ep->cq);
	if (now_ns() < last_yield.keep_until)
		return WEFT_YIELD_ALONE;
	getrusage(RUSAGE_THREAD, &usage);
	slept = polling_starves_others(&usage) && ep &&
		sleep_for_remote_transfer(ep);
	last_yield.contended = !slept &&
			       usage.ru_nivcsw - last_yield.switches == 1;
	last_yield.switches = usage.ru_nivcsw;
	if (!slept && yield_was_long())
		last_yield.contended = false;
	return last_yield.contended ? YIELD_CONTENDED : WEFT_YIELD_ALONE;
}
