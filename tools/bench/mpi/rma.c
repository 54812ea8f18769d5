// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One-sided operations of rank 0 on rank 1, which waits in MPI. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "payload.h"
#include "rma.h"

struct access {
	MPI_Win win;
	uint64_t *out;
	int words;
	bool adds;
	uint64_t done;
};

static double access_batch(void *arg, long iters)
{
	struct access *a = arg;
	double start;

	a->done += iters;
	MPI_Barrier(WORLD);
	start = now();
	for (long i = 0; rank == 0 && i < iters; i++) {
		if (a->adds)
			MPI_Accumulate(a->out, a->words, MPI_UINT64_T, 1, 0,
				       a->words, MPI_UINT64_T, MPI_SUM, a->win);
		else
			MPI_Put(a->out, a->words, MPI_UINT64_T, 1, 0, a->words,
				MPI_UINT64_T, a->win);
		MPI_Win_flush(1, a->win);
	}
	return now() - start;
}

static double access_time(size_t bytes, bool adds, bool created)
{
	struct access a = { .out = alloc(bytes), bytes / 8, adds };
	uint64_t *own = created ? alloc(bytes) : NULL, *base = own;
	double seconds;

	if (created)
		MPI_Win_create(own, bytes, 1, MPI_INFO_NULL, WORLD, &a.win);
	else
		MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &base, &a.win);
	memset(base, 0, bytes);
	fill(a.out, bytes, 0);
	MPI_Win_lock_all(0, a.win);
	MPI_Win_sync(a.win);
	seconds = measure(access_batch, &a);
	MPI_Win_sync(a.win);
	for (int i = 0; rank == 1 && i < a.words; i++)
		if (base[i] != a.out[i] * (adds ? a.done : 1))
			die("wrong word in the window");
	MPI_Win_unlock_all(a.win);
	MPI_Win_free(&a.win);
	free(own);
	free(a.out);
	return seconds * 1e6;
}

double put_time(struct shape shape)
{
	return access_time(shape.bytes, false, false);
}

double accumulate_time(struct shape shape)
{
	return access_time(shape.bytes, true, false);
}

double put_created_time(struct shape shape)
{
	return access_time(shape.bytes, false, true);
}

double accumulate_created_time(struct shape shape)
{
	return access_time(shape.bytes, true, true);
}
