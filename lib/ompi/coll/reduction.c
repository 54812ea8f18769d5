// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * MPI's datatypes and operations in weft's terms.  All ranks give a reduction
 * the same two, so all get the same answer here.
 */
#include "reduction.h"

/* Above the Fortran handle of every predefined datatype. */
#define HANDLES_MAX 128

#define ARITHMETIC \
	(1 << WEFT_SUM | 1 << WEFT_PROD | 1 << WEFT_MIN | 1 << WEFT_MAX)
#define BITWISE (1 << WEFT_BAND | 1 << WEFT_BOR | 1 << WEFT_BXOR)
#define LOGICAL (1 << WEFT_LAND | 1 << WEFT_LOR | 1 << WEFT_LXOR)

#define COUNT_OF(a) (sizeof(a) / sizeof((a)[0]))

/* @ops has a bit for each enum weft_reduce_op that weft does on @type. */
struct reducible_type {
	uint16_t type;
	uint16_t ops;
};

/* By Fortran handle.  Derived datatypes have handles of their own, or -1. */
static struct reducible_type reducible[HANDLES_MAX];

/* Each gets the type of its size, among every @step from @first to @last. */
static void reductions_add(const MPI_Datatype *list, enum weft_type first,
			   enum weft_type last, int step, unsigned int ops)
{
	for (; *list; list++) {
		unsigned int handle = (*list)->d_f_to_c_index;

		for (uint32_t type = first; type <= last; type += step)
			if (handle < HANDLES_MAX &&
			    weft_type_size(type) == (*list)->super.size)
				reducible[handle] =
					(struct reducible_type){ type, ops };
	}
}

void weft_ompi_reductions_init(void)
{
	static const MPI_Datatype with_sign[] = { MPI_SIGNED_CHAR,
						  MPI_SHORT,
						  MPI_INT,
						  MPI_LONG,
						  MPI_LONG_LONG,
						  MPI_INT8_T,
						  MPI_INT16_T,
						  MPI_INT32_T,
						  MPI_INT64_T,
						  MPI_AINT,
						  MPI_OFFSET,
						  MPI_COUNT,
						  MPI_INTEGER,
						  &ompi_mpi_integer1.dt,
						  &ompi_mpi_integer2.dt,
						  &ompi_mpi_integer4.dt,
						  &ompi_mpi_integer8.dt,
						  NULL };
	static const MPI_Datatype without_sign[] = { MPI_UNSIGNED_CHAR,
						     MPI_UNSIGNED_SHORT,
						     MPI_UNSIGNED,
						     MPI_UNSIGNED_LONG,
						     MPI_UNSIGNED_LONG_LONG,
						     MPI_UINT8_T,
						     MPI_UINT16_T,
						     MPI_UINT32_T,
						     MPI_UINT64_T,
						     MPI_BYTE,
						     NULL };
	static const MPI_Datatype logical[] = { MPI_C_BOOL, MPI_CXX_BOOL,
						MPI_LOGICAL, NULL };
	static const MPI_Datatype real[] = { MPI_FLOAT,
					     MPI_DOUBLE,
					     MPI_REAL,
					     MPI_DOUBLE_PRECISION,
					     &ompi_mpi_real4.dt,
					     &ompi_mpi_real8.dt,
					     NULL };
	static const MPI_Datatype pairs[] = { MPI_C_FLOAT_COMPLEX,
					      MPI_C_DOUBLE_COMPLEX,
					      MPI_CXX_FLOAT_COMPLEX,
					      MPI_CXX_DOUBLE_COMPLEX,
					      MPI_COMPLEX,
					      MPI_DOUBLE_COMPLEX,
					      &ompi_mpi_complex8.dt,
					      &ompi_mpi_complex16.dt,
					      NULL };
	const unsigned int all = ARITHMETIC | BITWISE | LOGICAL;

	reductions_add(with_sign, WEFT_INT8, WEFT_INT64, 2, all);
	reductions_add(without_sign, WEFT_UINT8, WEFT_UINT64, 2, all);
	reductions_add(logical, WEFT_UINT8, WEFT_UINT64, 2, LOGICAL);
	reductions_add(real, WEFT_FP32, WEFT_FP64, 1, ARITHMETIC);
	reductions_add(pairs, WEFT_COMPLEX_FP32, WEFT_COMPLEX_FP64, 1,
		       1 << WEFT_SUM);
}

/* Sets the type and the operation in @coll, or returns false. */
bool weft_ompi_reduction_find(MPI_Datatype type, MPI_Op op,
			      struct weft_coll *coll)
{
	static const MPI_Op ops[] = {
		[WEFT_SUM] = MPI_SUM,	[WEFT_PROD] = MPI_PROD,
		[WEFT_MIN] = MPI_MIN,	[WEFT_MAX] = MPI_MAX,
		[WEFT_BAND] = MPI_BAND, [WEFT_BOR] = MPI_BOR,
		[WEFT_BXOR] = MPI_BXOR, [WEFT_LAND] = MPI_LAND,
		[WEFT_LOR] = MPI_LOR,	[WEFT_LXOR] = MPI_LXOR,
	};
	unsigned int handle = type->d_f_to_c_index, i = 0;

	if (handle >= HANDLES_MAX)
		return false;
	while (i < COUNT_OF(ops) && ops[i] != op)
		i++;
	coll->type = reducible[handle].type;
	coll->op = i;
	return reducible[handle].ops & 1 << i;
}
