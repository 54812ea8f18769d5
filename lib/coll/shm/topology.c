// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fitting a team's tree to the machine.  Only the team's first member does so,
 * and it asks hwloc only if the team is large and its members are bound.
 */
#include <errno.h>
#include <hwloc.h>
#include <sched.h>

#include "topology.h"
#include "tree.h"

/* The kernel's limit */
#define CPUS_MAX 8192

struct team_cpus team_own_cpus(void)
{
	cpu_set_t set[CPUS_MAX / CPU_SETSIZE];
	struct team_cpus cpus = {};
	int left;

	if (sched_getaffinity(0, sizeof(set), set))
		return cpus;
	while (!CPU_ISSET_S(cpus.first, sizeof(set), set))
		cpus.first++;
	left = CPU_COUNT_S(sizeof(set), set);
	for (cpus.last = cpus.first; left > 1;)
		left -= CPU_ISSET_S(++cpus.last, sizeof(set), set);
	return cpus;
}

/* Other members may be in other cpusets, so this has all CPUs. */
static hwloc_topology_t topology_load(void)
{
	unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
			      HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
	hwloc_topology_t topology;

	if (hwloc_topology_init(&topology))
		return NULL;
	if (!hwloc_topology_set_flags(topology, flags) &&
	    !hwloc_topology_load(topology))
		return topology;
	hwloc_topology_destroy(topology);
	return NULL;
}

static hwloc_obj_t topology_domain(hwloc_topology_t topology,
				   struct team_cpus cpus)
{
	hwloc_obj_t first = hwloc_get_pu_obj_by_os_index(topology, cpus.first);
	hwloc_obj_t last = hwloc_get_pu_obj_by_os_index(topology, cpus.last);

	return first && last ?
		       hwloc_get_common_ancestor_obj(topology, first, last) :
		       hwloc_get_root_obj(topology);
}

static unsigned int domain_first_cpu(hwloc_obj_t domain)
{
	while (domain->first_child)
		domain = domain->first_child;
	return domain->logical_index;
}

static int neighbour_compare(const void *a, const void *b, void *arg)
{
	uint32_t x = ((const struct team_neighbour *)a)->place;
	uint32_t y = ((const struct team_neighbour *)b)->place;
	hwloc_obj_t *domains = arg;
	int order = domain_first_cpu(domains[x]) - domain_first_cpu(domains[y]);

	return order ?: (int)(x - y);
}

static int topology_sort(hwloc_topology_t topology, struct team_neighbour *list,
			 const struct team_cpus *cpus, uint32_t size)
{
	hwloc_obj_t *domains = calloc(size, sizeof(hwloc_obj_t));

	if (!domains)
		return -ENOMEM;
	for (uint32_t place = 0; place < size; place++)
		domains[place] = topology_domain(topology, cpus[place]);
	qsort_r(list, size, sizeof(*list), neighbour_compare, domains);
	for (uint32_t i = 1; i < size; i++) {
		hwloc_obj_t shared = hwloc_get_common_ancestor_obj(
			topology, domains[list[i - 1].place],
			domains[list[i].place]);

		list[i].depth = shared->depth;
	}
	free(domains);
	return 0;
}

/* Give each member its parent.  @topology is loaded on first need, and kept. */
int team_topology_plan(struct hwloc_topology **topology, uint32_t *parents,
		       const struct team_cpus *cpus, uint32_t size)
{
	struct team_neighbour *list = calloc(size, sizeof(*list));
	bool bound = size > 1 &&
		     memcmp(cpus, cpus + 1, (size - 1) * sizeof(*cpus));
	int err = 0;

	if (!list)
		return -ENOMEM;
	for (uint32_t place = 0; place < size; place++)
		list[place].place = place;
	if (bound && !*topology)
		*topology = topology_load();
	if (bound && *topology)
		err = topology_sort(*topology, list, cpus, size);
	team_tree_plan(parents, list, size);
	free(list);
	return err;
}

void team_topology_free(struct hwloc_topology *topology)
{
	if (topology)
		hwloc_topology_destroy(topology);
}
