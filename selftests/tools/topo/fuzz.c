// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The topology readers on any bytes.  What they accept must be printable, and
 * must give every rank a core and a NIC, if it names any.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "tools/weft/command.h"
#include "tools/weft/place/place.h"

#define RANKS 5

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Most changes to XML only break its syntax, so prefer those to one value. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size,
			       unsigned int seed)
{
	uint8_t *start, *end, value[64];
	size_t at = size ? seed % size : 0, old, len;

	start = memmem(data + at, size - at, "=\"", 2);
	end = start ? memchr(start + 2, '"', data + size - start - 2) : NULL;
	old = end ? end - start - 2 : SIZE_MAX;
	if (seed >> 16 & 1 && seed >> 17 & 1)
		old = SIZE_MAX;
	if (old > sizeof(value))
		return LLVMFuzzerMutate(data, size, max_size);
	memcpy(value, start + 2, old);
	len = LLVMFuzzerMutate(value, old, sizeof(value));
	if (size - old + len > max_size)
		return LLVMFuzzerMutate(data, size, max_size);
	memmove(start + 2 + len, end, data + size - end);
	memcpy(start + 2, value, len);
	return size - old + len;
}

static void use(const struct topo *topo)
{
	struct rank *ranks = place_ranks(topo, &topo->gpus, RANKS);

	for (int i = 0; ranks && i < RANKS; i++) {
		assert(!hwloc_bitmap_iszero(ranks[i].cpus) ||
		       !topo_names_cpus(topo));
		assert(!ranks[i].nics.count == !topo->nics.count);
	}
	place_free(ranks, RANKS);
	topo_print_text(topo);
	topo_print_json(topo);
	topo_print_dot(topo);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct topo topo = {};

	topo_parse(&topo, (const char *)data, size);
	if (!topo.error)
		topo_finish(&topo);
	if (!topo.error)
		use(&topo);
	topo_free(&topo);
	return 0;
}
