// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaching and detaching. */
#include "dynamic.h"

void attached_memory_of_every_rank(void)
{
	struct exposed exposed;
	MPI_Request request;
	int *cells, got;

	exposed_open(&exposed, DYNAMIC, (1 + nranks) * sizeof(int));
	cells = exposed.memory;
	cells[0] = rank + 10;
	MPI_Barrier(WORLD);
	for (int peer = 0; peer < nranks; peer++) {
		MPI_Aint start = exposed.start[peer];

		MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, exposed.win);
		MPI_Rget(&got, 1, MPI_INT, peer, start, 1, MPI_INT, exposed.win,
			 &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK(got == peer + 10);
		MPI_Put(&rank, 1, MPI_INT, peer,
			start + (1 + rank) * sizeof(int), 1, MPI_INT,
			exposed.win);
		MPI_Win_unlock(peer, exposed.win);
	}
	exposed_settle(&exposed);
	for (int peer = 0; peer < nranks; peer++)
		CHECK(cells[1 + peer] == peer);
	exposed_close(&exposed);
}

/* Returns where the next rank has what this one has at @own. */
static MPI_Aint next_address(const void *own)
{
	MPI_Aint addr;

	MPI_Get_address(own, &addr);
	MPI_Sendrecv_replace(&addr, 1, MPI_AINT, prev, 0, next, 0, WORLD,
			     MPI_STATUS_IGNORE);
	return addr;
}

static int get_from_next(MPI_Win win, MPI_Aint addr, int *got)
{
	int err = MPI_Get(got, 1, MPI_INT, next, addr, 1, MPI_INT, win);

	return err ?: MPI_Win_flush(next, win);
}

static MPI_Win dynamic_open(void)
{
	MPI_Win win;

	MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
	MPI_Win_lock_all(0, win);
	return win;
}

static void dynamic_close(MPI_Win win)
{
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
}

void attached_again_within_an_epoch(void)
{
	MPI_Win win = dynamic_open();
	int cells[8], got;

	for (int round = 0; round < 8; round++) {
		cells[round] = 100 + round;
		MPI_Win_attach(win, cells, (round + 1) * sizeof(int));
		get_from_next(win, next_address(&cells[round]), &got);
		CHECK(got == 100 + round);
		MPI_Barrier(WORLD);
		MPI_Win_detach(win, cells);
	}
	dynamic_close(win);
}

/* Every other cell is attached, in no order, and some are left so. */
void many_attachments(void)
{
	enum {
		COUNT = 601,
		STEP = 37
	};
	static int cells[2 * COUNT];
	MPI_Win win = dynamic_open();
	MPI_Aint base;
	int got;

	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	for (int i = 0; i < COUNT; i++) {
		int at = i * STEP % COUNT * 2;

		cells[at] = at;
		CHECK(!MPI_Win_attach(win, &cells[at], sizeof(int)));
	}
	for (int at = 0; at < 2 * COUNT; at += 6)
		CHECK(!MPI_Win_detach(win, &cells[at]));
	base = next_address(cells);
	for (int i = 0; i < scaled(200); i++) {
		int at = (2 * COUNT - 2 + i * STEP) % (2 * COUNT);
		int err = get_from_next(win, base + at * sizeof(int), &got);

		if (at % 2 || at % 6 == 0)
			CHECK(err == MPI_ERR_RMA_RANGE);
		else
			CHECK(!err && got == at);
	}
	dynamic_close(win);
}

/* The attachments touch, and each ends in the middle of a block. */
void one_type_over_many_attachments(void)
{
	enum {
		BLOCKS = 40,
		LEN = 3,
		STRIDE = 4,
		ALL = BLOCKS * STRIDE
	};
	int cells[ALL + 1] = {}, out[BLOCKS * LEN], in[BLOCKS * LEN];
	MPI_Datatype blocks;
	MPI_Aint addr;
	MPI_Win win;

	MPI_Type_vector(BLOCKS, LEN, STRIDE, MPI_INT, &blocks);
	MPI_Type_commit(&blocks);
	for (int i = 0; i < BLOCKS * LEN; i++)
		out[i] = i + 1;
	MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
	MPI_Win_attach(win, cells, sizeof(int));
	for (int at = 1; at < ALL; at += 2 * STRIDE)
		MPI_Win_attach(win, &cells[at], 2 * STRIDE * sizeof(int));
	addr = next_address(cells);

	MPI_Win_fence(0, win);
	MPI_Put(out, BLOCKS * LEN, MPI_INT, next, addr, 1, blocks, win);
	MPI_Win_fence(0, win);
	MPI_Get_accumulate(out, BLOCKS * LEN, MPI_INT, in, BLOCKS * LEN,
			   MPI_INT, next, addr, 1, blocks, MPI_SUM, win);
	MPI_Win_fence(0, win);
	CHECK(!memcmp(in, out, sizeof(in)));
	for (int i = 0; i < ALL; i++)
		CHECK(cells[i] ==
		      (i % STRIDE < LEN ?
			       2 * out[i / STRIDE * LEN + i % STRIDE] :
			       0));
	MPI_Win_free(&win);
	MPI_Type_free(&blocks);
}

void bad_attachments(void)
{
	MPI_Win win = dynamic_open();
	char bytes[32];

	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	CHECK(!MPI_Win_attach(win, bytes + 8, 8));
	CHECK(MPI_Win_attach(win, bytes, 9) == MPI_ERR_RMA_ATTACH);
	CHECK(MPI_Win_attach(win, bytes + 15, 8) == MPI_ERR_RMA_ATTACH);
	CHECK(MPI_Win_attach(win, (void *)8, 8) == MPI_ERR_RMA_ATTACH);
	CHECK(MPI_Win_detach(win, bytes + 9) == MPI_ERR_BASE);
	CHECK(!MPI_Win_attach(win, bytes, 0));
	CHECK(!MPI_Win_detach(win, bytes));
	CHECK(!MPI_Win_detach(win, bytes + 8));
	CHECK(MPI_Win_detach(win, bytes + 8) == MPI_ERR_BASE);
	dynamic_close(win);
}
