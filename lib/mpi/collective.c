// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The collectives that are taken.  The MPI reports any mistake in them. */
#include "layer.h"

#define COUNT_OF(a) (sizeof(a) / sizeof((a)[0]))

#define ARITHMETIC \
	(1 << WEFT_SUM | 1 << WEFT_PROD | 1 << WEFT_MIN | 1 << WEFT_MAX)
#define BITWISE (1 << WEFT_BAND | 1 << WEFT_BOR | 1 << WEFT_BXOR)
#define LOGICAL (1 << WEFT_LAND | 1 << WEFT_LOR | 1 << WEFT_LXOR)
#define ANY (ARITHMETIC | BITWISE | LOGICAL)

_Static_assert(sizeof(long) == 8, "the table is for LP64");

static const struct {
	MPI_Datatype mpi;
	enum weft_type weft;
	unsigned int ops;
} types[] = {
	{ MPI_DOUBLE, WEFT_FP64, ARITHMETIC },
	{ MPI_FLOAT, WEFT_FP32, ARITHMETIC },
	{ MPI_INT, WEFT_INT32, ANY },
	{ MPI_UNSIGNED, WEFT_UINT32, ANY },
	{ MPI_LONG, WEFT_INT64, ANY },
	{ MPI_UNSIGNED_LONG, WEFT_UINT64, ANY },
	{ MPI_LONG_LONG, WEFT_INT64, ANY },
	{ MPI_UNSIGNED_LONG_LONG, WEFT_UINT64, ANY },
	{ MPI_SHORT, WEFT_INT16, ANY },
	{ MPI_UNSIGNED_SHORT, WEFT_UINT16, ANY },
	{ MPI_SIGNED_CHAR, WEFT_INT8, ANY },
	{ MPI_UNSIGNED_CHAR, WEFT_UINT8, ANY },
	{ MPI_INT8_T, WEFT_INT8, ANY },
	{ MPI_UINT8_T, WEFT_UINT8, ANY },
	{ MPI_INT16_T, WEFT_INT16, ANY },
	{ MPI_UINT16_T, WEFT_UINT16, ANY },
	{ MPI_INT32_T, WEFT_INT32, ANY },
	{ MPI_UINT32_T, WEFT_UINT32, ANY },
	{ MPI_INT64_T, WEFT_INT64, ANY },
	{ MPI_UINT64_T, WEFT_UINT64, ANY },
	{ MPI_BYTE, WEFT_UINT8, BITWISE },
	{ MPI_C_BOOL, WEFT_UINT8, LOGICAL },
};

static const MPI_Op ops[] = {
	[WEFT_SUM] = MPI_SUM,	[WEFT_PROD] = MPI_PROD, [WEFT_MIN] = MPI_MIN,
	[WEFT_MAX] = MPI_MAX,	[WEFT_BAND] = MPI_BAND, [WEFT_BOR] = MPI_BOR,
	[WEFT_BXOR] = MPI_BXOR, [WEFT_LAND] = MPI_LAND, [WEFT_LOR] = MPI_LOR,
	[WEFT_LXOR] = MPI_LXOR,
};

static bool translate(MPI_Datatype type, MPI_Op op, struct weft_coll *coll)
{
	size_t i = 0;

	while (i < COUNT_OF(types) && types[i].mpi != type)
		i++;
	while (coll->op < COUNT_OF(ops) && ops[coll->op] != op)
		coll->op++;
	if (i == COUNT_OF(types))
		return false;
	coll->type = types[i].weft;
	return types[i].ops & 1 << coll->op;
}

/**
 * struct mpi_call - a call's arguments
 * @kind: of the collective
 * @in: the send buffer
 * @out: the receive buffer
 * @count: in each block
 * @type: of the elements
 * @op: the reduction
 * @root: or 0
 * @comm: the communicator
 * @request: NULL if it blocks
 */
struct mpi_call {
	enum weft_coll_kind kind;
	const void *in;
	void *out;
	int count;
	MPI_Datatype type;
	MPI_Op op;
	int root;
	MPI_Comm comm;
	MPI_Request *request;
};

/* Returns false if the call is for the MPI. */
static bool take(const struct mpi_call *call, int *result)
{
	struct weft_coll coll = {
		.kind = call->kind,
		.root = call->root,
		.count = call->count,
		.in = call->in == MPI_IN_PLACE ? NULL : call->in,
		.out = call->out,
	};
	struct wmpi_comm *comm;

	if (call->kind != WEFT_BARRIER &&
	    (call->count <= 0 || !translate(call->type, call->op, &coll)))
		return false;
	comm = wmpi_comm_find(call->comm, !call->request);
	if (!comm || coll.root >= comm->size)
		return false;
	if (call->kind == WEFT_REDUCE && comm->rank != call->root)
		coll.out = NULL;
	*result = call->request ?
			  wmpi_start(call->comm, comm, &coll, call->request) :
			  wmpi_run(call->comm, comm, &coll);
	return true;
}

/* From the parameters that the reductions name alike */
#define REDUCTION(_kind, _root, _request)                                  \
	(&(struct mpi_call){ _kind, in, out, count, type, op, _root, comm, \
			     _request })

int MPI_Barrier(MPI_Comm comm)
{
	struct mpi_call call = { .kind = WEFT_BARRIER, .comm = comm };
	int result;

	return take(&call, &result) ? result : PMPI_Barrier(comm);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
	struct mpi_call call = { WEFT_BARRIER, .comm = comm,
				 .request = request };
	int result;

	return take(&call, &result) ? result : PMPI_Ibarrier(comm, request);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type,
		  MPI_Op op, MPI_Comm comm)
{
	int result;

	if (take(REDUCTION(WEFT_ALLREDUCE, 0, NULL), &result))
		return result;
	return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Iallreduce(const void *in, void *out, int count, MPI_Datatype type,
		   MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
	int result;

	if (take(REDUCTION(WEFT_ALLREDUCE, 0, request), &result))
		return result;
	return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

int MPI_Reduce(const void *in, void *out, int count, MPI_Datatype type,
	       MPI_Op op, int root, MPI_Comm comm)
{
	int result;

	if (take(REDUCTION(WEFT_REDUCE, root, NULL), &result))
		return result;
	return PMPI_Reduce(in, out, count, type, op, root, comm);
}

int MPI_Ireduce(const void *in, void *out, int count, MPI_Datatype type,
		MPI_Op op, int root, MPI_Comm comm, MPI_Request *request)
{
	int result;

	if (take(REDUCTION(WEFT_REDUCE, root, request), &result))
		return result;
	return PMPI_Ireduce(in, out, count, type, op, root, comm, request);
}

int MPI_Reduce_scatter_block(const void *in, void *out, int count,
			     MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
	int result;

	if (take(REDUCTION(WEFT_REDUCE_SCATTER, 0, NULL), &result))
		return result;
	return PMPI_Reduce_scatter_block(in, out, count, type, op, comm);
}

int MPI_Ireduce_scatter_block(const void *in, void *out, int count,
			      MPI_Datatype type, MPI_Op op, MPI_Comm comm,
			      MPI_Request *request)
{
	int result;

	if (take(REDUCTION(WEFT_REDUCE_SCATTER, 0, request), &result))
		return result;
	return PMPI_Ireduce_scatter_block(in, out, count, type, op, comm,
					  request);
}

/* The count that all ranks have, or 0 if they differ. */
static int even_count(const int counts[], MPI_Comm comm)
{
	int size;

	if (!counts || comm == MPI_COMM_NULL || PMPI_Comm_size(comm, &size))
		return 0;
	while (--size)
		if (counts[size] != counts[0])
			return 0;
	return counts[0];
}

int MPI_Reduce_scatter(const void *in, void *out, const int counts[],
		       MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
	int result, count = even_count(counts, comm);

	if (take(REDUCTION(WEFT_REDUCE_SCATTER, 0, NULL), &result))
		return result;
	return PMPI_Reduce_scatter(in, out, counts, type, op, comm);
}

int MPI_Ireduce_scatter(const void *in, void *out, const int counts[],
			MPI_Datatype type, MPI_Op op, MPI_Comm comm,
			MPI_Request *request)
{
	int result, count = even_count(counts, comm);

	if (take(REDUCTION(WEFT_REDUCE_SCATTER, 0, request), &result))
		return result;
	return PMPI_Ireduce_scatter(in, out, counts, type, op, comm, request);
}
