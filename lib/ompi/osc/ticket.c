// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ticket locks in a target's segment. */
#include <time.h>

#include "control.h"
#include "describe.h"
#include "ticket.h"

#define NS_PER_MS 1000000ULL
/* A waiter sleeps once the lock has not moved for this long. */
#define SLEEP_AFTER_NS NS_PER_MS
/* Each sleep is this part of the time so far, which bounds the delay. */
#define SLEEP_DIVISOR 16
#define SLEEP_MAX_NS NS_PER_MS
#define PROBE_AFTER_NS (1000 * NS_PER_MS)
#define PROBE_EVERY_NS (100 * NS_PER_MS)
#define BARGE_TRIES 256
/* A waiter passes the queue once the lock has stood still for at least this. */
#define PATIENCE_MIN_NS (20 * NS_PER_MS)
/* Or after this many times as long, if only others of its kind have moved. */
#define OVERTAKEN_FACTOR 50
#define NEVER_PASS UINT64_MAX

#define REQUESTS offsetof(struct osc_ticket_lock, requests)
#define RELEASES offsetof(struct osc_ticket_lock, releases)
#define HOLDS offsetof(struct osc_ticket_lock, holds)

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

/* The bits that count the holders with which @mode cannot share a lock. */
static uint64_t ticket_rivals(enum osc_lock_mode mode)
{
	uint64_t writers = OSC_TICKET_READER - 1;

	if (mode == OSC_LOCK_READ)
		return writers;
	return mode == OSC_LOCK_COWRITE ? ~writers : UINT64_MAX;
}

/*
 * Wait until @ticket is due, or the lock has stood still for @patience_ns.  A
 * slow waiter may never see that while quicker ones pass it, so it also stops
 * when no rival has released the lock for much longer.
 */
static noinline int ticket_await(struct osc_target *target, size_t lock,
				 enum osc_lock_mode mode, uint64_t ticket,
				 uint64_t *releases, uint64_t patience_ns)
{
	struct ticket_waiter waiter = { .probed = target->rank - 1 };
	uint64_t before, now, rival_left = monotonic_ns();
	struct osc_batch batch;
	struct weft_note note;
	int err;

	osc_describe_lock_wait(&note, target, lock);
	osc_batch_init(&batch, target);
	do {
		before = *releases;
		err = ticket_pause(target->window, &waiter);
		if (err)
			break;
		osc_control_load(&batch, lock + RELEASES, releases);
		err = osc_batch_wait(&batch);
		now = monotonic_ns();
		if ((*releases ^ before) & ticket_rivals(mode))
			rival_left = now;
		if (*releases != before)
			waiter.moved = 0;
		else if (now - waiter.moved > patience_ns)
			break;
	} while (!err && !ticket_is_due(ticket, *releases, mode) &&
		 (now - rival_left) / OVERTAKEN_FACTOR <= patience_ns);
	weft_ompi_note_remove(&note);
	return err;
}

/* Wait until the lock's count of holders has no bit of @mask. */
static int ticket_await_clear(struct osc_target *target, size_t lock,
			      uint64_t mask)
{
	struct ticket_waiter waiter = { .probed = target->rank - 1 };
	struct osc_batch batch;
	struct weft_note note;
	uint64_t word;
	int err;

	osc_describe_lock_wait(&note, target, lock);
	osc_batch_init(&batch, target);
	do {
		err = ticket_pause(target->window, &waiter);
		if (err)
			break;
		osc_control_load(&batch, lock + HOLDS, &word);
		err = osc_batch_wait(&batch);
	} while (!err && word & mask);
	weft_ompi_note_remove(&note);
	return err;
}

static noinline int ticket_take_unmapped(struct osc_target *target, size_t lock,
					 enum osc_lock_mode mode,
					 uint64_t *ticket, uint64_t *releases)
{
	struct osc_batch batch;

	osc_batch_init(&batch, target);
	osc_control_add(&batch, lock + REQUESTS, ticket_step(mode), ticket);
	osc_control_load(&batch, lock + RELEASES, releases);
	return osc_batch_wait(&batch);
}

static struct osc_ticket_lock *ticket_lock_at(struct osc_target *target,
					      size_t lock)
{
	return (struct osc_ticket_lock *)((char *)target->control + lock);
}

int osc_ticket_acquire(struct osc_target *target, size_t lock,
		       enum osc_lock_mode mode)
{
	uint64_t ticket, releases;
	int err = MPI_SUCCESS;

	if (target->control) {
		struct osc_ticket_lock *mapped = ticket_lock_at(target, lock);

		ticket = __atomic_fetch_add(&mapped->requests,
					    ticket_step(mode),
					    __ATOMIC_SEQ_CST);
		releases = __atomic_load_n(&mapped->releases, __ATOMIC_ACQUIRE);
	} else {
		err = ticket_take_unmapped(target, lock, mode, &ticket,
					   &releases);
	}
	if (err || ticket_is_due(ticket, releases, mode))
		return err;
	return ticket_await(target, lock, mode, ticket, &releases, NEVER_PASS);
}

/* Of two rivals that try at once, one wins, and the other steps back. */
int osc_claim_try(struct osc_claim *claim)
{
	uint64_t step = ticket_step(claim->mode), holds;
	struct osc_batch batch;
	int err;

	osc_batch_init(&batch, claim->target);
	if (!claim->has_ticket) {
		osc_control_add(&batch, claim->lock + REQUESTS, step,
				&claim->ticket);
		osc_control_load(&batch, claim->lock + RELEASES,
				 &claim->releases);
	}
	osc_control_add(&batch, claim->lock + HOLDS, step, &holds);
	err = osc_batch_wait(&batch);
	if (err)
		return err;
	claim->has_ticket = true;
	claim->is_due |= ticket_is_due(claim->ticket, claim->releases,
				       claim->mode);
	claim->is_held = claim->is_due && !(holds & ticket_rivals(claim->mode));
	if (likely(claim->is_held))
		return MPI_SUCCESS;
	osc_control_add(&batch, claim->lock + HOLDS, -step, NULL);
	return osc_batch_wait(&batch);
}

static uint64_t target_patience(const struct osc_target *target)
{
	uint64_t ns = __atomic_load_n(&target->patience_ns, __ATOMIC_RELAXED);

	return ns > PATIENCE_MIN_NS ? ns : PATIENCE_MIN_NS;
}

/*
 * Ranks that pass during each other's holds would keep a rival out for ever.
 * So after passing, a rank's patience tends to twice the time that it held.
 */
static noinline void target_adapt_patience(struct osc_target *target)
{
	uint64_t since = __atomic_exchange_n(&target->passed_at, 0,
					     __ATOMIC_RELAXED);
	uint64_t ns = osc_min(monotonic_ns() - since, target_patience(target));

	__atomic_store_n(&target->patience_ns, 2 * ns, __ATOMIC_RELAXED);
}

int osc_claim_wait(struct osc_claim *claim)
{
	uint64_t patience_ns = claim->mode == OSC_LOCK_WRITE ?
				       NEVER_PASS :
				       target_patience(claim->target);

	if (claim->is_due)
		return ticket_await_clear(claim->target, claim->lock,
					  ticket_rivals(claim->mode));
	claim->is_due = true;
	return ticket_await(claim->target, claim->lock, claim->mode,
			    claim->ticket, &claim->releases, patience_ns);
}

int osc_epoch_lock(struct osc_target *target, size_t lock,
		   enum osc_lock_mode mode)
{
	struct osc_claim claim = { target, lock, .mode = mode };
	int err = osc_claim_try(&claim);

	while (!err && !claim.is_held)
		err = osc_claim_wait(&claim) ?: osc_claim_try(&claim);
	if (!err && !ticket_is_due(claim.ticket, claim.releases, mode))
		__atomic_store_n(&target->passed_at, monotonic_ns(),
				 __ATOMIC_RELAXED);
	return err;
}

int osc_epoch_unlock(struct osc_target *target, size_t lock,
		     enum osc_lock_mode mode)
{
	struct osc_batch batch;

	if (unlikely(__atomic_load_n(&target->passed_at, __ATOMIC_RELAXED)))
		target_adapt_patience(target);
	osc_batch_init(&batch, target);
	osc_control_add(&batch, lock + HOLDS, -ticket_step(mode), NULL);
	osc_control_add(&batch, lock + RELEASES, ticket_step(mode), NULL);
	return osc_batch_wait(&batch);
}

bool osc_ticket_barge(struct osc_ticket_lock *lock)
{
	unsigned int polls = 0;

	for (int i = 0; i < BARGE_TRIES; i++) {
		if (__atomic_load_n(&lock->requests, __ATOMIC_RELAXED) ==
			    __atomic_load_n(&lock->releases,
					    __ATOMIC_RELAXED) &&
		    osc_ticket_try(lock))
			return true;
		weft_ompi_wait_step(&polls);
	}
	return false;
}

static noinline int ticket_release_unmapped(struct osc_batch *batch,
					    size_t lock,
					    enum osc_lock_mode mode)
{
	osc_control_add(batch, lock + RELEASES, ticket_step(mode), NULL);
	/* The release must not stay in the library while the rank computes. */
	return osc_batch_wait(batch);
}

int osc_ticket_release(struct osc_target *target, size_t lock,
		       enum osc_lock_mode mode)
{
	struct osc_batch batch;

	if (!target->control) {
		osc_batch_init(&batch, target);
		return ticket_release_unmapped(&batch, lock, mode);
	}
	if (mode == OSC_LOCK_WRITE)
		osc_ticket_leave(ticket_lock_at(target, lock));
	else
		__atomic_add_fetch(&ticket_lock_at(target, lock)->releases,
				   ticket_step(mode), __ATOMIC_RELEASE);
	return MPI_SUCCESS;
}

int osc_ticket_release_after(struct osc_batch *batch, size_t lock,
			     enum osc_lock_mode mode)
{
	int err;

	if (!batch->target->control)
		return ticket_release_unmapped(batch, lock, mode);
	/* The CPU's release would overtake the atomics that weft has. */
	err = osc_batch_wait(batch);
	osc_ticket_release(batch->target, lock, mode);
	return err;
}
