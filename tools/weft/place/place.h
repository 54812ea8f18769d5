/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where each process of a job goes. */
#ifndef TOOL_PLACE_H
#define TOOL_PLACE_H

#include "../topo/topo.h"

#define PLACE_MAX_RANKS 16384

/**
 * struct rank - one process
 * @gpu: or NULL if there is none
 * @home: its NUMA node
 * @nics: some of those nearest to its GPU, or else to its node
 * @cores: by hwloc's logical number
 * @cpus: those cores' hardware threads, by the operating system's number
 *
 * @cores and @cpus are empty if the topology names no CPUs.
 */
struct rank {
	const struct part *gpu;
	const struct part *home;
	struct parts nics;
	hwloc_bitmap_t cores;
	hwloc_bitmap_t cpus;
};

/* Returns NULL if the topology names CPUs, but none that may be used. */
struct rank *place_ranks(const struct topo *topo, const struct parts *gpus,
			 int count);
void place_free(struct rank *ranks, int count);

/* Divides the NICs among ranks that have their GPUs and NUMA nodes. */
void place_nics(const struct topo *topo, struct rank *ranks, int count);

/* The GPUs in @list, or for NULL those that the environment leaves visible. */
struct parts visible_gpus(const struct topo *topo, const char *list);

#endif /* TOOL_PLACE_H */
