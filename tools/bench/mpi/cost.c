// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An 8 B send and its receive, with no time spent waiting: each message is in
 * place before the receiver first polls for it.  The ranks take turns by a word
 * in a shared window, since a call of MPI would take the message early.
 */
#include <sched.h>

#include "cost.h"
#include "measure.h"
#include "payload.h"

#define WARM_UP 1000
#define MESSAGES 1000

static void send_word(uint64_t *word)
{
	MPI_Send(word, 8, MPI_BYTE, !rank, TAG_DATA, WORLD);
}

static void receive_word(uint64_t *word)
{
	MPI_Recv(word, 8, MPI_BYTE, !rank, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
}

static __attribute__((noinline)) void counted_send(uint64_t *word)
{
	send_word(word);
}

static __attribute__((noinline)) void counted_receive(uint64_t *word)
{
	receive_word(word);
}

/* Message i goes from rank i % 2, so each rank receives and then sends. */
static void pass_messages(long *sent)
{
	uint64_t word;

	for (long i = 0; rank < 2 && i < WARM_UP + MESSAGES; i++) {
		if (i % 2 == rank) {
			word = pattern(0, i);
			(i < WARM_UP ? send_word : counted_send)(&word);
			__atomic_fetch_add(sent, 1, __ATOMIC_RELEASE);
			continue;
		}
		/* The first messages may need the receiver, to connect. */
		while (i >= WARM_UP &&
		       __atomic_load_n(sent, __ATOMIC_ACQUIRE) <= i)
			sched_yield();
		(i < WARM_UP ? receive_word : counted_receive)(&word);
		if (word != pattern(0, i))
			die("payload mismatch");
	}
}

void cmd_cost(void)
{
	MPI_Aint size = rank ? 0 : sizeof(long);
	MPI_Win win;
	long *sent;
	int unit;

	MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, WORLD, &sent, &win);
	MPI_Win_shared_query(win, 0, &size, &unit, &sent);
	if (rank == 0)
		*sent = 0;
	MPI_Barrier(WORLD);
	pass_messages(sent);
	MPI_Win_free(&win);
	report("cost", "", MESSAGES, "messages");
}
