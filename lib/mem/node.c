// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory of a NUMA node. */
#include <errno.h>
#include <sys/mman.h>

#include "memory.h"

#define HUGE_PAGE (2UL << 20)

/* Returns a private anonymous mapping, or NULL. */
void *weft_map_aligned(size_t size, size_t align)
{
	char *map = mmap(NULL, size + align, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t skip;

	if (map == MAP_FAILED)
		return NULL;
	skip = align ? -(uintptr_t)map % align : 0;
	munmap(map, skip);
	munmap(map + skip + size, align - skip);
	return map + skip;
}

static int extent_bind(const struct weft_banks *all,
		       const struct weft_extent *extent, int flags)
{
	return hwloc_set_area_membind(all->topology, extent->start,
				      extent->size, extent->bank->node->nodeset,
				      HWLOC_MEMBIND_BIND,
				      HWLOC_MEMBIND_BYNODESET | flags);
}

/* Counts the page cache as free, since the kernel would reclaim it. */
static uint64_t node_free_bytes(hwloc_obj_t node)
{
	static const char *const keys[] = { "MemFree:", "Inactive(file):",
					    "Active(file):" };
	long long kib = 0;

	for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++)
		kib += weft_sysfs_number(
			keys[i], "/sys/devices/system/node/node%u/meminfo",
			node->os_index);
	return kib < 0 ? node->attr->numanode.local_memory :
			 (uint64_t)kib << 10;
}

/*
 * Pages that are bound to a full node bring on the out-of-memory killer.  So
 * the extent only prefers the node while its pages are faulted in, and is bound
 * once all are seen to be there.
 */
static bool extent_populate(const struct weft_banks *all,
			    const struct weft_extent *extent)
{
	hwloc_nodeset_t found = hwloc_bitmap_alloc();
	bool filled;

	filled = found &&
		 !madvise(extent->start, extent->size, MADV_POPULATE_WRITE) &&
		 !hwloc_get_area_memlocation(all->topology, extent->start,
					     extent->size, found,
					     HWLOC_MEMBIND_BYNODESET) &&
		 hwloc_bitmap_isequal(found, extent->bank->node->nodeset) &&
		 !extent_bind(all, extent, HWLOC_MEMBIND_STRICT);
	hwloc_bitmap_free(found);
	return filled;
}

/* Unless @strictly, the kernel may put pages elsewhere. */
int weft_node_alloc(const struct weft_banks *all, struct weft_extent *extent,
		    bool strictly)
{
	uint64_t room = strictly ? node_free_bytes(extent->bank->node) :
				   UINT64_MAX;
	const char *name = extent->bank->info.name;

	if (extent->size > room)
		return weft_explain(-ENOMEM,
				    "%s has %ju bytes free, and %zu are needed",
				    name, (uintmax_t)room, extent->size);
	extent->start = weft_map_aligned(extent->size,
					 extent->size < HUGE_PAGE ? 0 :
								    HUGE_PAGE);
	if (!extent->start)
		return weft_explain(-ENOMEM, "cannot map %zu bytes",
				    extent->size);
	madvise(extent->start, extent->size, MADV_HUGEPAGE);
	if (!extent_bind(all, extent, 0) && strictly &&
	    extent_populate(all, extent))
		return 0;
	if (!strictly)
		return 0;
	munmap(extent->start, extent->size);
	return weft_explain(-ENOMEM,
			    "%s cannot supply the %zu bytes that are needed",
			    name, extent->size);
}
