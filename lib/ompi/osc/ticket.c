// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ticket locks in a target's segment. */
#include <time.h>

#include "control.h"
#include "ticket.h"

#define NS_PER_MS 1000000ULL
/* A waiter sleeps once the lock has not moved for this long. */
#define SLEEP_AFTER_NS NS_PER_MS
/* Each sleep is this part of the time so far, which bounds the delay. */
#define SLEEP_DIVISOR 16
#define SLEEP_MAX_NS NS_PER_MS
#define PROBE_AFTER_NS (1000 * NS_PER_MS)
#define PROBE_EVERY_NS (100 * NS_PER_MS)
/* Looks at a busy accumulate lock before a mapped waiter takes a ticket. */
#define TRIES_BEFORE_TICKET 256

#define REQUESTS offsetof(struct osc_ticket_lock, requests)
#define RELEASES offsetof(struct osc_ticket_lock, releases)

/**
 * struct ticket_waiter - one wait for a lock
 * @moved: when the lock last moved, or 0
 * @probe_at: how long after that to probe the next rank
 * @probed: the last rank probed
 * @polls: for weft_ompi_wait_step()
 */
struct ticket_waiter {
	uint64_t moved;
	uint64_t probe_at;
	int probed;
	unsigned int polls;
};

static uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

/*
 * A lock does not say who holds it, and a dead rank never releases it.  So a
 * waiter for a lock that stands still asks after each rank in turn.
 */
static int ticket_pause(struct osc_window *window, struct ticket_waiter *waiter)
{
	uint64_t now = monotonic_ns(), still;
	struct timespec nap = {};

	if (!waiter->moved) {
		waiter->moved = now;
		waiter->probe_at = PROBE_AFTER_NS;
	}
	still = now - waiter->moved;
	weft_ompi_wait_step(&waiter->polls);
	if (still < SLEEP_AFTER_NS)
		return MPI_SUCCESS;
	/* Messages of this rank's that others wait for must not go slowly. */
	if (!weft_ompi_progress()) {
		nap.tv_nsec = (long)osc_min(still / SLEEP_DIVISOR,
					    SLEEP_MAX_NS);
		nanosleep(&nap, NULL);
	}
	if (still < waiter->probe_at)
		return MPI_SUCCESS;
	waiter->probe_at = still + PROBE_EVERY_NS;
	waiter->probed = (waiter->probed + 1) % ompi_comm_size(window->comm);
	return osc_rank_probe(window, waiter->probed);
}

static uint64_t ticket_step(enum osc_lock_mode mode)
{
	return mode == OSC_LOCK_READ ? OSC_TICKET_READER : OSC_TICKET_WRITER;
}

/* The counts wrap, and the low one then carries into the high one. */
static bool ticket_is_due(uint64_t ticket, uint64_t releases,
			  enum osc_lock_mode mode)
{
	int32_t writers = (int32_t)(releases - ticket);
	int32_t readers = (int32_t)((releases >> 32) - (ticket >> 32));

	return (mode == OSC_LOCK_COWRITE || writers >= 0) &&
	       (mode == OSC_LOCK_READ || readers >= 0);
}

/*
 * Where ranks share cores, a queue for a lock that is held only briefly costs a
 * task switch for each turn, and never empties.  So try without a ticket first.
 */
static bool ticket_barge(struct osc_ticket_lock *lock)
{
	unsigned int polls = 0;

	for (int i = 0; i < TRIES_BEFORE_TICKET; i++) {
		if (__atomic_load_n(&lock->requests, __ATOMIC_RELAXED) ==
			    __atomic_load_n(&lock->releases,
					    __ATOMIC_RELAXED) &&
		    osc_ticket_try(lock))
			return true;
		weft_ompi_wait_step(&polls);
	}
	return false;
}

int osc_ticket_acquire(struct osc_target *target, size_t lock,
		       enum osc_lock_mode mode)
{
	struct ticket_waiter waiter = { .probed = target->rank - 1 };
	uint64_t ticket, releases, before;
	struct osc_batch batch;
	int err;

	if (lock == OSC_CONTROL(accumulate_lock) && mode == OSC_LOCK_WRITE &&
	    target->control && ticket_barge(&target->control->accumulate_lock))
		return MPI_SUCCESS;

	osc_batch_init(&batch, target);
	osc_control_add(&batch, lock + REQUESTS, ticket_step(mode), &ticket);
	osc_control_load(&batch, lock + RELEASES, &releases);
	err = osc_batch_wait(&batch);
	while (!err && !ticket_is_due(ticket, releases, mode)) {
		before = releases;
		err = ticket_pause(target->window, &waiter);
		if (err)
			break;
		osc_control_load(&batch, lock + RELEASES, &releases);
		err = osc_batch_wait(&batch);
		if (releases != before)
			waiter.moved = 0;
	}
	return err;
}

/* Waits even for the release, which might else stay in this rank's library. */
int osc_ticket_release_after(struct osc_batch *batch, size_t lock,
			     enum osc_lock_mode mode)
{
	/* The CPU's release would overtake the atomics that weft has. */
	int err = batch->target->control ? osc_batch_wait(batch) : MPI_SUCCESS;
	int released;

	osc_control_add(batch, lock + RELEASES, ticket_step(mode), NULL);
	released = osc_batch_wait(batch);
	return err ?: released;
}

int osc_ticket_release(struct osc_target *target, size_t lock,
		       enum osc_lock_mode mode)
{
	struct osc_batch batch;

	osc_batch_init(&batch, target);
	return osc_ticket_release_after(&batch, lock, mode);
}
