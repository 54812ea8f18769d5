// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receive counts above the amount sent give the right data, or an error. */
#include "excess.h"
#include "job.h"

#define UNTOUCHED (-1)
/* Ints in a segment of an all-to-all between nodes. */
#define SEGMENT (128 << 10)

enum excess_kind {
	EXCESS_GATHER,
	EXCESS_GATHERV,
	EXCESS_ALLGATHER,
	EXCESS_ALLGATHERV,
	EXCESS_SCATTERV,
	EXCESS_ALLTOALLV,
	EXCESS_SCATTER,
	EXCESS_BCAST,
};

/**
 * struct excess_case - a call whose root is rank 0
 * @kind: which
 * @sent: ints in each block
 * @room: the receive count of the ranks in @greedy
 * @greedy: a bit for each rank; the others' count is right
 * @blocks: the call is the blocking one
 */
struct excess_case {
	enum excess_kind kind;
	int sent;
	int room;
	unsigned int greedy;
	bool blocks;
};

/**
 * struct excess_call - this rank's arguments and buffers
 * @test: the case
 * @comm: its own, since an error lasts
 * @room: this rank's receive count
 * @sent: the send counts, by rank
 * @rooms: the receive counts
 * @displs: for both
 * @in: the send buffer
 * @out: the receive buffer
 * @request: if the call does not block
 */
struct excess_call {
	struct excess_case test;
	MPI_Comm comm;
	int room;
	int sent[MAX_RANKS];
	int rooms[MAX_RANKS];
	int displs[MAX_RANKS];
	int *in;
	int *out;
	MPI_Request request;
};

static int excess_value(int from, int index)
{
	return index * MAX_RANKS + from;
}

static void excess_open(struct excess_call *call, struct excess_case test)
{
	size_t ints = (size_t)nranks * test.room;

	*call = (struct excess_call){ test, .request = MPI_REQUEST_NULL };
	MPI_Comm_dup(comm, &call->comm);
	/* An error would end a join that is still under way. */
	EITHER(test.blocks, MPI_Barrier, MPI_Ibarrier, call->comm);
	MPI_Barrier(comm);
	call->room = test.greedy >> rank & 1 ? test.room : test.sent;
	call->in = need(malloc(ints * sizeof(int)));
	call->out = memset(need(malloc(ints * sizeof(int))), UNTOUCHED,
			   ints * sizeof(int));
	for (size_t i = 0; i < ints; i++)
		call->in[i] = excess_value(rank, i);
	for (int peer = 0; peer < nranks; peer++) {
		call->sent[peer] = test.sent;
		call->rooms[peer] = call->room;
		call->displs[peer] = peer * test.room;
	}
	/* Open MPI checks this block itself. */
	if (test.kind == EXCESS_ALLTOALLV)
		call->rooms[rank] = test.sent;
	if (test.kind == EXCESS_BCAST && !rank)
		memcpy(call->out, call->in, test.sent * sizeof(int));
}

#define START(name, iname, ...)                              \
	(call->test.blocks ? name(__VA_ARGS__, call->comm) : \
			     iname(__VA_ARGS__, call->comm, &call->request))
#define SENDS_ONE call->in, call->test.sent, MPI_INT
#define SENDS_EACH call->in, call->sent, call->displs, MPI_INT
#define GETS_ONE call->out, call->room, MPI_INT
#define GETS_EACH call->out, call->rooms, call->displs, MPI_INT

static int excess_start(struct excess_call *call)
{
	switch (call->test.kind) {
	case EXCESS_GATHER:
		return START(MPI_Gather, MPI_Igather, SENDS_ONE, GETS_ONE, 0);
	case EXCESS_GATHERV:
		return START(MPI_Gatherv, MPI_Igatherv, SENDS_ONE, GETS_EACH,
			     0);
	case EXCESS_ALLGATHER:
		return START(MPI_Allgather, MPI_Iallgather, SENDS_ONE,
			     GETS_ONE);
	case EXCESS_ALLGATHERV:
		return START(MPI_Allgatherv, MPI_Iallgatherv, SENDS_ONE,
			     GETS_EACH);
	case EXCESS_SCATTERV:
		return START(MPI_Scatterv, MPI_Iscatterv, SENDS_EACH, GETS_ONE,
			     0);
	case EXCESS_ALLTOALLV:
		return START(MPI_Alltoallv, MPI_Ialltoallv, SENDS_EACH,
			     GETS_EACH);
	case EXCESS_SCATTER:
		return START(MPI_Scatter, MPI_Iscatter, SENDS_ONE, GETS_ONE, 0);
	default:
		return START(MPI_Bcast, MPI_Ibcast, GETS_ONE, 0);
	}
}

/* What this rank's receive buffer must hold at @index. */
static int excess_expected(const struct excess_case *test, int index)
{
	int from = index / test->room, at = index % test->room;

	if (at >= test->sent || (test->kind <= EXCESS_GATHERV && rank) ||
	    (from && test->kind >= EXCESS_SCATTERV &&
	     test->kind != EXCESS_ALLTOALLV))
		return UNTOUCHED;
	if (test->kind == EXCESS_SCATTER)
		at += rank * test->sent;
	else if (test->kind == EXCESS_SCATTERV ||
		 test->kind == EXCESS_ALLTOALLV)
		at += rank * test->room;
	return excess_value(from, at);
}

/* Returns this rank's error.  Without one, its data must be right. */
static int excess_run(struct excess_case test)
{
	struct excess_call call;
	int err, wrong = 0;

	excess_open(&call, test);
	err = excess_start(&call) ?: MPI_Wait(&call.request, MPI_STATUS_IGNORE);
	for (int i = 0; !err && i < nranks * test.room; i++)
		wrong += call.out[i] != excess_expected(&test, i);
	CHECK(!wrong);
	/* Ranks that have left the group must answer too. */
	MPI_Comm_free(&call.comm);
	MPI_Barrier(comm);
	free(call.in);
	free(call.out);
	return err;
}

void test_excess_counts_are_accepted(void)
{
	static const int sizes[][2] = { { 3, 5 },
					{ 3, 70000 },
					{ 50000, 90000 } };

	for (size_t turn = 0; turn < 2 * ARRAY_SIZE(sizes); turn++) {
		struct excess_case test = { .sent = sizes[turn / 2][0],
					    .room = sizes[turn / 2][1],
					    .greedy = ~0U,
					    .blocks = turn % 2 };

		for (; test.kind <= EXCESS_ALLTOALLV; test.kind++)
			CALL(excess_run(test));
		test.greedy = 1;
		CALL(excess_run(test));
	}
}

/* Between nodes, most of these wait for a message that nobody sends. */
void test_excess_counts_are_refused(void)
{
	unsigned int last = 1U << (nranks - 1);
	const struct excess_case tests[] = {
		{ EXCESS_BCAST, 3, 5, ~1U, true },
		{ EXCESS_SCATTER, 3, 5, ~0U, false },
		{ EXCESS_SCATTER, 0, 5, ~0U, true },
		{ EXCESS_BCAST, 3, 70000, last | last >> 1, false },
		{ EXCESS_SCATTER, 3, 70000, last, true },
	};
	/* A team has each block's length, but messages show none for these. */
	const struct excess_case unsent[] = {
		{ EXCESS_SCATTERV, 0, 5, ~0U, false },
		{ EXCESS_ALLTOALLV, 0, 5, ~0U, true },
		{ EXCESS_ALLTOALLV, SEGMENT, SEGMENT + 1, ~0U, false },
	};

	/* Open MPI 4.1 raises a collective request's error there. */
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		int err = excess_run(tests[i]);

		CHECK(err == MPI_ERR_NOT_SAME || (!err && rank != nranks - 1));
	}
	for (size_t i = 0; i < ARRAY_SIZE(unsent); i++) {
		int err = excess_run(unsent[i]);

		CHECK(err == MPI_ERR_NOT_SAME || !err);
	}
}
