// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ranks describe the same pairs of ints with different datatypes. */
#include "blocks.h"
#include "job.h"

#define UNTOUCHED (-1)

enum move_kind {
	MOVE_BCAST,
	MOVE_GATHER,
	MOVE_ALLGATHER,
	MOVE_SCATTER,
	MOVE_ALLTOALL,
};

/**
 * struct pair_form - how a rank describes a pair of ints
 * @type: the datatype
 * @per_pair: its elements in a pair
 * @extent: ints from one pair to the next
 * @at: where the two ints are
 */
struct pair_form {
	MPI_Datatype type;
	int per_pair;
	int extent;
	int at[2];
};

struct move_case {
	enum move_kind kind;
	bool uneven;
	bool blocks;
	bool in_place;
	int pairs;
	int root;
	int turn;
};

/* A send or receive buffer.  @base is in the middle of @memory. */
struct move_side {
	const struct pair_form *form;
	int counts[MAX_RANKS];
	int displs[MAX_RANKS];
	int *memory;
	int *base;
	size_t bytes;
};

static struct pair_form forms[] = {
	{ MPI_INT, 2, 2, { 0, 1 } },
	/* No gaps, but a lower bound. */
	{ NULL, 1, 2, { 1, 2 } },
	/* A gap after each pair, one within it, and the two swapped. */
	{ NULL, 1, 3, { 0, 1 } },
	{ NULL, 1, 3, { 0, 2 } },
	{ NULL, 1, 2, { 1, 0 } },
};

static void make_form_types(void)
{
	for (size_t i = 1; i < ARRAY_SIZE(forms); i++) {
		MPI_Datatype pair;

		MPI_Type_create_indexed_block(2, 1, forms[i].at, MPI_INT,
					      &pair);
		MPI_Type_create_resized(pair, i == 1 ? sizeof(int) : 0,
					forms[i].extent * sizeof(int),
					&forms[i].type);
		MPI_Type_commit(&forms[i].type);
		MPI_Type_free(&pair);
	}
}

/* The rank whose block it is, or for an all-to-all a number for the two. */
static int block_key(const struct move_case *test, int from, int to)
{
	if (test->kind == MOVE_ALLTOALL)
		return from * MAX_RANKS + to;
	return test->kind == MOVE_SCATTER ? to : from;
}

static int block_pairs(const struct move_case *test, int from, int to)
{
	int key = test->kind == MOVE_ALLTOALL && test->in_place ?
			  from + to :
			  block_key(test, from, to);

	return test->uneven ? test->pairs * ((key + test->turn) % 3) / 2 :
			      test->pairs;
}

/* Unequal blocks lie in reverse, with gaps, and some before the base. */
static void side_init(struct move_side *side, const struct move_case *test,
		      bool sends, int form)
{
	int room = test->pairs + 1;

	side->form = &forms[form % ARRAY_SIZE(forms)];
	side->bytes = 3 * (2 * nranks + 1) * room * sizeof(int);
	side->memory = memset(malloc(side->bytes), UNTOUCHED, side->bytes);
	side->base = side->memory + 3 * nranks * room;
	for (int peer = 0; peer < nranks; peer++) {
		side->counts[peer] = side->form->per_pair *
				     (sends ? block_pairs(test, rank, peer) :
					      block_pairs(test, peer, rank));
		side->displs[peer] = side->form->per_pair *
				     (test->uneven ? (1 - peer) * room :
						     peer * test->pairs);
	}
}

/* Write the block that goes from one rank to another, at a displacement. */
static void side_fill(struct move_side *side, const struct move_case *test,
		      int from, int to, int displ)
{
	const struct pair_form *form = side->form;
	int *pair = side->base + displ / form->per_pair * form->extent;

	for (int i = 0; i < 2 * block_pairs(test, from, to); i++)
		pair[i / 2 * form->extent + form->at[i % 2]] =
			i * 100 + block_key(test, from, to);
}

static void fill_input(const struct move_case *test, struct move_side *in,
		       struct move_side *out)
{
	struct move_side *side = test->in_place ? out : in;

	if (test->kind == MOVE_BCAST) {
		if (rank == test->root)
			side_fill(out, test, rank, rank, 0);
	} else if (test->kind < MOVE_SCATTER) {
		side_fill(side, test, rank, test->root,
			  test->in_place ? out->displs[rank] : 0);
	} else {
		side = test->kind == MOVE_SCATTER ? in : side;
		for (int to = 0; to < nranks; to++)
			side_fill(side, test, rank, to, side->displs[to]);
	}
}

static void fill_result(const struct move_case *test, struct move_side *right)
{
	if (test->kind == MOVE_BCAST || test->kind == MOVE_SCATTER) {
		if (test->kind == MOVE_BCAST || !test->in_place)
			side_fill(right, test, test->root, rank, 0);
	} else if (test->kind != MOVE_GATHER || rank == test->root) {
		for (int from = 0; from < nranks; from++)
			side_fill(right, test, from, rank, right->displs[from]);
	}
}

#define OWN(side, buf) buf, (side)->counts[rank], (side)->form->type
#define ALL(side, buf) buf, (side)->counts, (side)->displs, (side)->form->type

static void move_equal(const struct move_case *test, struct move_side *in,
		       struct move_side *out)
{
	void *from = test->in_place ? MPI_IN_PLACE : in->base;
	void *to = test->in_place ? MPI_IN_PLACE : out->base;

	if (test->kind == MOVE_BCAST)
		EITHER(test->blocks, MPI_Bcast, MPI_Ibcast, OWN(out, out->base),
		       test->root, comm);
	else if (test->kind == MOVE_GATHER)
		EITHER(test->blocks, MPI_Gather, MPI_Igather, OWN(in, from),
		       OWN(out, out->base), test->root, comm);
	else if (test->kind == MOVE_ALLGATHER)
		EITHER(test->blocks, MPI_Allgather, MPI_Iallgather,
		       OWN(in, from), OWN(out, out->base), comm);
	else if (test->kind == MOVE_SCATTER)
		EITHER(test->blocks, MPI_Scatter, MPI_Iscatter,
		       OWN(in, in->base), OWN(out, to), test->root, comm);
	else
		EITHER(test->blocks, MPI_Alltoall, MPI_Ialltoall, OWN(in, from),
		       OWN(out, out->base), comm);
}

static void move_unequal(const struct move_case *test, struct move_side *in,
			 struct move_side *out)
{
	void *from = test->in_place ? MPI_IN_PLACE : in->base;
	void *to = test->in_place ? MPI_IN_PLACE : out->base;

	if (test->kind == MOVE_GATHER)
		EITHER(test->blocks, MPI_Gatherv, MPI_Igatherv, OWN(in, from),
		       ALL(out, out->base), test->root, comm);
	else if (test->kind == MOVE_ALLGATHER)
		EITHER(test->blocks, MPI_Allgatherv, MPI_Iallgatherv,
		       OWN(in, from), ALL(out, out->base), comm);
	else if (test->kind == MOVE_SCATTER)
		EITHER(test->blocks, MPI_Scatterv, MPI_Iscatterv,
		       ALL(in, in->base), OWN(out, to), test->root, comm);
	else
		EITHER(test->blocks, MPI_Alltoallv, MPI_Ialltoallv,
		       ALL(in, from), ALL(out, out->base), comm);
}

/* The whole receive buffer is compared, so a write into a gap shows too. */
static void move_once(struct move_case test)
{
	struct move_side in, out, right;

	if (test.kind == MOVE_GATHER || test.kind == MOVE_SCATTER)
		test.in_place &= rank == test.root;
	side_init(&in, &test, true, rank + test.turn + test.turn / 8);
	side_init(&out, &test, false, rank + test.turn);
	side_init(&right, &test, false, rank + test.turn);
	fill_input(&test, &in, &out);
	fill_result(&test, &right);
	TAKES(1, (test.uneven ? move_unequal : move_equal)(&test, &in, &out));
	CHECK(!memcmp(out.memory, right.memory, out.bytes));
	free(in.memory);
	free(out.memory);
	free(right.memory);
}

void test_every_kind_of_move(void)
{
	make_form_types();
	for (int turn = 0; turn < 24; turn++) {
		struct move_case test = { .uneven = turn & 1,
					  .blocks = turn & 2,
					  .in_place = turn & 4,
					  .pairs = turn < 16 ? 2 + turn / 8 :
							       large / 2,
					  .root = turn / 3 % nranks,
					  .turn = turn };

		for (test.kind = test.uneven; test.kind <= MOVE_ALLTOALL;
		     test.kind++)
			move_once(test);
	}
	for (size_t i = 1; i < ARRAY_SIZE(forms); i++)
		MPI_Type_free(&forms[i].type);
}

/* Open MPI shows the component only the ranks whose count is not 0. */
void test_nothing_to_move(void)
{
	int counts[MAX_RANKS], zeros[MAX_RANKS] = {}, count = rank % 2, in, out;
	MPI_Datatype empty;

	MPI_Type_contiguous(0, MPI_INT, &empty);
	MPI_Type_commit(&empty);
	for (int i = 0; i < nranks; i++)
		counts[i] = count;
	for (int blocks = 0; blocks < 2; blocks++) {
		TAKES(0, EITHER(blocks, MPI_Bcast, MPI_Ibcast, &out, count,
				empty, 1, comm));
		TAKES(0, EITHER(blocks, MPI_Gather, MPI_Igather, &in, count,
				empty, &out, count, empty, 0, comm));
		TAKES(0,
		      EITHER(blocks, MPI_Allgatherv, MPI_Iallgatherv, &in,
			     count, empty, &out, counts, zeros, empty, comm));
		EITHER(blocks, MPI_Alltoallv, MPI_Ialltoallv, NULL, zeros,
		       zeros, MPI_INT, &out, counts, zeros, empty, comm);
		TAKES(1, EITHER(blocks, MPI_Barrier, MPI_Ibarrier, comm));
	}
	MPI_Type_free(&empty);
}
