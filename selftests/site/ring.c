// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A job that passes checked messages round a ring, until any rank gets SIGUSR1.
 * A rank that gets SIGUSR2 takes ever more memory as it goes on.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "../harness/pattern.h"
#include "ring.h"

#define LARGEST (MIB + 5)
#define GREED (32 * MIB)

static volatile sig_atomic_t stopping, greedy;

static void note_signal(int number)
{
	stopping |= number == SIGUSR1;
	greedy |= number == SIGUSR2;
}

static void pass_checked(struct ring ring, size_t len, uint64_t round)
{
	static char out[LARGEST], in[LARGEST];
	uint64_t seed = (round * LARGEST + len) * ring.size;

	pattern_fill(out, len, seed + ring.rank);
	ring_pass(ring, out, in, len);
	pattern_check(in, len, seed + ring_previous(ring));
}

int main(int argc, char **argv)
{
	struct ring ring = ring_join(argc, argv);
	unsigned long round = 0;

	signal(SIGUSR1, note_signal);
	signal(SIGUSR2, note_signal);
	setlinebuf(stdout);
	do {
		pass_checked(ring, 24, round);
		pass_checked(ring, 40 * KIB, round);
		pass_checked(ring, LARGEST, round);
		if (greedy)
			memset(map_pages(GREED), 1, GREED);
		if (!ring.rank)
			printf("round %lu\n", round);
		round++;
	} while (!ring_any(ring, stopping));
	printf("rank %d found no wrong byte\n", ring.rank);
	ring_leave();
}
