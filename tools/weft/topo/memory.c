// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Kinds of memory, and which is near what. */
#include <string.h>

#include "topo.h"

/* Unlabelled memory this much faster than its neighbour is high-bandwidth. */
#define FASTER 1.5

static bool is_below(const struct part *part, const struct part *ancestor)
{
	while (part && part != ancestor)
		part = part->parent;
	return part;
}

/* The CPUs that are nearest to it. */
hwloc_const_bitmap_t part_cpus(const struct part *part)
{
	part = part->home ?: part;
	while (part->parent && (!part->cpus || hwloc_bitmap_iszero(part->cpus)))
		part = part->parent;
	return part->cpus;
}

/* The tree decides where a file names no CPUs. */
bool memory_is_near(const struct part *memory, const struct part *part)
{
	if (!hwloc_bitmap_iszero(part_cpus(memory)))
		return hwloc_bitmap_intersects(part_cpus(memory),
					       part_cpus(part));
	part = part->home ?: part;
	while (part->kind != PART_CPUS)
		part = part->parent;
	return is_below(memory, part);
}

static bool is_labelled(const struct part *memory, const char *label)
{
	return memory->name && !strcmp(memory->name, label);
}

/* Of the nodes that have the same CPUs, Linux numbers their own first. */
static const struct part *owner_of_cpus(const struct topo *topo,
					const struct part *memory)
{
	for_each_part(other, &topo->memories) {
		if (other == memory)
			break;
		if (other->memory == MEMORY_ORDINARY &&
		    hwloc_bitmap_intersects(other->cpus, part_cpus(memory)))
			return other;
	}
	return NULL;
}

static enum memory_kind classify(const struct topo *topo, struct part *memory)
{
	const struct part *owner = owner_of_cpus(topo, memory);
	bool has_cpus = !hwloc_bitmap_iszero(memory->cpus) ||
			hwloc_bitmap_iszero(part_cpus(memory));

	memory->cpuless = owner || !has_cpus;
	if (is_labelled(memory, "GPUMemory"))
		return MEMORY_GPU;
	/* Where it is all that some CPUs have, it is their ordinary memory. */
	if (!memory->cpuless)
		return MEMORY_ORDINARY;
	if (is_labelled(memory, "HBM") || is_labelled(memory, "MCDRAM"))
		return MEMORY_FAST;
	if (owner && owner->bandwidth &&
	    memory->bandwidth >= FASTER * owner->bandwidth)
		return MEMORY_FAST;
	return MEMORY_OTHER;
}

void topo_classify_memories(struct topo *topo)
{
	for_each_part(memory, &topo->memories)
		memory->memory = classify(topo, memory);
}

const char *memory_kind_name(const struct part *memory)
{
	static const char *const names[] = {
		[MEMORY_ORDINARY] = "ordinary",
		[MEMORY_FAST] = "high-bandwidth",
		[MEMORY_GPU] = "gpu",
		[MEMORY_OTHER] = "other",
	};

	return names[memory->memory];
}

/* The NUMA node that @part is on, or NULL if that is unknown. */
const struct part *topo_home(const struct topo *topo, const struct part *part)
{
	const struct part *home = NULL;

	if (part->home)
		return part->home;
	for_each_part(memory, &topo->memories) {
		if (memory->memory != MEMORY_ORDINARY ||
		    !memory_is_near(memory, part))
			continue;
		if (home)
			return NULL;
		home = memory;
	}
	return home;
}

/* The high-bandwidth node nearest to an ordinary one, or NULL. */
const struct part *topo_fast_memory(const struct topo *topo,
				    const struct part *home)
{
	const struct part *best = NULL;

	for_each_part(memory, &topo->memories) {
		if (memory->memory != MEMORY_FAST ||
		    !memory_is_near(memory, home))
			continue;
		if (!best || memory->depth > best->depth ||
		    (memory->depth == best->depth &&
		     memory->bandwidth > best->bandwidth))
			best = memory;
	}
	return best;
}
