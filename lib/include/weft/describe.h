/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Telling "weft stat --pending" a program's own terms: ranks, communicators,
 * locks, and waits that are no operation of weft's.
 *
 * All of this is optional, belongs to a receive context, and changes nothing in
 * what weft does.  No message pays for it, since the command reads it out of
 * the process.
 */
#ifndef WEFT_DESCRIBE_H
#define WEFT_DESCRIBE_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct weft_group;

/* Longer names are cut to one byte less than this. */
#define WEFT_DESCRIBE_NAME_MAX 64

/**
 * weft_describe_rank() - say which process of which job this is
 * @ep: any endpoint of the receive context
 * @job: the same text in all its processes; it is copied
 * @rank: from 0
 * @size: how many ranks the job has
 *
 * Return: 0; EINVAL unless @rank is below @size, ENOMEM.
 */
int weft_describe_rank(struct weft_ep *ep, const char *job, uint32_t rank,
		       uint32_t size);

/**
 * weft_describe_peer() - say which process a peer is
 * @ep: any endpoint of the receive context
 * @peer: the peer
 * @rank: in its job
 * @host: its host's name, which is copied; or NULL
 * @pid: its process id there, or 0
 *
 * This serves only reports that lack the peer's own process.
 *
 * Return: 0; EINVAL if there is no such peer, ENOMEM.
 */
int weft_describe_peer(struct weft_ep *ep, weft_peer_t peer, uint32_t rank,
		       const char *host, pid_t pid);

enum weft_note_kind {
	/* A communicator: some processes, and the tags that only they use. */
	WEFT_NOTE_COMM = 1,
	/* A lock that this process holds at times. */
	WEFT_NOTE_LOCK,
	/* A thread waits for a lock. */
	WEFT_NOTE_LOCK_WAIT,
	/* A thread waits for a message, by weft_peek(). */
	WEFT_NOTE_PROBE,
	/* The process has ended its work, and waits for all members to. */
	WEFT_NOTE_FINALIZE,
};

/* A communicator's tags are signed, and the negative ones are not a user's. */
#define WEFT_NOTE_SIGNED_TAGS (1U << 0)
/* In a communicator, a message's data is its sender's rank in the job. */
#define WEFT_NOTE_DATA_IS_RANK (1U << 1)

/**
 * struct weft_note - one such fact; fields that do not apply are zero
 * @link: weft's
 * @kind: enum weft_note_kind
 * @flags: WEFT_NOTE_*
 * @comm: the id of the communicator that it is, or is about.  That is the same
 *	for all members, differs between communicators, and is not 0
 * @tag: a communicator's lowest, a probe's, or a lock's number
 * @ignore: the low bits of @tag that the communicator's users choose, or the
 *	bits that a probe does not compare
 * @name: a communicator's, or NULL
 * @size: a communicator's members, or the bytes at @state: up to 8
 * @peer: whom a probe names, or where a lock is; or WEFT_ANY_PEER
 * @groups: those that run a communicator's collectives, or NULL
 * @state: an unsigned number that says whether a lock is held
 * @held_from: it is while that number is at least this
 *
 * A lock is known by its @comm, @peer and @tag.
 */
struct weft_note {
	void *link[2];
	uint32_t kind;
	uint32_t flags;
	uint64_t comm;
	uint64_t tag;
	uint64_t ignore;
	const char *name;
	uint32_t size;
	weft_peer_t peer;
	union {
		const struct weft_group *groups[2];
		struct {
			const void *state;
			uint64_t held_from;
		};
	};
};

/**
 * weft_note_add() - show a note
 * @ep: any endpoint of the receive context
 * @note: is not copied.  It and what it points to may change at any time, and
 *	must last until weft_note_remove() or the end of the context
 *
 * Return: 0; EINVAL for an unknown kind, ENOMEM.
 */
int weft_note_add(struct weft_ep *ep, struct weft_note *note);

/**
 * weft_note_remove() - withdraw a note
 * @ep: any endpoint of the receive context
 * @note: the note.  Nothing happens if it has been removed already, or if its
 *	link is zero as it was never added
 */
void weft_note_remove(struct weft_ep *ep, struct weft_note *note);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_DESCRIBE_H */
