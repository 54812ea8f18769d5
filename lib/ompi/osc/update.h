/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What an accumulate does to each element.
 *
 * Every update of a target holds its accumulate lock.  Those that are single
 * atomics share it.  All others read, modify and write, and hold it alone.  So
 * any two are atomic against each other, whatever their paths and operations.
 */
#ifndef WEFT_OMPI_OSC_UPDATE_H
#define WEFT_OMPI_OSC_UPDATE_H

#include "access.h"
#include "ticket.h"

/**
 * struct osc_update - an accumulate of any kind
 * @origin: the operands; none with MPI_NO_OP
 * @result: gets the old values, unless its count is 0
 * @op: MPI_REPLACE for a compare-and-swap
 * @compare: for that; else NULL
 * @element: the predefined type of the elements
 * @len: bytes of the target that it covers
 */
struct osc_update {
	struct osc_buffer origin;
	struct osc_buffer result;
	MPI_Op op;
	const void *compare;
	ompi_datatype_t *element;
	size_t len;
};

/* For @len bytes of elements that have no gaps; not for MPI_NO_OP. */
void osc_reduce(MPI_Op op, ompi_datatype_t *element, const void *operands,
		void *values, size_t len);

/* Read, modify and write a part at a time, and wait for the end. */
int osc_update_locked(const struct osc_access *access,
		      const struct osc_update *update);

int osc_update_lock(struct osc_target *target, enum osc_lock_mode mode);
/* As osc_ticket_release_after(). */
int osc_update_unlock(struct osc_batch *batch, enum osc_lock_mode mode);

static inline bool osc_type_is_integer(const ompi_datatype_t *type)
{
	return (type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE) ==
	       OMPI_DATATYPE_FLAG_DATA_INT;
}

#endif /* WEFT_OMPI_OSC_UPDATE_H */
