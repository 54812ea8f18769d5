/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The node's memories. alloc.c's lock guards the state of all this folder. */
#ifndef WEFT_MEM_MEMORY_H
#define WEFT_MEM_MEMORY_H

#include <hwloc.h>
#include <weft/mem.h>

#include "../api/error.h"
#include "../core/util.h"

#define WEFT_DEFAULT "default"
#define WEFT_HIGH_BANDWIDTH "high-bandwidth"
#define WEFT_HIGH_CAPACITY "high-capacity"

/**
 * struct weft_dax_mapping - a process's mapping of a whole DAX device
 * @pid: the process; in a forked child the other fields mean nothing
 * @base: where the device is mapped
 * @extents: the allocations in it, by address
 */
struct weft_dax_mapping {
	pid_t pid;
	char *base;
	struct list extents;
};

/**
 * struct weft_bank - one memory: a NUMA node or a DAX device
 * @info: what weft_mem_list() gives
 * @node: hwloc's NUMA node, or NULL for a DAX device
 * @home: the nearest NUMA node that has CPUs
 * @align: the alignment that a DAX device's mappings need
 * @dax: a DAX device's mapping, while this process has one
 */
struct weft_bank {
	struct weft_memory info;
	hwloc_obj_t node;
	hwloc_obj_t home;
	size_t align;
	struct weft_dax_mapping dax;
};

/**
 * struct weft_banks - all memories; they last as long as the process
 * @topology: hwloc's view of the machine
 * @distances: between its NUMA nodes, or NULL
 * @banks: the NUMA nodes, then the DAX devices
 * @count: length of @banks
 */
struct weft_banks {
	hwloc_topology_t topology;
	struct hwloc_distances_s *distances;
	struct weft_bank *banks;
	int count;
};

/* An allocation.  Only those of a DAX device are in a list. */
struct weft_extent {
	char *start;
	size_t size;
	struct weft_bank *bank;
	struct list node;
};

/* banks.c */
int weft_banks_find(struct weft_banks *all);
struct weft_bank *weft_bank_add(struct weft_banks *all, hwloc_obj_t home);
uint64_t weft_bank_distance(const struct weft_banks *all,
			    const struct weft_bank *bank, unsigned int cpu);
/* The number after @key in a file of sysfs, or -1. */
long long weft_sysfs_number(const char *key, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* node.c and dax.c.  Given an extent's size and bank, they set its start. */
void *weft_map_aligned(size_t size, size_t align);
int weft_node_alloc(const struct weft_banks *all, struct weft_extent *extent,
		    bool strictly);
int weft_dax_find(struct weft_banks *all);
int weft_dax_alloc(struct weft_extent *extent);
void weft_dax_free(struct weft_extent *extent);
bool weft_dax_holds(const struct weft_bank *bank, const void *buf);

#endif /* WEFT_MEM_MEMORY_H */
