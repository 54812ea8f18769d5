// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Allocating by kind: which memories to try, and in what order. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct weft_banks all;
/* A tree of struct weft_extent. */
static void *extents;

struct bank_candidate {
	struct weft_bank *bank;
	uint64_t distance;
	uint64_t merit;
};

static int mem_lock(void)
{
	int err;

	pthread_mutex_lock(&lock);
	err = all.topology ? 0 : weft_banks_find(&all);
	if (!err)
		return 0;
	pthread_mutex_unlock(&lock);
	return weft_explain(err, "cannot read the machine's topology");
}

static int mem_unlock(int result)
{
	pthread_mutex_unlock(&lock);
	return result;
}

int weft_mem_list(struct weft_memory *list, int max)
{
	int err = mem_lock();

	if (err)
		return err;
	for (int i = 0; i < all.count && i < max; i++)
		list[i] = all.banks[i].info;
	return mem_unlock(all.count);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_candidates(const void *a, const void *b)
{
	const struct bank_candidate *x = a, *y = b;

	return compare_numbers(x->distance, y->distance)   ?:
		       compare_numbers(y->merit, x->merit) ?:
		       strverscmp(x->bank->info.name, y->bank->info.name);
}

static int compare_extents(const void *a, const void *b)
{
	const struct weft_extent *x = a, *y = b;

	return compare_numbers((uintptr_t)x->start, (uintptr_t)y->start);
}

/* List the memories whose kind or name is @kind, best first. */
static int mem_rank_banks(const char *kind, struct bank_candidate *list)
{
	bool by_size = !strcmp(kind, WEFT_HIGH_CAPACITY);
	int count = 0, cpu = sched_getcpu();

	for (struct weft_bank *bank = all.banks; bank < all.banks + all.count;
	     bank++) {
		bool named = !strcmp(kind, bank->info.name);

		if (named || !strcmp(kind, bank->info.kind))
			list[count++] = (struct bank_candidate){
				bank,
				named ? 0 : weft_bank_distance(&all, bank, cpu),
				by_size ? bank->info.size :
					  bank->info.bandwidth,
			};
	}
	qsort(list, count, sizeof(*list), compare_candidates);
	return count;
}

static int extent_place(struct weft_extent *extent, const char *kind,
			bool required)
{
	struct bank_candidate *list = alloca(all.count * sizeof(*list));
	bool ordinary = !required && !strcmp(kind, WEFT_DEFAULT);
	int count = mem_rank_banks(kind, list), err;

	err = weft_explain(
		-ENOENT,
		"this node has no %s memory for the %zu bytes that are needed; 'weft info' lists what it has",
		kind, extent->size);
	for (int i = 0; i < count && err; i++) {
		if (!required && !ordinary && list[i].distance)
			break;
		extent->bank = list[i].bank;
		err = extent->bank->node ?
			      weft_node_alloc(&all, extent, !ordinary) :
			      weft_dax_alloc(extent);
	}
	return err && !required && !ordinary ?
		       extent_place(extent, WEFT_DEFAULT, false) :
		       err;
}

static void extent_release(struct weft_extent *extent)
{
	if (extent->bank->node)
		munmap(extent->start, extent->size);
	else
		weft_dax_free(extent);
}

static bool mem_kind_is_valid(const char *kind)
{
	return kind && (!strcmp(kind, WEFT_DEFAULT) ||
			!strcmp(kind, WEFT_HIGH_BANDWIDTH) ||
			!strcmp(kind, WEFT_HIGH_CAPACITY) ||
			!strncmp(kind, "node", 4) || !strncmp(kind, "dax", 3));
}

static int extent_alloc(struct weft_extent *extent, const char *kind,
			bool required)
{
	int err = extent_place(extent, kind, required);
	struct weft_extent **entry;

	if (err)
		return err;
	entry = tsearch(extent, &extents, compare_extents);
	if (!entry) {
		extent_release(extent);
		return weft_explain(-ENOMEM, "out of memory");
	}
	/*
	 * Replace any entry that a parent's DAX mapping left at this address.
	 */
	*entry = extent;
	return 0;
}

int weft_mem_alloc(void **buf, size_t size, const char *kind, uint32_t flags)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct weft_extent *extent;
	int err;

	if (!mem_kind_is_valid(kind))
		return weft_explain(
			-EINVAL,
			"'%s' is not default, high-bandwidth, high-capacity, or the name of a node or DAX device",
			kind ?: "");
	if (!size || size > SSIZE_MAX || flags & ~WEFT_MEM_REQUIRE)
		return weft_explain(-EINVAL, "the size or a flag is not valid");
	extent = calloc(1, sizeof(*extent));
	if (!extent)
		return weft_explain(-ENOMEM, "out of memory");
	extent->size = (size + page - 1) / page * page;
	err = mem_lock() ?:
			   mem_unlock(extent_alloc(extent, kind,
						   flags & WEFT_MEM_REQUIRE));
	if (err)
		free(extent);
	else
		*buf = extent->start;
	return err;
}

int weft_mem_free(void *buf)
{
	struct weft_extent key = { .start = buf }, **entry, *extent;

	if (!buf)
		return 0;
	pthread_mutex_lock(&lock);
	entry = tfind(&key, &extents, compare_extents);
	if (!entry)
		return mem_unlock(weft_explain(
			-EINVAL, "%p is not from weft_mem_alloc()", buf));
	extent = *entry;
	tdelete(&key, &extents, compare_extents);
	extent_release(extent);
	free(extent);
	return mem_unlock(0);
}

static int mem_locate(const void *buf, size_t len, hwloc_nodeset_t nodes,
		      struct weft_memory *memory)
{
	if (hwloc_get_area_memlocation(all.topology, buf, len, nodes,
				       HWLOC_MEMBIND_BYNODESET))
		hwloc_bitmap_zero(nodes);
	for (struct weft_bank *bank = all.banks + all.count;
	     bank-- > all.banks;) {
		if (bank->node ?
			    hwloc_bitmap_isequal(nodes, bank->node->nodeset) :
			    weft_dax_holds(bank, buf)) {
			*memory = bank->info;
			return 0;
		}
	}
	if (hwloc_bitmap_iszero(nodes))
		return weft_explain(-ENODATA, "none of the pages is present");
	return weft_explain(-EXDEV, "the pages are in %d memories",
			    hwloc_bitmap_weight(nodes));
}

int weft_mem_where(const void *buf, size_t len, struct weft_memory *memory)
{
	hwloc_nodeset_t nodes = hwloc_bitmap_alloc();
	int err;

	if (!nodes)
		return weft_explain(-ENOMEM, "out of memory");
	err = mem_lock() ?: mem_unlock(mem_locate(buf, len, nodes, memory));
	hwloc_bitmap_free(nodes);
	return err;
}
