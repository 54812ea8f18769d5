/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where a team's members run, among the machine's caches, nodes and sockets. */
#ifndef WEFT_COLL_SHM_TOPOLOGY_H
#define WEFT_COLL_SHM_TOPOLOGY_H

#include <stdint.h>

struct hwloc_topology;

/* The lowest and the highest CPU that a member may run on. */
struct team_cpus {
	uint16_t first;
	uint16_t last;
};

struct team_cpus team_own_cpus(void);
int team_topology_plan(struct hwloc_topology **topology, uint32_t *parents,
		       const struct team_cpus *cpus, uint32_t size);
void team_topology_free(struct hwloc_topology *topology);

#endif /* WEFT_COLL_SHM_TOPOLOGY_H */
