// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded derived types on either side of a message, against what MPI_Pack() and
 * MPI_Unpack() make of the same buffers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "../harness/seed.h"
#include "cases.h"

#define POISON 0xa5

/* @count elements of @type, in @span bytes from @memory. */
struct typed {
	MPI_Datatype type;
	int count;
	size_t span;
	unsigned char *memory;
	unsigned char *base;
};

/* All ranks draw the same numbers. */
static unsigned short generator[3];

static int draw(int below)
{
	return (int)(nrand48(generator) % below);
}

/* At least @words words of 4 bytes, in blocks of a random length and shape. */
static struct typed draw_type(int words)
{
	static const int scales[] = { 1, 4, 40, 700, 30000 };
	int block = 1 + draw(scales[draw(ARRAY_SIZE(scales))]);
	int gap = 1 + draw(9), rows = 1 + draw(3);
	int blocks = words / rows / block + 1;
	struct typed typed = { .count = rows };
	MPI_Aint lb, extent, true_lb, true_extent;
	MPI_Datatype inner;

	switch (draw(6)) {
	case 0:
		MPI_Type_contiguous(blocks * block, MPI_INT, &typed.type);
		break;
	case 1:
		MPI_Type_vector(blocks, block, block + gap, MPI_INT,
				&typed.type);
		break;
	case 2:
		MPI_Type_vector(blocks, block, -block - gap, MPI_INT,
				&typed.type);
		break;
	case 3:
		MPI_Type_contiguous(block, MPI_INT, &inner);
		MPI_Type_create_resized(inner, 0, 4L * (block + gap),
					&typed.type);
		MPI_Type_free(&inner);
		typed.count *= blocks;
		break;
	case 4:
		MPI_Type_indexed(2, (int[]){ block, 1 },
				 (int[]){ gap + 2, gap }, MPI_INT, &typed.type);
		typed.count *= blocks;
		break;
	default:
		MPI_Type_create_subarray(3,
					 (int[]){ 3, blocks + 1, block + gap },
					 (int[]){ 2, blocks, block },
					 (int[]){ 1, 1, gap }, MPI_ORDER_C,
					 MPI_INT, &typed.type);
	}
	MPI_Type_commit(&typed.type);
	MPI_Type_get_extent(typed.type, &lb, &extent);
	MPI_Type_get_true_extent(typed.type, &true_lb, &true_extent);
	typed.span = true_extent + (typed.count - 1) * extent;
	typed.memory = need(malloc(typed.span));
	typed.base = typed.memory - true_lb;
	return typed;
}

static int typed_bytes(const struct typed *typed)
{
	int size;

	MPI_Type_size(typed->type, &size);
	return size * typed->count;
}

static void typed_free(struct typed *typed)
{
	MPI_Type_free(&typed->type);
	free(typed->memory);
}

static unsigned char *typed_pack(const struct typed *typed)
{
	unsigned char *packed = need(malloc(typed_bytes(typed)));
	int at = 0;

	CALL(MPI_Pack(typed->base, typed->count, typed->type, packed,
		      typed_bytes(typed), &at, comm));
	return packed;
}

/* What @to must hold after @from's message, which may be shorter or longer. */
static unsigned char *expected_memory(const struct typed *to,
				      const struct typed *from)
{
	unsigned char *want = need(malloc(to->span));
	unsigned char *sent = typed_pack(from), *all = typed_pack(to);
	int len = typed_bytes(to), at = 0;

	memcpy(all, sent, typed_bytes(from) < len ? typed_bytes(from) : len);
	memset(want, POISON, to->span);
	CALL(MPI_Unpack(all, len, &at, want + (to->base - to->memory),
			to->count, to->type, comm));
	free(all);
	free(sent);
	return want;
}

static void run_trial(int tag)
{
	static const int scales[] = { 8, 300, 3000, 20000, 400000 };
	int words = draw(scales[draw(ARRAY_SIZE(scales))]);
	struct typed from = draw_type(words), to = draw_type(words + draw(9));
	int step = draw(nranks), way = draw(4), synchronous = !draw(4), err;
	int source = (rank + nranks - step) % nranks;
	MPI_Request send, recv;
	MPI_Message message;
	unsigned char *want;
	MPI_Status status;

	/* Every rank sends the same bytes, so each knows what will come. */
	for (size_t i = 0; i < from.span; i++)
		from.memory[i] = i * 7 + (i >> 8) + tag;
	memset(to.memory, POISON, to.span);
	want = expected_memory(&to, &from);

	if (way == 0) {
		CALL(MPI_Irecv(to.base, to.count, to.type, source, tag, comm,
			       &recv));
		CALL(MPI_Barrier(comm));
	}
	CALL((synchronous ? MPI_Issend : MPI_Isend)(from.base, from.count,
						    from.type,
						    (rank + step) % nranks, tag,
						    comm, &send));
	if (way == 1) {
		CALL(MPI_Probe(source, tag, comm, &status));
		CALL(MPI_Irecv(to.base, to.count, to.type, source, tag, comm,
			       &recv));
	} else if (way == 2) {
		CALL(MPI_Mprobe(source, tag, comm, &message, &status));
		CALL(MPI_Imrecv(to.base, to.count, to.type, &message, &recv));
	}
	err = way == 3 ? MPI_Recv(to.base, to.count, to.type, source, tag, comm,
				  &status) :
			 MPI_Wait(&recv, &status);
	CALL(MPI_Wait(&send, MPI_STATUS_IGNORE));
	if (typed_bytes(&from) > typed_bytes(&to))
		CHECK(err == MPI_ERR_TRUNCATE);
	else
		CHECK(!err && byte_count(&status) == typed_bytes(&from));
	CHECK(!memcmp(to.memory, want, to.span));
	free(want);
	typed_free(&to);
	typed_free(&from);
}

static void test_random_types(void)
{
	unsigned int seed = rank ? 0 : test_seed();

	CALL(MPI_Bcast(&seed, 1, MPI_UNSIGNED, 0, comm));
	memcpy(generator, &seed, sizeof(seed));
	for (int tag = 0; tag < 400 * env_number("PROBE_SCALE", 1); tag++)
		run_trial(tag);
}

/*
 * Fragments of a contiguous message end inside the receiver's elements, which
 * have absolute addresses.
 */
static void test_split_elements(void)
{
	static struct {
		char letter;
		double reals[3];
		short number;
	} records[40000];
	static unsigned char packed[sizeof(records)], again[sizeof(records)];
	MPI_Datatype fields[] = { MPI_CHAR, MPI_DOUBLE, MPI_SHORT }, type;
	MPI_Aint places[] = { (MPI_Aint)&records->letter,
			      (MPI_Aint)records->reals,
			      (MPI_Aint)&records->number };
	int size;

	MPI_Type_create_struct(3, (int[]){ 1, 3, 1 }, places, fields, &type);
	MPI_Type_commit(&type);
	MPI_Type_size(type, &size);
	for (int count = 4; count <= ARRAY_SIZE(records); count *= 10) {
		int len = count * size;

		fill(packed, len, count);
		CALL(MPI_Sendrecv(packed, len, MPI_PACKED, next, 0, MPI_BOTTOM,
				  count, type, prev, 0, comm,
				  MPI_STATUS_IGNORE));
		CALL(MPI_Sendrecv(MPI_BOTTOM, count, type, prev, 1, again, len,
				  MPI_PACKED, next, 1, comm,
				  MPI_STATUS_IGNORE));
		CHECK(holds(again, len, rank, count));
	}
	MPI_Type_free(&type);
}

static long peak_bytes(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss * 1024;
}

/* A packed message goes through no buffer of its whole length. */
static void test_bounded_memory(void)
{
	int words = 8 << 20;
	int *out = need(calloc(words, 8)), *in = need(calloc(words, 8));
	MPI_Datatype type;
	long before;

	for (int i = 0; i < 2 * words; i++)
		out[i] = i % 2 ? -1 : i + rank;
	memcpy(in, out, 8UL * words);
	MPI_Type_vector(words, 1, 2, MPI_INT, &type);
	MPI_Type_commit(&type);
	before = peak_bytes();
	CALL(MPI_Sendrecv(out, 1, type, next, 0, in, 1, type, prev, 0, comm,
			  MPI_STATUS_IGNORE));
	CHECK(peak_bytes() - before < words);
	CHECK(in[2 * words - 2] == 2 * words - 2 + prev && in[1] == -1);
	MPI_Type_free(&type);
	free(in);
	free(out);
}

static const struct mpi_case tests[] = {
	TEST(random_types),
	TEST(split_elements),
	TEST(bounded_memory),
};

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	return run_cases(tests, ARRAY_SIZE(tests), argv + 1);
}
