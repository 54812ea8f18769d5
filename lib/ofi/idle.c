// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sharing the processor while the program polls an empty CQ.  MPI libraries
 * wait by polling, and would spin out their time slice while what they wait for
 * cannot run: a peer, or the kernel threads of a software RDMA device.
 */
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include "ofi.h"

/* Empty polls between yields, by whether another thread ran at the last one. */
#define YIELD_AFTER_ALONE 512
#define YIELD_AFTER_CONTENDED 2

#define SLEEP_MS 1
#define SLEEP_NS ((int64_t)SLEEP_MS * NS_PER_MS)

static int64_t timeval_to_ns(struct timeval time)
{
	return time.tv_sec * 1000LL * NS_PER_MS + time.tv_usec * 1000LL;
}

/*
 * Since the last yield, has the thread done little but poll, and been off the
 * processor for long?  One that computes between polls, or that is only
 * interrupted, has not.
 */
static bool polling_starves_others(struct wfi_domain *domain,
				   const struct rusage *usage)
{
	int64_t used = timeval_to_ns(usage->ru_utime) +
		       timeval_to_ns(usage->ru_stime);
	int64_t ran = used - domain->used, now = wfi_now();
	int64_t lost = now - domain->yielded_at - ran;

	domain->used = used;
	domain->yielded_at = now;
	return domain->idle >= YIELD_AFTER_ALONE && ran < SLEEP_NS &&
	       lost > SLEEP_NS / 2;
}

static bool has_remote_transfer(struct wfi_domain *domain)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < domain->nr_eps && !count; i++)
		if (domain->eps[i] && domain->eps[i]->weft)
			weft_counter(domain->eps[i]->weft, "rdma.busy_channels",
				     &count);
	return count;
}

/*
 * A thread that only yields keeps its fair share, so a software device would
 * run at half speed.  Sleep instead, until weft has something to report.
 */
static bool sleep_for_remote_transfer(struct wfi_domain *domain)
{
	struct pollfd fd = { .fd = weft_fd(domain->queue), .events = POLLIN };

	if (domain->threaded || !has_remote_transfer(domain) ||
	    weft_arm(domain->queue))
		return false;
	poll(&fd, 1, SLEEP_MS);
	return true;
}

/*
 * Unlock, and yield the processor to others.  The count of context switches
 * tells whether another thread ran since: a process that is alone hardly ever
 * makes one.  If there were several, the program yields by itself, and needs no
 * help.
 */
void wfi_yield(struct wfi_domain *domain)
{
	struct rusage usage;
	bool slept;

	getrusage(RUSAGE_THREAD, &usage);
	slept = polling_starves_others(domain, &usage) &&
		sleep_for_remote_transfer(domain);
	domain->yield_after = !slept && usage.ru_nivcsw - domain->switches ==
						      1 ?
				      YIELD_AFTER_CONTENDED :
				      YIELD_AFTER_ALONE;
	domain->switches = usage.ru_nivcsw;
	domain->idle = 0;
	wfi_unlock(domain);
	if (!slept)
		sched_yield();
}
