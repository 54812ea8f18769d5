// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Datatypes and operations, against a reference. */
#include <complex.h>
#include <stdio.h>

#include "layout.h"
#include "types.h"

#define WINDOW_LEN (4 << 20)

/* The classes of operation that MPI allows on a type. */
enum {
	SUMS = 1,
	ORDERS = 2,
	LOGIC = 4,
	BITS = 8,
	LOCATIONS = 16
};
#define INTEGER (SUMS | ORDERS | LOGIC | BITS)

enum call {
	PUT,
	GET,
	ACCUMULATE,
	GET_ACCUMULATE,
	FETCH_AND_OP
};
enum epoch {
	FENCE,
	POST,
	EXCLUSIVE,
	SHARED,
	REQUEST,
	NR_EPOCHS
};

struct element {
	MPI_Datatype type;
	int classes;
	size_t extent;
	void (*set)(void *at, int value);
	bool (*equal)(const void *a, const void *b);
};

/**
 * struct trial - each rank makes one call on the rank @shift after it
 * @element: of all three buffers
 * @call: which
 * @op: of an accumulate
 * @epoch: around the call
 * @shift: to the target
 * @offset: in the window, in bytes
 * @origin: the origin's shape
 * @target: the target's
 * @result: that of the old values
 */
struct trial {
	const struct element *element;
	enum call call;
	MPI_Op op;
	enum epoch epoch;
	int shift;
	int offset;
	struct layout origin, target, result;
};

/* The packed structure lets an element lie at any address. */
#define DEFINE_ELEMENT(name, c_type, make, same)                   \
	struct name##_cell {                                       \
		c_type value;                                      \
	} __attribute__((packed));                                 \
	static void name##_set(void *at, int v)                    \
	{                                                          \
		((struct name##_cell *)at)->value = make;          \
	}                                                          \
	static bool name##_equal(const void *x, const void *y)     \
	{                                                          \
		c_type a = ((const struct name##_cell *)x)->value; \
		c_type b = ((const struct name##_cell *)y)->value; \
                                                                   \
		return same;                                       \
	}
#define NUMBER(name, c_type) DEFINE_ELEMENT(name, c_type, (c_type)v, a == b)
#define COMPLEX(name, c_type) \
	DEFINE_ELEMENT(name, c_type, v + (v % 3) * I, a == b)
#define PAIR(name, c_type)                                    \
	struct name {                                         \
		c_type value;                                 \
		int place;                                    \
	};                                                    \
	DEFINE_ELEMENT(name, struct name,                     \
		       ((struct name){ (c_type)(v % 3), v }), \
		       a.value == b.value && a.place == b.place)
#define ELEMENT(type, classes, name)                                   \
	{                                                              \
		type, classes, sizeof(struct name##_cell), name##_set, \
			name##_equal                                   \
	}

NUMBER(i8, int8_t)
NUMBER(i16, int16_t)
NUMBER(i32, int32_t)
NUMBER(i64, int64_t)
NUMBER(truth, bool)
NUMBER(f32, float)
NUMBER(f64, double)
NUMBER(f80, long double)
COMPLEX(c32, float complex)
COMPLEX(c64, double complex)
COMPLEX(c80, long double complex)
PAIR(short_int, short)
PAIR(int_int, int)
PAIR(long_int, long)
PAIR(float_int, float)
PAIR(double_int, double)
PAIR(long_double_int, long double)

static const struct element elements[] = {
	ELEMENT(MPI_INT, INTEGER, i32),
	ELEMENT(MPI_DOUBLE, SUMS | ORDERS, f64),
	ELEMENT(MPI_SIGNED_CHAR, INTEGER, i8),
	ELEMENT(MPI_UINT16_T, INTEGER, i16),
	ELEMENT(MPI_UINT32_T, INTEGER, i32),
	ELEMENT(MPI_LONG, INTEGER, i64),
	ELEMENT(MPI_UINT64_T, INTEGER, i64),
	ELEMENT(MPI_AINT, SUMS | ORDERS | BITS, i64),
	ELEMENT(MPI_INTEGER, SUMS | ORDERS | BITS, i32),
	ELEMENT(MPI_BYTE, BITS, i8),
	ELEMENT(MPI_C_BOOL, LOGIC, truth),
	ELEMENT(MPI_FLOAT, SUMS | ORDERS, f32),
	ELEMENT(MPI_DOUBLE_PRECISION, SUMS | ORDERS, f64),
	ELEMENT(MPI_LONG_DOUBLE, SUMS | ORDERS, f80),
	ELEMENT(MPI_C_FLOAT_COMPLEX, SUMS, c32),
	ELEMENT(MPI_C_DOUBLE_COMPLEX, SUMS, c64),
	ELEMENT(MPI_C_LONG_DOUBLE_COMPLEX, SUMS, c80),
	ELEMENT(MPI_2INT, LOCATIONS, int_int),
	ELEMENT(MPI_FLOAT_INT, LOCATIONS, float_int),
	/* These have gaps, on which Open MPI's own components abort. */
	ELEMENT(MPI_SHORT_INT, LOCATIONS, short_int),
	ELEMENT(MPI_LONG_INT, LOCATIONS, long_int),
	ELEMENT(MPI_DOUBLE_INT, LOCATIONS, double_int),
	ELEMENT(MPI_LONG_DOUBLE_INT, LOCATIONS, long_double_int),
};

#define NR_WITH_GAPS 4

static const struct {
	MPI_Op op;
	int classes;
} operations[] = {
	{ MPI_REPLACE, ~0 },	   { MPI_NO_OP, ~0 },
	{ MPI_SUM, SUMS },	   { MPI_PROD, SUMS },
	{ MPI_MIN, ORDERS },	   { MPI_MAX, ORDERS },
	{ MPI_LAND, LOGIC },	   { MPI_LOR, LOGIC },
	{ MPI_LXOR, LOGIC },	   { MPI_BAND, BITS },
	{ MPI_BOR, BITS },	   { MPI_BXOR, BITS },
	{ MPI_MINLOC, LOCATIONS }, { MPI_MAXLOC, LOCATIONS },
};

static int nr_elements(void)
{
	return ARRAY_SIZE(elements) - (on_weft ? 0 : NR_WITH_GAPS);
}

/* Values stay small, so that no product overflows. */
static char *values_make(const struct trial *trial, const struct layout *layout,
			 int salt)
{
	const struct element *element = trial->element;
	char *values = calloc(layout->span, element->extent);

	for (unsigned int i = 0; i < (unsigned int)layout->span; i++)
		element->set(values + i * element->extent,
			     (int)(((i + salt * 7919) * 2654435761U >> 16) %
				   11));
	return values;
}

static char *origin_make(const struct trial *trial, int of_rank)
{
	return values_make(trial, &trial->origin, of_rank);
}

static char *target_make(const struct trial *trial, int of_rank)
{
	return values_make(trial, &trial->target, MAX_RANKS + of_rank);
}

/* The reference: one element at a time. */
static void values_apply(const struct trial *trial, MPI_Op op,
			 const struct layout *from, const char *in,
			 const struct layout *to, char *out)
{
	size_t extent = trial->element->extent;

	for (int i = 0; i < to->nr_places && op != MPI_NO_OP; i++) {
		const char *operand = in + from->places[i] * extent;
		char *value = out + to->places[i] * extent;

		if (op == MPI_REPLACE)
			memcpy(value, operand, extent);
		else
			MPI_Reduce_local(operand, value, 1,
					 trial->element->type, op);
	}
}

/* The gaps are compared too.  Frees @expected. */
static void values_check(const struct trial *trial, const struct layout *layout,
			 const char *got, char *expected)
{
	size_t extent = trial->element->extent;

	for (int i = 0; i < layout->span; i++) {
		if (trial->element->equal(got + i * extent,
					  expected + i * extent))
			continue;
		printf("# type %td, call %d, epoch %d, shift %d: %d of %d\n",
		       trial->element - elements, trial->call, trial->epoch,
		       trial->shift, i, layout->span);
		CHECK(!"the values are right");
		break;
	}
	free(expected);
}

static void epoch_begin(enum epoch epoch, int peer, MPI_Win win)
{
	MPI_Group all;

	if (epoch == FENCE) {
		MPI_Win_fence(0, win);
	} else if (epoch == POST) {
		MPI_Win_get_group(win, &all);
		MPI_Win_post(all, 0, win);
		MPI_Win_start(all, 0, win);
		MPI_Group_free(&all);
	} else {
		MPI_Barrier(WORLD);
		MPI_Win_lock(epoch == EXCLUSIVE ? MPI_LOCK_EXCLUSIVE :
						  MPI_LOCK_SHARED,
			     peer, 0, win);
	}
}

static void epoch_end(enum epoch epoch, int peer, struct exposed *exposed)
{
	if (epoch == FENCE) {
		MPI_Win_fence(MPI_MODE_NOSUCCEED, exposed->win);
	} else if (epoch == POST) {
		MPI_Win_complete(exposed->win);
		MPI_Win_wait(exposed->win);
	} else {
		MPI_Win_unlock(peer, exposed->win);
		exposed_settle(exposed);
	}
}

/* Call @name, or @rname and wait for it. */
#define EITHER(trial, name, rname, ...)                 \
	do {                                            \
		MPI_Request request_;                   \
                                                        \
		if ((trial)->epoch != REQUEST) {        \
			name(__VA_ARGS__);              \
			break;                          \
		}                                       \
		rname(__VA_ARGS__, &request_);          \
		MPI_Wait(&request_, MPI_STATUS_IGNORE); \
	} while (0)

static void trial_call(const struct trial *trial, char *origin, char *result,
		       int peer, MPI_Aint disp, MPI_Win win)
{
	const struct layout *o = &trial->origin, *t = &trial->target;
	const struct layout *r = &trial->result;

	switch (trial->call) {
	case PUT:
		EITHER(trial, MPI_Put, MPI_Rput, origin, o->count, o->type,
		       peer, disp, t->count, t->type, win);
		break;
	case GET:
		EITHER(trial, MPI_Get, MPI_Rget, result, r->count, r->type,
		       peer, disp, t->count, t->type, win);
		break;
	case ACCUMULATE:
		EITHER(trial, MPI_Accumulate, MPI_Raccumulate, origin, o->count,
		       o->type, peer, disp, t->count, t->type, trial->op, win);
		break;
	case GET_ACCUMULATE:
		EITHER(trial, MPI_Get_accumulate, MPI_Rget_accumulate, origin,
		       o->count, o->type, result, r->count, r->type, peer, disp,
		       t->count, t->type, trial->op, win);
		break;
	case FETCH_AND_OP:
		MPI_Fetch_and_op(origin, result, t->type, peer, disp, trial->op,
				 win);
	}
}

static void trial_check_result(const struct trial *trial, const char *result)
{
	char *expected = values_make(trial, &trial->result, -1);
	char *old = target_make(trial, (rank + trial->shift) % nranks);

	if (trial->call != PUT && trial->call != ACCUMULATE)
		values_apply(trial, MPI_REPLACE, &trial->target, old,
			     &trial->result, expected);
	values_check(trial, &trial->result, result, expected);
	free(old);
}

/* Frees the layouts.  Returns how many operations this rank gave weft. */
static long trial_run(struct trial *trial, struct exposed *exposed)
{
	const struct element *element = trial->element;
	char *origin = origin_make(trial, rank),
	     *own = target_make(trial, rank);
	char *result = values_make(trial, &trial->result, -1);
	char *memory = (char *)exposed->memory + trial->offset;
	int peer = (rank + trial->shift) % nranks;
	long before = weft_operations();

	memcpy(memory, own, trial->target.span * element->extent);
	epoch_begin(trial->epoch, peer, exposed->win);
	trial_call(trial, origin, result, peer,
		   exposed->start[peer] + trial->offset, exposed->win);
	/* A request's end frees the origin, and gives the result. */
	if (trial->epoch == REQUEST && trial->call != FETCH_AND_OP) {
		memset(origin, 0, trial->origin.span * element->extent);
		trial_check_result(trial, result);
	}
	epoch_end(trial->epoch, peer, exposed);

	trial_check_result(trial, result);
	free(origin);
	origin = origin_make(trial, (rank + nranks - trial->shift) % nranks);
	values_apply(trial, trial->op, &trial->origin, origin, &trial->target,
		     own);
	values_check(trial, &trial->target, memory, own);
	free(origin);
	free(result);
	layout_free(&trial->origin, element->type);
	layout_free(&trial->target, element->type);
	layout_free(&trial->result, element->type);
	return weft_operations() - before;
}

static MPI_Op operation_draw(const struct element *element, enum call call)
{
	int i;

	if (call == PUT || call == GET)
		return call == PUT ? MPI_REPLACE : MPI_NO_OP;
	do
		i = draw(ARRAY_SIZE(operations));
	while (!(operations[i].classes & element->classes) ||
	       (operations[i].op == MPI_NO_OP && call == ACCUMULATE));
	return operations[i].op;
}

static void trial_draw(struct trial *trial)
{
	const struct element *element = &elements[draw(nr_elements())];
	/* Few elements, many blocks, or now and then more than any buffer. */
	int scale = draw(16), factors[3];

	factors[0] = 1 + draw(scale < 5 ? 3 : 400);
	factors[1] = 1 + draw(scale < 15 ? 3 : effort);
	factors[2] = 1 + draw(3);
	trial->element = element;
	/* Open MPI's own fetch wrongly or crash with some derived types. */
	trial->call = draw(on_weft ? FETCH_AND_OP : GET_ACCUMULATE);
	trial->op = operation_draw(element, trial->call);
	trial->epoch = draw(NR_EPOCHS);
	trial->shift = draw(nranks);
	trial->offset = draw(4) * (int)element->extent;
	layout_draw(&trial->origin, element->type, factors);
	layout_draw(&trial->result, element->type, factors);
	for (;;) {
		layout_draw(&trial->target, element->type, factors);
		if (trial->target.span * element->extent + trial->offset <=
		    WINDOW_LEN)
			return;
		layout_free(&trial->target, element->type);
	}
}

ON_EVERY_FLAVOUR(random_types)
{
	struct exposed exposed;
	struct trial trial;

	exposed_open(&exposed, flavour, WINDOW_LEN);
	for (int round = 0; round < scaled(120); round++) {
		trial_draw(&trial);
		trial_run(&trial, &exposed);
	}
	exposed_close(&exposed);
}

static void trial_on_arrays(struct trial *trial, int count)
{
	layout_array(&trial->origin, trial->element->type, count);
	layout_array(&trial->target, trial->element->type, count);
	layout_array(&trial->result, trial->element->type, count);
}

/* One element, a few words or an array, and now and then out of alignment. */
ON_EVERY_FLAVOUR(every_type_and_operation)
{
	struct exposed exposed;

	exposed_open(&exposed, flavour, 1 << 16);
	for (int i = 0; i < nr_elements(); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(operations); j++) {
			int count = (int[]){ 1, 3, 300 }[draw(3)];
			struct trial trial = {
				.element = &elements[i],
				.call = count > 1 ? GET_ACCUMULATE :
						    FETCH_AND_OP,
				.op = operations[j].op,
				.epoch = FENCE,
			};

			if (!(operations[j].classes & elements[i].classes) ||
			    draw(100) >= effort)
				continue;
			trial.shift = 1 + draw(nranks - 1);
			trial.offset = elements[i].extent <= 8 && !draw(4);
			trial_on_arrays(&trial, count);
			trial_run(&trial, &exposed);
		}
	}
	exposed_close(&exposed);
}

/* Open MPI's own copy loses the last part of these, past 64 KiB. */
void long_blocks_with_a_gap_after_each(void)
{
	enum {
		LEN = 8060,
		COUNT = 3
	};
	struct trial trial = { .element = &elements[1],
			       .call = GET,
			       .op = MPI_NO_OP,
			       .epoch = FENCE };
	struct exposed exposed;
	MPI_Datatype block;

	trial_on_arrays(&trial, COUNT * LEN);
	MPI_Type_contiguous(LEN, MPI_DOUBLE, &block);
	MPI_Type_create_resized(block, 0, (LEN + 1) * sizeof(double),
				&trial.target.type);
	MPI_Type_commit(&trial.target.type);
	MPI_Type_free(&block);
	trial.target.count = COUNT;
	trial.target.span += COUNT;
	for (int i = 0; i < COUNT * LEN; i++)
		trial.target.places[i] += i / LEN;
	exposed_open(&exposed, ALLOCATED, trial.target.span * sizeof(double));
	trial_run(&trial, &exposed);
	exposed_close(&exposed);
}

/* Every other double of the target, on the other node.  Returns as a trial. */
static long column_run(struct exposed *exposed, enum call call,
		       enum epoch epoch, int count)
{
	struct trial trial = { .element = &elements[1],
			       .call = call,
			       .op = call == PUT ? MPI_REPLACE : MPI_NO_OP,
			       .epoch = epoch,
			       .shift = 2 };
	struct layout *column = &trial.target;

	trial_on_arrays(&trial, count);
	MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &column->type);
	MPI_Type_commit(&column->type);
	column->count = 1;
	column->span *= 2;
	for (int i = 0; i < count; i++)
		column->places[i] *= 2;
	return trial_run(&trial, exposed);
}

ON_EVERY_FLAVOUR(short_blocks_share_operations)
{
	enum {
		COUNT = 5000,
		FEW = 40
	};
	struct exposed exposed;

	exposed_open(&exposed, flavour, 2 * COUNT * sizeof(double));
	CHECK(column_run(&exposed, PUT, FENCE, COUNT) < FEW);
	CHECK(column_run(&exposed, PUT, POST, COUNT) < FEW);
	CHECK(column_run(&exposed, GET, SHARED, COUNT) < FEW);
	exposed_close(&exposed);
}

void more_blocks_than_a_mailbox_holds(void)
{
	enum {
		MAILBOX = (1 << 20) / sizeof(double),
		COUNT = MAILBOX + 200
	};
	struct exposed exposed;

	exposed_open(&exposed, CREATED, 2 * COUNT * sizeof(double));
	CHECK(column_run(&exposed, PUT, FENCE, COUNT) >= COUNT - MAILBOX);
	CHECK(column_run(&exposed, PUT, FENCE, 200) < 200);
	exposed_close(&exposed);
}
