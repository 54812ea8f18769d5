// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each rank gets a GPU, then a NUMA node near it, then cores and NICs. */
#include <stdlib.h>

#include "place.h"

/* A NUMA node that has cores to give, or any if the topology names no CPUs. */
struct node {
	const struct part *memory;
	int *cores;
	int nr_cores;
	int nr_ranks;
	int served;
};

struct plan {
	const struct topo *topo;
	struct node *nodes;
	int nr_nodes;
	struct rank *ranks;
	int count;
	int ranks_per_core;
	/* By rank: an index into @nodes. */
	int *homes;
};

static void find_nodes(struct plan *plan)
{
	const struct parts *cores = &plan->topo->cores;
	bool *taken = zalloc(cores->count, sizeof(*taken));

	plan->nodes = zalloc(plan->topo->memories.count, sizeof(*plan->nodes));
	for_each_part(memory, &plan->topo->memories) {
		struct node node = { .memory = memory,
				     .cores = zalloc(cores->count,
						     sizeof(int)) };

		for (int i = 0; i < cores->count; i++) {
			if (taken[i] || memory->memory != MEMORY_ORDINARY ||
			    !hwloc_bitmap_intersects(memory->cpus,
						     cores->at[i]->cpus))
				continue;
			node.cores[node.nr_cores++] = i;
			taken[i] = true;
		}
		if (node.nr_cores || (memory->memory == MEMORY_ORDINARY &&
				      !topo_names_cpus(plan->topo)))
			plan->nodes[plan->nr_nodes++] = node;
		else
			free(node.cores);
	}
	free(taken);
}

/* The fewest ranks that the busiest core must take. */
static int ranks_per_core(const struct plan *plan)
{
	int cores = 0;

	for (int i = 0; i < plan->nr_nodes; i++)
		cores += plan->nodes[i].nr_cores;
	return cores ? (plan->count + cores - 1) / cores : plan->count;
}

/* Lower is better: room first, then nearness, then fewer ranks a core. */
static double cost(const struct plan *plan, const struct node *node,
		   const struct part *gpu)
{
	int room = plan->ranks_per_core * (node->nr_cores ?: 1);
	bool far = gpu && !memory_is_near(node->memory, gpu);
	bool full = node->nr_ranks >= room;

	return 4 * full + 2 * far + (node->nr_ranks + 0.5) / room;
}

static int cheapest_node(const struct plan *plan, const struct part *gpu)
{
	int best = 0;

	for (int i = 1; i < plan->nr_nodes; i++)
		if (cost(plan, &plan->nodes[i], gpu) <
		    cost(plan, &plan->nodes[best], gpu))
			best = i;
	return best;
}

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static bool near_same_nodes(const struct plan *plan, const struct part *a,
			    const struct part *b)
{
	for (int i = 0; a != b && i < plan->nr_nodes; i++)
		if (memory_is_near(plan->nodes[i].memory, a) !=
		    memory_is_near(plan->nodes[i].memory, b))
			return false;
	return true;
}

static void choose_homes(struct plan *plan)
{
	const struct rank *ranks = plan->ranks;
	int first = 0;

	plan->ranks_per_core = ranks_per_core(plan);
	for (int i = 0; i < plan->count; i++)
		plan->homes[i] = -1;
	/* A rank takes a far core only when all have had the near ones. */
	for (int pass = 0; pass < 2; pass++) {
		for (int i = 0; i < plan->count; i++) {
			const struct part *gpu = ranks[i].gpu;
			struct node *node;

			if (plan->homes[i] >= 0)
				continue;
			node = &plan->nodes[cheapest_node(plan, gpu)];
			if (!pass && gpu && !memory_is_near(node->memory, gpu))
				continue;
			plan->homes[i] = node - plan->nodes;
			node->nr_ranks++;
		}
	}
	/* Neighbouring ranks talk most, so they share a node where they can. */
	for (int i = 1; i <= plan->count; i++) {
		if (i < plan->count &&
		    near_same_nodes(plan, ranks[i].gpu, ranks[first].gpu))
			continue;
		qsort(plan->homes + first, i - first, sizeof(int), by_value);
		first = i;
	}
}

static void give_cores(struct plan *plan, struct rank *rank, struct node *node)
{
	int turn = node->served++;
	int at = turn * node->nr_cores / node->nr_ranks;
	int end = (turn + 1) * node->nr_cores / node->nr_ranks;

	rank->home = node->memory;
	rank->cores = must_have(hwloc_bitmap_alloc());
	rank->cpus = must_have(hwloc_bitmap_alloc());
	if (!node->nr_cores)
		return;
	do {
		hwloc_bitmap_set(rank->cores, node->cores[at]);
		hwloc_bitmap_or(rank->cpus, rank->cpus,
				plan->topo->cores.at[node->cores[at]]->cpus);
	} while (++at < end);
}

struct rank *place_ranks(const struct topo *topo, const struct parts *gpus,
			 int count)
{
	struct plan plan = { .topo = topo, .count = count };

	find_nodes(&plan);
	if (plan.nr_nodes) {
		plan.ranks = zalloc(count, sizeof(*plan.ranks));
		plan.homes = zalloc(count, sizeof(*plan.homes));
		/*
		 * Fewer ranks than GPUs are spread, to share the fewest links.
		 */
		for (int i = 0; i < count && gpus->count; i++)
			plan.ranks[i].gpu = gpus->at[i * gpus->count / count];
		choose_homes(&plan);
		for (int i = 0; i < count; i++)
			give_cores(&plan, &plan.ranks[i],
				   &plan.nodes[plan.homes[i]]);
		place_nics(topo, plan.ranks, count);
	}
	for (int i = 0; i < plan.nr_nodes; i++)
		free(plan.nodes[i].cores);
	free(plan.nodes);
	free(plan.homes);
	return plan.ranks;
}

void place_free(struct rank *ranks, int count)
{
	for (int i = 0; ranks && i < count; i++) {
		hwloc_bitmap_free(ranks[i].cores);
		hwloc_bitmap_free(ranks[i].cpus);
		free(ranks[i].nics.at);
	}
	free(ranks);
}
