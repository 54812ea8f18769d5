/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Random datatypes, each with a plain list of where its elements are. */
#ifndef MPI_OSC_LAYOUT_H
#define MPI_OSC_LAYOUT_H

#include "job.h"

/**
 * struct layout - a buffer's shape
 * @type: committed
 * @count: of that
 * @nr_places: elements in all
 * @places: of each element, in the type's order, counted in elements
 * @span: more than any place
 */
struct layout {
	MPI_Datatype type;
	int count;
	int nr_places;
	int *places;
	int span;
};

/* A number below @limit.  All ranks draw the same ones. */
int draw(int limit);

/* It has the product of the @factors as its number of elements. */
void layout_draw(struct layout *layout, MPI_Datatype element,
		 const int factors[3]);
void layout_array(struct layout *layout, MPI_Datatype element, int count);
void layout_free(struct layout *layout, MPI_Datatype element);

#endif /* MPI_OSC_LAYOUT_H */
