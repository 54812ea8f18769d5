/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cases of the one-sided component share. */
#ifndef MPI_OSC_JOB_H
#define MPI_OSC_JOB_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../cases.h"

#define WORLD MPI_COMM_WORLD
#define MAX_RANKS 16

enum flavour {
	CREATED,
	ALLOCATED,
	DYNAMIC
};

/**
 * struct exposed - a window over all ranks, whose displacements are in bytes
 * @win: the window
 * @flavour: how it was made
 * @memory: this rank's, zeroed at first
 * @start: each rank's first displacement
 */
struct exposed {
	MPI_Win win;
	enum flavour flavour;
	void *memory;
	MPI_Aint start[MAX_RANKS];
};

/* The job may count on more than the standard. */
extern bool on_weft;
/* PROBE_SCALE, in parts of 100. */
extern int effort;
/* The same on every rank. */
extern uint64_t seed;
/* Each of libweft's one-sided operations first sleeps for this long. */
extern int operation_delay_us;

void exposed_open(struct exposed *exposed, enum flavour flavour, size_t len);
void exposed_close(struct exposed *exposed);
/* A barrier after which each rank may use its own memory with the CPU. */
void exposed_settle(struct exposed *exposed);

/* Defines the case @name, whose body follows and runs for each flavour. */
#define ON_EVERY_FLAVOUR(name)                       \
	static void name##_on(enum flavour flavour); \
	void name(void)                              \
	{                                            \
		name##_on(CREATED);                  \
		name##_on(ALLOCATED);                \
		name##_on(DYNAMIC);                  \
	}                                            \
	static void name##_on(enum flavour flavour)

/* weft's one-sided operations that this rank has started. */
long weft_operations(void);

static inline int scaled(int count)
{
	return count * effort / 100 + 1;
}

#endif /* MPI_OSC_JOB_H */
