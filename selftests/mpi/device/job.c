// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Buffers in an accelerator's memory, under Open MPI 5, on 2n ranks. */
#include <unistd.h>

#include "../../../lib/ompi/compat.h"
#include "../cases.h"

#if OMPI_MAJOR_VERSION >= 5

#define MAX_WORDS (1 << 17)
#define ROOM (2 * MAX_WORDS * sizeof(int))
#define UNTOUCHED (-1)

/* @words words, in blocks of @block with gaps as long, or else in one piece. */
struct shape {
	int words;
	int block;
	MPI_Datatype type;
	int count;
};

static struct shape shapes[] = {
	{ .words = 0 },
	{ .words = 1 },
	{ .words = 1500 },
	{ .words = 10000 },
	{ .words = MAX_WORDS },
	{ .words = 4, .block = 1 },
	{ .words = 1500, .block = 3 },
	{ .words = 10000, .block = 100 },
	{ .words = MAX_WORDS, .block = 8192 },
};

static struct shape *const shapes_end = shapes + ARRAY_SIZE(shapes);
static int *device_out, *device_in;
static int host_out[2 * MAX_WORDS], host_in[2 * MAX_WORDS];
static int staging[2 * MAX_WORDS];

static void copy_words(int *to, const int *from, const struct shape *shape)
{
	CHECK(!opal_accelerator.mem_copy(0, 0, to, from,
					 2 * sizeof(int) * shape->words,
					 MCA_ACCELERATOR_TRANSFER_UNSPEC));
}

/* Word i of @out becomes i + rank. */
static void prepare_buffers(int *out, int *in, const struct shape *shape)
{
	for (int i = 0; i < 2 * shape->words; i++)
		staging[i] = i + rank;
	copy_words(out, staging, shape);
	for (int i = 0; i < 2 * shape->words; i++)
		staging[i] = UNTOUCHED;
	copy_words(in, staging, shape);
	CALL(MPI_Barrier(comm));
}

/* Is word i @slope * i + @offset within the shape, and untouched elsewhere? */
static bool holds_line(const int *in, const struct shape *shape, int slope,
		       int offset)
{
	copy_words(staging, in, shape);
	for (int i = 0; i < 2 * shape->words; i++) {
		bool gap = i / (shape->block ?: shape->words) % 2;

		if (staging[i] != (gap ? UNTOUCHED : slope * i + offset))
			return false;
	}
	return true;
}

static void pass_around(typeof(MPI_Isend) *isend, int *out, int *in,
			const struct shape *shape, bool expected)
{
	MPI_Request send, recv;

	prepare_buffers(out, in, shape);
	if (expected) {
		CALL(MPI_Irecv(in, shape->count, shape->type, prev, 0, comm,
			       &recv));
		CALL(MPI_Barrier(comm));
	}
	CALL(isend(out, shape->count, shape->type, next, 0, comm, &send));
	CALL(expected ? MPI_Wait(&recv, MPI_STATUS_IGNORE) :
			MPI_Recv(in, shape->count, shape->type, prev, 0, comm,
				 MPI_STATUS_IGNORE));
	CALL(MPI_Wait(&send, MPI_STATUS_IGNORE));
	CHECK(holds_line(in, shape, 1, prev));
}

static void pass_in_all_ways(typeof(MPI_Isend) *isend)
{
	for (struct shape *shape = shapes; shape < shapes_end; shape++) {
		for (int expected = 0; expected < 2; expected++) {
			pass_around(isend, device_out, device_in, shape,
				    expected);
			pass_around(isend, device_out, host_in, shape,
				    expected);
			pass_around(isend, host_out, device_in, shape,
				    expected);
		}
	}
}

static void test_send(void)
{
	pass_in_all_ways(MPI_Isend);
}

static void test_ssend(void)
{
	pass_in_all_ways(MPI_Issend);
}

static void test_bsend(void)
{
	void *space = need(malloc(2 * ROOM));
	int len;

	CALL(MPI_Buffer_attach(space, 2 * ROOM));
	pass_in_all_ways(MPI_Ibsend);
	CALL(MPI_Buffer_detach(&space, &len));
	free(space);
}

/* weft's progress thread unpacks, while even ranks are away from a barrier. */
static void test_while_away(void)
{
	const struct shape *shape = &shapes[2];
	MPI_Request reqs[2];

	/* The first one only joins the group. */
	CALL(MPI_Ibarrier(comm, &reqs[0]));
	CALL(MPI_Wait(&reqs[0], MPI_STATUS_IGNORE));
	prepare_buffers(device_out, device_in, shape);
	if (rank % 2) {
		CALL(MPI_Recv(NULL, 0, MPI_INT, prev, 0, comm,
			      MPI_STATUS_IGNORE));
		CALL(MPI_Isend(device_out, shape->count, MPI_INT, prev, 0, comm,
			       &reqs[0]));
		CALL(MPI_Ibarrier(comm, &reqs[1]));
	} else {
		CALL(MPI_Irecv(device_in, shape->count, MPI_INT, next, 0, comm,
			       &reqs[0]));
		CALL(MPI_Ibarrier(comm, &reqs[1]));
		CALL(MPI_Send(NULL, 0, MPI_INT, next, 0, comm));
		usleep(500000);
	}
	CALL(MPI_Waitall(2, reqs, MPI_STATUSES_IGNORE));
	CHECK(rank % 2 || holds_line(device_in, shape, 1, next));
}

static void test_bcast(void)
{
	for (struct shape *shape = shapes; shape < shapes_end; shape++) {
		prepare_buffers(device_out, device_in, shape);
		CALL(MPI_Bcast(rank == 1 ? device_out : device_in, shape->count,
			       shape->type, 1, comm));
		CHECK(rank == 1 || holds_line(device_in, shape, 1, 1));
	}
}

/* Rank 0's buffers are on the host. */
static void test_allreduce(void)
{
	int *out = rank ? device_out : host_out;
	int *in = rank ? device_in : host_in;
	int offset = nranks * (nranks - 1) / 2;
	MPI_Request req;

	for (struct shape *shape = shapes; shape < shapes_end; shape++) {
		if (shape->block)
			continue;
		prepare_buffers(out, in, shape);
		CALL(MPI_Allreduce(out, in, shape->count, MPI_INT, MPI_SUM,
				   comm));
		CHECK(holds_line(in, shape, nranks, offset));
		prepare_buffers(out, in, shape);
		CALL(MPI_Iallreduce(out, in, shape->count, MPI_INT, MPI_SUM,
				    comm, &req));
		CALL(MPI_Wait(&req, MPI_STATUS_IGNORE));
		CHECK(holds_line(in, shape, nranks, offset));
	}
}

static void access_window(MPI_Win win, int *memory, const struct shape *shape)
{
	MPI_Datatype type = shape->type;
	int count = shape->count;

	prepare_buffers(device_out, memory, shape);
	CALL(MPI_Win_fence(0, win));
	CALL(MPI_Put(device_out, count, type, next, 0, count, type, win));
	CALL(MPI_Win_fence(0, win));
	CHECK(holds_line(memory, shape, 1, prev));

	prepare_buffers(device_out, device_in, shape);
	CALL(MPI_Get(device_in, count, type, next, 0, count, type, win));
	CALL(MPI_Win_fence(0, win));
	CHECK(holds_line(device_in, shape, 1, rank));

	CALL(MPI_Accumulate(device_out, count, type, next, 0, count, type,
			    MPI_SUM, win));
	CALL(MPI_Win_fence(0, win));
	CALL(MPI_Get_accumulate(device_out, count, type, device_in, count, type,
				next, 0, count, type, MPI_SUM, win));
	CALL(MPI_Win_fence(0, win));
	CHECK(holds_line(device_in, shape, 2, 2 * rank));
	CHECK(holds_line(memory, shape, 3, 3 * prev));
}

/* Word 0 goes from UNTOUCHED to the origin's rank + 1, and then doubles. */
static void access_word(MPI_Win win, int *memory)
{
	const struct shape *word = &shapes[1];

	prepare_buffers(device_out, memory, word);
	copy_words(device_in, memory, word);
	CALL(MPI_Win_fence(0, win));
	CALL(MPI_Compare_and_swap(device_out + 1, device_in + 1, device_in,
				  MPI_INT, next, 0, win));
	CALL(MPI_Win_fence(0, win));
	CALL(MPI_Fetch_and_op(device_out + 1, device_in, MPI_INT, next, 0,
			      MPI_SUM, win));
	CALL(MPI_Win_fence(0, win));
	CHECK(holds_line(device_in, word, 0, rank + 1));
	CHECK(holds_line(memory, word, 0, 2 * (prev + 1)));
}

static void access_and_free(MPI_Win win, int *memory)
{
	for (struct shape *shape = shapes; shape < shapes_end; shape++)
		access_window(win, memory, shape);
	access_word(win, memory);
	CALL(MPI_Win_free(&win));
}

static void test_allocated_window(void)
{
	int *memory;
	MPI_Win win;

	CALL(MPI_Win_allocate(ROOM, sizeof(int), MPI_INFO_NULL, comm, &memory,
			      &win));
	access_and_free(win, memory);
}

static void test_created_window(void)
{
	MPI_Win win;

	CALL(MPI_Win_create(host_in, ROOM, sizeof(int), MPI_INFO_NULL, comm,
			    &win));
	access_and_free(win, host_in);
}

static void test_window_on_device(void)
{
	MPI_Win win;

	CHECK(MPI_Win_create(device_in, ROOM, 1, MPI_INFO_NULL, comm, &win) !=
	      MPI_SUCCESS);
}

static const struct mpi_case tests[] = {
	TEST(send),
	TEST(ssend),
	TEST(bsend),
	TEST(while_away),
	TEST(bcast),
	TEST(allreduce),
	TEST(allocated_window),
	TEST(created_window),
	TEST(window_on_device),
};

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	opal_accelerator.mem_alloc(0, (void **)&device_out, ROOM);
	opal_accelerator.mem_alloc(0, (void **)&device_in, ROOM);
	if (!weft_ompi_accelerator_has(need(device_in)))
		MPI_Abort(MPI_COMM_WORLD, 2);
	for (struct shape *shape = shapes; shape < shapes_end; shape++) {
		shape->type = MPI_INT;
		shape->count = shape->block ? 1 : shape->words;
		if (!shape->block)
			continue;
		MPI_Type_vector(shape->words / shape->block, shape->block,
				2 * shape->block, MPI_INT, &shape->type);
		MPI_Type_commit(&shape->type);
	}
	return run_cases(tests, ARRAY_SIZE(tests), argv + 1);
}

#endif
