// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the memories, and ranking them by what the firmware says of each. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "memory.h"

#define NODES "/sys/devices/system/node"

long long weft_sysfs_number(const char *key, const char *format, ...)
{
	char path[PATH_MAX], line[256], *at = NULL;
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	file = fopen(path, "re");
	if (!file)
		return -1;
	while (!at && fgets(line, sizeof(line), file))
		at = strstr(line, key);
	fclose(file);
	return at ? strtoll(at + strlen(key), NULL, 0) : -1;
}

/* Ask sysfs, since hwloc also gives a node the CPUs that are merely near. */
static bool node_has_cpus(hwloc_obj_t node)
{
	char path[sizeof(NODES) + 32];
	FILE *file;
	bool has;

	snprintf(path, sizeof(path), NODES "/node%u/cpulist", node->os_index);
	file = fopen(path, "re");
	/* A kernel without NUMA has the one node. */
	if (!file)
		return true;
	has = fgetc(file) != '\n';
	fclose(file);
	return has;
}

static hwloc_obj_t next_node(hwloc_topology_t topology, hwloc_obj_t node)
{
	return hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node);
}

static hwloc_obj_t node_home(hwloc_topology_t topology, hwloc_obj_t node)
{
	hwloc_obj_t home = NULL;

	if (node_has_cpus(node))
		return node;
	while ((home = next_node(topology, home)))
		if (hwloc_bitmap_intersects(home->cpuset, node->cpuset) &&
		    node_has_cpus(home))
			return home;
	return node;
}

static uint64_t node_bandwidth(hwloc_topology_t topology, hwloc_obj_t node)
{
	struct hwloc_location best;
	hwloc_uint64_t value;

	return hwloc_memattr_get_best_initiator(topology,
						HWLOC_MEMATTR_ID_BANDWIDTH,
						node, 0, &best, &value) ?
		       0 :
		       value;
}

static const char *node_kind(hwloc_topology_t topology, hwloc_obj_t node,
			     hwloc_obj_t home)
{
	uint64_t own = node_bandwidth(topology, node);
	uint64_t usual = node_bandwidth(topology, home);
	const char *type = node->subtype ?: "";

	if (node == home)
		return WEFT_DEFAULT;
	if (own && usual)
		return own > usual ? WEFT_HIGH_BANDWIDTH : WEFT_HIGH_CAPACITY;
	if (!strcmp(type, "HBM") || !strcmp(type, "MCDRAM") ||
	    !strcmp(type, "GPUMemory"))
		return WEFT_HIGH_BANDWIDTH;
	return WEFT_HIGH_CAPACITY;
}

/* @near is a NUMA node near the memory.  The next call moves all banks. */
struct weft_bank *weft_bank_add(struct weft_banks *all, hwloc_obj_t near)
{
	struct weft_bank *bank = reallocarray(all->banks, all->count + 1,
					      sizeof(*bank));

	if (!bank)
		return NULL;
	all->banks = bank;
	bank += all->count++;
	*bank = (struct weft_bank){ .home = node_home(all->topology, near) };
	hwloc_bitmap_list_snprintf(bank->info.cpus, sizeof(bank->info.cpus),
				   near->cpuset);
	return bank;
}

static int banks_add_node(struct weft_banks *all, hwloc_obj_t node)
{
	struct weft_bank *bank = weft_bank_add(all, node);
	struct weft_memory *info;

	if (!bank)
		return -ENOMEM;
	bank->node = node;
	info = &bank->info;
	snprintf(info->name, sizeof(info->name), "node%u", node->os_index);
	snprintf(info->kind, sizeof(info->kind), "%s",
		 node_kind(all->topology, node, bank->home));
	snprintf(info->path, sizeof(info->path), "%s",
		 node == bank->home ? "node" : "driver-managed");
	info->size = node->attr->numanode.local_memory;
	info->bandwidth = node_bandwidth(all->topology, node);
	return 0;
}

int weft_banks_find(struct weft_banks *all)
{
	hwloc_obj_t node = NULL;
	unsigned int one = 1;
	int err = 0;

	if (hwloc_topology_init(&all->topology))
		return -ENOMEM;
	hwloc_topology_set_cache_types_filter(all->topology,
					      HWLOC_TYPE_FILTER_KEEP_NONE);
	hwloc_topology_set_flags(all->topology,
				 HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
	if (hwloc_topology_load(all->topology))
		err = -ENOMEM;
	while (!err && (node = next_node(all->topology, node)))
		if (node->attr->numanode.local_memory)
			err = banks_add_node(all, node);
	err = err ?: weft_dax_find(all);
	if (!err) {
		hwloc_distances_get_by_type(all->topology, HWLOC_OBJ_NUMANODE,
					    &one, &all->distances, 0, 0);
		return 0;
	}
	hwloc_topology_destroy(all->topology);
	free(all->banks);
	*all = (struct weft_banks){};
	return err;
}

/* 0 for memory local to @cpu, or else the firmware's NUMA distance. */
uint64_t weft_bank_distance(const struct weft_banks *all,
			    const struct weft_bank *bank, unsigned int cpu)
{
	hwloc_obj_t place = bank->node ?: bank->home;
	hwloc_uint64_t there = 1, back;

	if (hwloc_bitmap_isset(place->cpuset, cpu))
		return 0;
	for (int i = 0; all->distances && i < all->count; i++) {
		hwloc_obj_t home = all->banks[i].home;

		if (hwloc_bitmap_isset(home->cpuset, cpu)) {
			hwloc_distances_obj_pair_values(all->distances, home,
							bank->home, &there,
							&back);
			break;
		}
	}
	return there;
}
