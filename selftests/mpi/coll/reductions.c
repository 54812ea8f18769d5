// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reductions give what Open MPI's own arithmetic gives. */
#include <complex.h>
#include <stdint.h>

#include "job.h"
#include "reductions.h"

#define COUNT 19

enum number_kind {
	NUMBER_SIGNED,
	NUMBER_UNSIGNED,
	NUMBER_LOGICAL,
	NUMBER_REAL,
	NUMBER_COMPLEX,
};

/* A range of ops[] is defined on each type. */
struct type_case {
	MPI_Datatype type;
	enum number_kind kind;
	int first_op;
	int end_op;
};

static const MPI_Op ops[] = { MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
			      MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR };

static const struct type_case type_cases[] = {
	{ MPI_SIGNED_CHAR, NUMBER_SIGNED, 0, 10 },
	{ MPI_SHORT, NUMBER_SIGNED, 0, 10 },
	{ MPI_INT, NUMBER_SIGNED, 0, 10 },
	{ MPI_LONG, NUMBER_SIGNED, 0, 10 },
	{ MPI_INT64_T, NUMBER_SIGNED, 0, 10 },
	{ MPI_AINT, NUMBER_SIGNED, 0, 7 },
	{ MPI_INTEGER, NUMBER_SIGNED, 0, 7 },
	{ MPI_INTEGER2, NUMBER_SIGNED, 0, 7 },
	{ MPI_UNSIGNED_CHAR, NUMBER_UNSIGNED, 0, 10 },
	{ MPI_UINT16_T, NUMBER_UNSIGNED, 0, 10 },
	{ MPI_UNSIGNED, NUMBER_UNSIGNED, 0, 10 },
	{ MPI_UNSIGNED_LONG_LONG, NUMBER_UNSIGNED, 0, 10 },
	{ MPI_BYTE, NUMBER_UNSIGNED, 4, 7 },
	{ MPI_C_BOOL, NUMBER_LOGICAL, 7, 10 },
	{ MPI_LOGICAL, NUMBER_LOGICAL, 7, 10 },
	{ MPI_FLOAT, NUMBER_REAL, 0, 4 },
	{ MPI_DOUBLE, NUMBER_REAL, 0, 4 },
	{ MPI_REAL, NUMBER_REAL, 0, 4 },
	{ MPI_REAL8, NUMBER_REAL, 0, 4 },
	{ MPI_C_FLOAT_COMPLEX, NUMBER_COMPLEX, 0, 1 },
	{ MPI_DOUBLE_COMPLEX, NUMBER_COMPLEX, 0, 1 },
};

/* Sums stay small, since Open MPI's vector code saturates narrow integers. */
static void fill_numbers(char *buf, const struct type_case *test, MPI_Op op,
			 int owner)
{
	int width, parts = test->kind == NUMBER_COMPLEX ? 2 : 1;

	MPI_Type_size(test->type, &width);
	width /= parts;
	for (int i = 0; i < COUNT * parts; i++) {
		int64_t whole = (i * 7 + owner * (i + 3)) % 4 - 1;
		float narrow = whole;
		double wide = whole;

		if (test->kind == NUMBER_LOGICAL ||
		    (test->kind == NUMBER_UNSIGNED &&
		     (op == MPI_SUM || op == MPI_PROD)))
			whole &= 1;
		memcpy(buf + i * width,
		       test->kind < NUMBER_REAL ? (void *)&whole :
		       width == sizeof(float)	? (void *)&narrow :
						  (void *)&wide,
		       width);
	}
}

static void check_type_and_op(const struct type_case *test, MPI_Op op)
{
	double complex own[COUNT], got[COUNT] = {}, right[COUNT] = {};

	fill_numbers((char *)right, test, op, 0);
	for (int owner = 1; owner < nranks; owner++) {
		fill_numbers((char *)own, test, op, owner);
		MPI_Reduce_local(own, right, COUNT, test->type, op);
	}
	fill_numbers((char *)own, test, op, rank);
	TAKES(1, MPI_Allreduce(own, got, COUNT, test->type, op, comm));
	CHECK(!memcmp((void *)got, (void *)right, sizeof(got)));
}

void test_every_type_and_operation(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(type_cases); i++)
		for (int op = type_cases[i].first_op; op < type_cases[i].end_op;
		     op++)
			check_type_and_op(&type_cases[i], ops[op]);
}

/* Rank r gives (r + 1) * (i % 100) at index i. */
static void check_sums(const double *sums, int first, int count)
{
	for (int i = 0; i < count; i++)
		CHECK(sums[i] ==
		      nranks * (nranks + 1) / 2 * ((first + i) % 100));
}

static void reduce_once(int kind, int count, bool blocks, bool in_place)
{
	double *own = calloc(2 * nranks * count, sizeof(*own));
	double *out = in_place ? own : own + nranks * count;
	int counts[MAX_RANKS], root = (kind + count) % nranks, first = 0;
	void *in = in_place ? MPI_IN_PLACE : own;

	for (int i = 0; i < nranks * count; i++)
		own[i] = (rank + 1) * (i % 100);
	for (int i = 0; i < nranks; i++) {
		counts[i] = kind == 3 ? count * (i % 3) / 2 : count;
		first += i < rank && kind >= 2 ? counts[i] : 0;
	}
	if (kind == 0)
		EITHER(blocks, MPI_Reduce, MPI_Ireduce, rank == root ? in : own,
		       rank == root ? out : NULL, count, MPI_DOUBLE, MPI_SUM,
		       root, comm);
	else if (kind == 1)
		EITHER(blocks, MPI_Allreduce, MPI_Iallreduce, in, out, count,
		       MPI_DOUBLE, MPI_SUM, comm);
	else if (kind == 2)
		EITHER(blocks, MPI_Reduce_scatter_block,
		       MPI_Ireduce_scatter_block, in, out, count, MPI_DOUBLE,
		       MPI_SUM, comm);
	else
		EITHER(blocks, MPI_Reduce_scatter, MPI_Ireduce_scatter, in, out,
		       counts, MPI_DOUBLE, MPI_SUM, comm);
	if (kind || rank == root)
		check_sums(out, first, counts[rank]);
	/* MPI does not promise it, but programs expect the rest to be kept. */
	for (int i = in_place ? counts[rank] : 0; i < nranks * count; i++)
		CHECK(own[i] == (rank + 1) * (i % 100));
	free(own);
}

void test_every_kind_of_reduction(void)
{
	for (int i = 0; i < 32; i++)
		TAKES(1, reduce_once(i % 4, i & 4 ? large : 3, i & 8, i & 16));
}

static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type)
{
	memcpy(inout, in, *count * sizeof(int));
}

/*
 * The component below may build a reduction from other collectives, which weft
 * then takes.  So only the results are checked.
 */
void test_the_rest_is_handed_down(void)
{
	int pair[2] = { rank, rank }, best[2], first, ranks[MAX_RANKS];
	double complex turn = I, product;
	long double wide = 1;
	MPI_Comm half, inter;
	MPI_Op op;

	MPI_Op_create(keep_left, 0, &op);
	for (int blocks = 0; blocks < 2; blocks++) {
		EITHER(blocks, MPI_Allreduce, MPI_Iallreduce, pair, best, 1,
		       MPI_2INT, MPI_MAXLOC, comm);
		CHECK(best[1] == nranks - 1);
		first = -1;
		EITHER(blocks, MPI_Reduce, MPI_Ireduce, &rank, &first, 1,
		       MPI_INT, op, 1, comm);
		CHECK(rank != 1 || first == 0);
		for (int i = 0; i < nranks; i++)
			ranks[i] = rank + i;
		EITHER(blocks, MPI_Reduce_scatter_block,
		       MPI_Ireduce_scatter_block, ranks, &first, 1, MPI_INT, op,
		       comm);
		CHECK(first == rank);
	}
	MPI_Op_free(&op);
	MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, comm);
	CHECK(wide == nranks);
	MPI_Allreduce(&turn, &product, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD, comm);
	CHECK(cabs(product - cpow(I, nranks)) < 1e-9);

	MPI_Comm_split(comm, rank % 2, 0, &half);
	MPI_Intercomm_create(half, 0, comm, !(rank % 2), 0, &inter);
	MPI_Allreduce(&rank, &first, 1, MPI_INT, MPI_MIN, inter);
	CHECK(first == !(rank % 2));
	MPI_Comm_free(&inter);
	MPI_Comm_free(&half);
}
