// SPDX-License-Identifier: GPL-2.0
/*
 * The CPU's mapping of a dma-buf.
 *
 * A GPU's driver maps the memory where it is now, and moves it later all the
 * same.  Such memory is therefore mapped only if no NIC can follow it, and is
 * pinned for that.  The reservation lock would not do in place of the pin:
 * before Linux 6.2 the exporter's vmap takes that lock itself.
 */
#include <linux/device.h>
#include <linux/vmalloc.h>

#include "../compat.h"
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
bool weft_dmabuf_may_move(const struct dma_buf *dmabuf)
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
	return !map->is_iomem || !weft_dmabuf_may_move(dmabuf);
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
	import->mapped = map_is_trusted(import->dmabuf, &import->map);
	if (!import->mapped)
		dma_buf_vunmap_unlocked(import->dmabuf, &import->map);
}

/* Nothing is mapped through the attachment. */
static void cpu_pin_move_notify(struct dma_buf_attachment *attach)
{
}

static const struct dma_buf_attach_ops cpu_importer_ops = {
	.invalidate_mappings = cpu_pin_move_notify,
};

/*
 * An exporter without a pin operation keeps the memory in place while anything
 * is attached.  A dynamic attachment would have it mapped for DMA at once,
 * which the CPU's device cannot be.
 */
static struct dma_buf_attachment *cpu_pin_get(struct dma_buf *dmabuf)
{
	struct dma_buf_attachment *attach;
	int err;

	if (!dmabuf->ops->pin)
		attach = dma_buf_attach(dmabuf, cpu_device);
	else
		attach = dma_buf_dynamic_attach(dmabuf, cpu_device,
						&cpu_importer_ops, NULL);
	if (IS_ERR(attach))
		return NULL;
	if (!dmabuf->ops->pin)
		return attach;
	dma_resv_lock(dmabuf->resv, NULL);
	err = dma_buf_pin(attach);
	dma_resv_unlock(dmabuf->resv);
	if (!err)
		return attach;
	dma_buf_detach(dmabuf, attach);
	return NULL;
}

static void cpu_pin_put(struct dma_buf_attachment *attach)
{
	struct dma_buf *dmabuf = attach->dmabuf;

	if (dmabuf->ops->pin) {
		dma_resv_lock(dmabuf->resv, NULL);
		dma_buf_unpin(attach);
		dma_resv_unlock(dmabuf->resv);
	}
	dma_buf_detach(dmabuf, attach);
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
	if (!weft_dmabuf_may_move(dmabuf)) {
		import_map(import);
		return;
	}
	import->cpu_pin = cpu_pin_get(dmabuf);
	if (import->cpu_pin && weft_import_await_move(import))
		import_map(import);
}

void weft_vmap_update(struct weft_import *import, bool ending)
{
	if (!ending) {
		if (atomic_xchg(&import->map_wanted, 0))
			import_pin_and_map(import);
		return;
	}
	if (import->mapped)
		dma_buf_vunmap_unlocked(import->dmabuf, &import->map);
	if (import->cpu_pin)
		cpu_pin_put(import->cpu_pin);
}

int weft_vmap_import(const struct weft_buf *buf)
{
	struct weft_import *import = buf->import;
	unsigned long pfn;
	int err;

	atomic_set(&import->map_wanted, 1);
	err = weft_import_run_work(buf);
	if (err || !import->mapped)
		return err ?: -ENOMEDIUM;
	if (import->map.is_iomem || !is_vmalloc_addr(import->map.vaddr))
		return 0;
	pfn = vmalloc_to_pfn(import->map.vaddr + import->start);
	import->has_pages = pfn_valid(pfn) && !PageReserved(pfn_to_page(pfn));
	if (import->has_pages && !import->locality.on_pci)
		import->locality.node = pfn_to_nid(pfn);
	return 0;
}
