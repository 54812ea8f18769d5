/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Ticket locks in a target's segment, granted in the order of asking and with
 * no help from the target's program.
 *
 * A lock counts requests in one word and releases in another.  The low half of
 * each counts writers, and the high half readers.  The old value of the first
 * word is a ticket: it says how many releases of each kind must come first.
 */
#ifndef WEFT_OMPI_OSC_TICKET_H
#define WEFT_OMPI_OSC_TICKET_H

#include "target.h"

#define OSC_TICKET_WRITER 1ULL
#define OSC_TICKET_READER (1ULL << 32)

enum osc_lock_mode {
	/* Waits for writers. */
	OSC_LOCK_READ,
	/* Waits for readers and writers. */
	OSC_LOCK_WRITE,
	/* A writer that waits only for readers. */
	OSC_LOCK_COWRITE,
};

/* @lock is an OSC_CONTROL() offset.  Fails if a rank dies meanwhile. */
int osc_ticket_acquire(struct osc_target *target, size_t lock,
		       enum osc_lock_mode mode);

/*
 * Follows the atomics in @batch, which must hold no put or get, and waits for
 * them all.
 */
int osc_ticket_release_after(struct osc_batch *batch, size_t lock,
			     enum osc_lock_mode mode);
int osc_ticket_release(struct osc_target *target, size_t lock,
		       enum osc_lock_mode mode);

/**
 * struct osc_claim - asking for a lock that a program holds; the rest is zero
 * @target: the rank
 * @lock: an OSC_CONTROL() offset
 * @mode: how to hold it
 * @ticket: from the first try
 * @releases: the lock's, as last seen
 * @has_ticket: there has been a try
 * @is_due: @ticket is due, or has passed the queue
 * @is_held: a try has succeeded
 *
 * Such a lock's holder may be waiting for a rank that could share the lock, but
 * stands behind one that cannot.  So that rank passes a queue that stands
 * still.  Tickets then only keep the order, and a third word counts holders.
 */
struct osc_claim {
	struct osc_target *target;
	size_t lock;
	enum osc_lock_mode mode;
	uint64_t ticket;
	uint64_t releases;
	bool has_ticket;
	bool is_due;
	bool is_held;
};

int osc_claim_try(struct osc_claim *claim);
/* Wait until another try is worth making. */
int osc_claim_wait(struct osc_claim *claim);

/* For the lock of a program's epoch: try and wait, until it is held. */
int osc_epoch_lock(struct osc_target *target, size_t lock,
		   enum osc_lock_mode mode);
int osc_epoch_unlock(struct osc_target *target, size_t lock,
		     enum osc_lock_mode mode);

/*
 * Try for a while to take a mapped lock as a writer, with no ticket.  Where
 * ranks share cores, a queue for a lock that is held only briefly costs a task
 * switch for each turn, and never empties.
 */
bool osc_ticket_barge(struct osc_ticket_lock *lock);

/* Take a mapped lock as a writer, if nobody holds it or waits for it. */
static inline bool osc_ticket_try(struct osc_ticket_lock *lock)
{
	uint64_t idle = __atomic_load_n(&lock->releases, __ATOMIC_ACQUIRE);

	return __atomic_compare_exchange_n(&lock->requests, &idle,
					   idle + OSC_TICKET_WRITER, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* A writer is alone, so a store releases its mapped lock. */
static inline void osc_ticket_leave(struct osc_ticket_lock *lock)
{
	__atomic_store_n(&lock->releases, lock->releases + OSC_TICKET_WRITER,
			 __ATOMIC_RELEASE);
}

#endif /* WEFT_OMPI_OSC_TICKET_H */
