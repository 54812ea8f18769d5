// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Soft-reserved memory, in DAX devices.  A process takes a whole device with a
 * flock() that its mapping keeps alive, so the lock ends when the mapping does.
 */
#include <daxctl/libdaxctl.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory.h"

#define extent_of(n) container_of(n, struct weft_extent, node)

/*
 * A region's kind, from the device that made it.  Any other region may hold
 * persistent data, and gets NULL.
 */
static const char *dax_region_kind(struct daxctl_region *region)
{
	char path[PATH_MAX];

	if (!realpath(daxctl_region_get_path(region), path) ||
	    strstr(path, "/ndbus"))
		return NULL;
	if (strstr(path, "/hmem."))
		return WEFT_HIGH_BANDWIDTH;
	return strstr(path, "/ACPI0017:") ? WEFT_HIGH_CAPACITY : NULL;
}

static int dax_add_bank(struct weft_banks *all, struct daxctl_dev *dev,
			const char *kind)
{
	const char *name = daxctl_dev_get_devname(dev);
	long long near = weft_sysfs_number("",
					   "/sys/bus/dax/devices/%s/numa_node",
					   name);
	hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(
		all->topology, (unsigned int)near);
	struct weft_bank *bank;

	bank = weft_bank_add(
		all, node  ?:
			     hwloc_get_obj_by_type(all->topology,
						   HWLOC_OBJ_NUMANODE, 0));
	if (!bank)
		return -ENOMEM;
	snprintf(bank->info.name, sizeof(bank->info.name), "%s", name);
	snprintf(bank->info.kind, sizeof(bank->info.kind), "%s", kind);
	snprintf(bank->info.path, sizeof(bank->info.path), "dax");
	bank->info.size = daxctl_dev_get_size(dev);
	bank->align = daxctl_dev_get_align(dev);
	return 0;
}

int weft_dax_find(struct weft_banks *all)
{
	struct daxctl_region *region;
	struct daxctl_ctx *ctx;
	struct daxctl_dev *dev;
	int err = 0;

	if (daxctl_new(&ctx))
		return -ENOMEM;
	daxctl_region_foreach(ctx, region) {
		const char *kind = dax_region_kind(region);

		daxctl_dev_foreach(region, dev)
			/* A device that is a NUMA node is listed as that. */
			if (kind && !err && daxctl_dev_is_enabled(dev) &&
			    !daxctl_dev_get_memory(dev))
				err = dax_add_bank(all, dev, kind);
	}
	daxctl_unref(ctx);
	return err;
}

static bool dax_is_mapped(const struct weft_bank *bank)
{
	return bank->dax.pid == getpid();
}

bool weft_dax_holds(const struct weft_bank *bank, const void *buf)
{
	return dax_is_mapped(bank) &&
	       (uintptr_t)buf - (uintptr_t)bank->dax.base < bank->info.size;
}

static int dax_map(struct weft_bank *bank, int fd)
{
	size_t size = bank->info.size;
	char *base = weft_map_aligned(size, bank->align);
	int err = 0;

	if (!base)
		return -ENOMEM;
	if (mmap(base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
		 0) == MAP_FAILED ||
	    madvise(base, size, MADV_DONTFORK)) {
		err = -errno;
		munmap(base, size);
		return err;
	}
	bank->dax.pid = getpid();
	bank->dax.base = base;
	list_init(&bank->dax.extents);
	return 0;
}

static int dax_acquire(struct weft_bank *bank, size_t needed)
{
	char path[sizeof("/dev/") + sizeof(bank->info.name)];
	int fd, err;

	snprintf(path, sizeof(path), "/dev/%s", bank->info.name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB))
		err = errno == EWOULDBLOCK ? -EBUSY : -errno;
	else
		err = dax_map(bank, fd);
	if (fd >= 0)
		close(fd);
	if (!err)
		return 0;
	return weft_explain(err, "cannot take %zu bytes from %s: %s", needed,
			    path,
			    err == -EBUSY ? "another process has claimed it" :
					    strerrordesc_np(-err));
}

static void dax_release_if_unused(struct weft_bank *bank)
{
	if (!list_empty(&bank->dax.extents))
		return;
	munmap(bank->dax.base, bank->info.size);
	bank->dax.pid = 0;
}

/* Allocate from the first gap that is large enough. */
int weft_dax_alloc(struct weft_extent *extent)
{
	struct weft_bank *bank = extent->bank;
	struct list *head = &bank->dax.extents, *next;
	int err = dax_is_mapped(bank) ? 0 : dax_acquire(bank, extent->size);
	size_t largest = 0;
	char *from;

	if (err)
		return err;
	for (from = bank->dax.base, next = head->next;; next = next->next) {
		char *to = next == head ? bank->dax.base + bank->info.size :
					  extent_of(next)->start;

		if (to - from >= extent->size)
			break;
		largest = to - from > largest ? to - from : largest;
		if (next == head) {
			dax_release_if_unused(bank);
			return weft_explain(
				-ENOMEM,
				"%s has %zu bytes free in one piece, and %zu are needed",
				bank->info.name, largest, extent->size);
		}
		from = to + extent_of(next)->size;
	}
	extent->start = memset(from, 0, extent->size);
	list_append(next, &extent->node);
	return 0;
}

void weft_dax_free(struct weft_extent *extent)
{
	if (!weft_dax_holds(extent->bank, extent->start))
		return;
	list_del(&extent->node);
	dax_release_if_unused(extent->bank);
}
