// SPDX-License-Identifier: GPL-2.0
/*
 * The CPU's mapping of a dma-buf.
 *
 * A GPU's driver maps the memory where it is now, and moves it later all the
 * same.  Such memory is therefore mapped on first need, and only while it is
 * pinned.  The reservation lock would not do in place of the pin: before Linux
 * 6.2 the exporter's vmap takes that lock itself.
 */
#include <linux/device.h>
#include <linux/vmalloc.h>

#include "../compat.h"
#include "attach.h"
#include "import.h"
#include "import_work.h"
#include "vmap.h"

/* A pin needs an attachment, and an attachment needs a device. */
static struct device *cpu_device;

int weft_vmap_init(void)
{
	cpu_device = root_device_register("weft");
	return PTR_ERR_OR_ZERO(cpu_device);
}

void weft_vmap_exit(void)
{
	root_device_unregister(cpu_device);
}

/* nouveau and radeon have no pin operation, but export through DRM's core. */
static bool dmabuf_may_move(const struct dma_buf *dmabuf)
{
	return dmabuf->ops->pin || !strcmp(dmabuf->exp_name, "drm");
}

/*
 * A driver whose memory may move maps device memory linearly even if it is
 * fragmented, and nothing says whether it is.
 */
static bool map_is_trusted(const struct dma_buf *dmabuf,
			   const struct iosys_map *map)
{
	return !map->is_iomem || !dmabuf_may_move(dmabuf);
}

/* Asks the exporter itself, for dma_buf_vmap() warns of a refusal. */
static bool dmabuf_can_map(struct dma_buf *dmabuf)
{
	struct iosys_map map = {};
	bool trusted;

	if (!dmabuf->ops->vmap || weft_exporter_vmap(dmabuf, &map))
		return false;
	trusted = map_is_trusted(dmabuf, &map);
	if (dmabuf->ops->vunmap)
		weft_exporter_vunmap(dmabuf, &map);
	return trusted;
}

static void import_map(struct weft_import *import)
{
	if (dma_buf_vmap_unlocked(import->dmabuf, &import->map))
		return;
	if (map_is_trusted(import->dmabuf, &import->map))
		/* Pairs with the acquire in import_is_mapped(). */
		smp_store_release(&import->mapped, true);
	else
		dma_buf_vunmap_unlocked(import->dmabuf, &import->map);
}

static bool import_is_mapped(struct weft_import *import)
{
	/* Pairs with the release in import_map(). */
	return smp_load_acquire(&import->mapped);
}

/*
 * Only memory that is in the host's RAM already is pinned here, since a pin
 * would take the rest away from its GPU.
 */
static void import_pin_and_map(struct weft_import *import)
{
	struct dma_buf *dmabuf = import->dmabuf;
	bool mappable;

	weft_dmabuf_vmap_lock(dmabuf);
	mappable = dmabuf_can_map(dmabuf);
	weft_dmabuf_vmap_unlock(dmabuf);
	if (!mappable)
		return;
	if (!dmabuf_may_move(dmabuf)) {
		import_map(import);
		return;
	}
	import->cpu_pin = weft_dmabuf_pin(import, cpu_device, false);
	if (!import->cpu_pin)
		return;
	import_map(import);
	if (!import->mapped) {
		weft_dmabuf_unpin(import->cpu_pin);
		import->cpu_pin = NULL;
	}
}

void weft_vmap_update(struct weft_import *import, bool ending)
{
	if (!ending) {
		if (atomic_xchg(&import->map_wanted, 0) && !import->mapped)
			import_pin_and_map(import);
		return;
	}
	if (import->mapped)
		dma_buf_vunmap_unlocked(import->dmabuf, &import->map);
	if (import->cpu_pin)
		weft_dmabuf_unpin(import->cpu_pin);
}

int weft_vmap_require(const struct weft_buf *buf)
{
	struct weft_import *import = buf->import;
	int err;

	if (import_is_mapped(import))
		return 0;
	atomic_set(&import->map_wanted, 1);
	err = weft_import_run_work(buf);
	return err ?: import_is_mapped(import) ? 0 : -ENOMEDIUM;
}

/* An exporter that gives the CPU no mapping can still serve a NIC. */
int weft_vmap_import(struct weft_import *import)
{
	struct weft_buf buf = { .mem = import->mem, .import = import };
	unsigned long pfn;
	int err;

	if (dmabuf_may_move(import->dmabuf))
		return 0;
	err = weft_vmap_require(&buf);
	if (err)
		return err == -ENOMEDIUM ? 0 : err;
	if (import->map.is_iomem || !is_vmalloc_addr(import->map.vaddr))
		return 0;
	pfn = vmalloc_to_pfn(import->map.vaddr + import->start);
	import->has_pages = pfn_valid(pfn) && !PageReserved(pfn_to_page(pfn));
	if (import->has_pages)
		import->locality.node = pfn_to_nid(pfn);
	return 0;
}
