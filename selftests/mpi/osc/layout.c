// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Random datatypes, each with a plain list of where its elements are. */
#include "layout.h"

int draw(int limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (int)((seed >> 33) % limit);
}

/* The layout is repeated at each of @count @slots, which are spans apart. */
static void layout_repeat(struct layout *layout, const int *slots, int count)
{
	int *places = malloc(sizeof(int) * count * layout->nr_places), last = 0;

	for (int i = 0; i < count; i++) {
		for (int j = 0; j < layout->nr_places; j++)
			places[i * layout->nr_places + j] =
				slots[i] * layout->span + layout->places[j];
		last = slots[i] > last ? slots[i] : last;
	}
	free(layout->places);
	layout->places = places;
	layout->nr_places *= count;
	layout->span *= last + 1;
}

/* Blocks of uneven lengths with uneven gaps, perhaps from the last back. */
static MPI_Datatype indexed_draw(MPI_Datatype old, int *slots, int count)
{
	int *lens = malloc(sizeof(int) * 2 * count), *starts = lens + count;
	int longest = 1 << draw(9), blocks = 0, end = 0, backwards = draw(2);
	MPI_Datatype type;

	for (int left = count; left; left -= lens[blocks++]) {
		lens[blocks] = 1 + draw(left < longest ? left : longest);
		starts[blocks] = end + draw(2);
		end = starts[blocks] + lens[blocks];
	}
	for (int i = 0; i < blocks; i++) {
		if (backwards)
			starts[i] = end - starts[i] - lens[i];
		for (int j = 0; j < lens[i]; j++)
			*slots++ = starts[i] + j;
	}
	MPI_Type_indexed(blocks, lens, starts, old, &type);
	free(lens);
	return type;
}

/* Fills in a slot for each of the @count copies of @old. */
static MPI_Datatype type_draw(MPI_Datatype old, int *slots, int count)
{
	int kind = draw(4), first = kind == 1 ? 1 : 0, whole = count + 2;
	int stride = kind == 2 ? 2 : 1;
	MPI_Datatype type;

	if (kind == 3)
		return indexed_draw(old, slots, count);
	for (int i = 0; i < count; i++)
		slots[i] = first + i * stride;
	if (first)
		MPI_Type_create_subarray(1, &whole, &count, &first, MPI_ORDER_C,
					 old, &type);
	else
		MPI_Type_vector(count, 1, stride, old, &type);
	return type;
}

static void layout_wrap(struct layout *layout, MPI_Datatype element, int count)
{
	int *slots = malloc(sizeof(int) * count);
	MPI_Datatype type = type_draw(layout->type, slots, count);
	MPI_Aint lb, extent;

	layout_repeat(layout, slots, count);
	free(slots);
	layout->span += !draw(4);
	if (layout->type != element)
		MPI_Type_free(&layout->type);
	MPI_Type_get_extent(element, &lb, &extent);
	MPI_Type_create_resized(type, 0, layout->span * extent, &layout->type);
	MPI_Type_free(&type);
}

static void layout_set_count(struct layout *layout, int count)
{
	int *slots = malloc(sizeof(int) * count);

	for (int i = 0; i < count; i++)
		slots[i] = i;
	layout_repeat(layout, slots, count);
	layout->count = count;
	free(slots);
}

void layout_array(struct layout *layout, MPI_Datatype element, int count)
{
	*layout = (struct layout){ element, 1, 1, calloc(1, sizeof(int)), 1 };
	layout_set_count(layout, count);
}

void layout_draw(struct layout *layout, MPI_Datatype element,
		 const int factors[3])
{
	int first = draw(3);

	if (!draw(4)) {
		layout_array(layout, element,
			     factors[0] * factors[1] * factors[2]);
		return;
	}
	layout_array(layout, element, 1);
	layout_wrap(layout, element, factors[first]);
	layout_wrap(layout, element, factors[(first + 1) % 3]);
	MPI_Type_commit(&layout->type);
	layout_set_count(layout, factors[(first + 2) % 3]);
}

void layout_free(struct layout *layout, MPI_Datatype element)
{
	if (layout->type != element)
		MPI_Type_free(&layout->type);
	free(layout->places);
}
