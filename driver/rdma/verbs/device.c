// SPDX-License-Identifier: GPL-2.0
/* RDMA devices, as they come and go. */
#include <linux/delay.h>
#include <linux/slab.h>

#include "cq.h"
#include "dma_seg.h"
#include "qp.h"
#include "rail.h"
#include "rq.h"
#include "unusable.h"

#define DESTROY_RETRY_MS 500

const struct weft_verbs_ops *weft_verbs_ops __read_mostly;
struct workqueue_struct *weft_cq_wq;
struct workqueue_struct *weft_handover_wq;
struct workqueue_struct *weft_conn_wq;
unsigned int weft_max_segment = WEFT_WINDOW_MAX;

/* Guards devs, last_id and changes to weft_max_segment. */
static DEFINE_MUTEX(devs_lock);
static LIST_HEAD(devs);
static u64 last_id;
/* Where pages are 64 KiB, one for each buffer would be mostly waste. */
static struct kmem_cache *packet_cache;

/* Room for a packet of any length, mapped.  Returns NULL for want of either. */
u8 *weft_packet_buf_alloc(struct weft_dev *dev, u64 *dma,
			  enum dma_data_direction dir)
{
	u8 *bytes = kmem_cache_zalloc(packet_cache, GFP_KERNEL);

	if (!bytes)
		return NULL;
	*dma = ib_dma_map_single(dev->ib, bytes, WEFT_PACKET_MAX, dir);
	if (!ib_dma_mapping_error(dev->ib, *dma))
		return bytes;
	kmem_cache_free(packet_cache, bytes);
	return NULL;
}

void weft_packet_buf_free(struct weft_dev *dev, u8 *bytes, u64 dma,
			  enum dma_data_direction dir)
{
	ib_dma_unmap_single(dev->ib, dma, WEFT_PACKET_MAX, dir);
	kmem_cache_free(packet_cache, bytes);
}

/*
 * Call this and try again, for as long as it takes: the device may still reach
 * the object's memory, which therefore cannot be freed or unpinned.  A driver
 * that has given its device up lets every such call succeed.
 */
void weft_dev_destroy_failed(struct weft_dev *dev, const char *what, int error)
{
	pr_warn_ratelimited("%s cannot destroy a %s: error %d\n",
			    dev_name(&dev->ib->dev), what, error);
	msleep(DESTROY_RETRY_MS);
}

/* Connections are dialed again, and get new queues in place of failed ones. */
static void dev_recover_work(struct work_struct *work)
{
	struct weft_dev *dev = container_of(work, struct weft_dev,
					    recover_work);
	struct weft_rdma_cq *cq;
	struct weft_qp *qp;
	struct weft_rq *rq;

	mutex_lock(&dev->qp_lock);
	if (atomic_xchg(&dev->fatal, 0)) {
		list_for_each_entry(cq, &dev->cqs, node)
			WRITE_ONCE(cq->failed, true);
		list_for_each_entry(rq, &dev->srqs, node)
			WRITE_ONCE(rq->failed, true);
	}
	list_for_each_entry(qp, &dev->qps, node)
		if (READ_ONCE(qp->cq->failed) || READ_ONCE(qp->rq->failed))
			weft_qp_close(qp, -EIO);
	mutex_unlock(&dev->qp_lock);
}

/* From any context, once what @event names has been marked as failed. */
void weft_dev_recover(struct weft_dev *dev, enum ib_event_type event)
{
	pr_warn_ratelimited("%s reports: %s\n", dev_name(&dev->ib->dev),
			    ib_event_msg(event));
	queue_work(weft_conn_wq, &dev->recover_work);
}

static void dev_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct weft_dev *dev = container_of(handler, struct weft_dev, events);

	if (event->event == IB_EVENT_DEVICE_FATAL) {
		atomic_set(&dev->fatal, 1);
		weft_dev_recover(dev, event->event);
	}
	weft_rails_scan_soon();
}

/* Returns why weft cannot work on the device, or NULL. */
static const char *dev_obstacle(struct ib_device *ib)
{
	const struct ib_device_attr *attrs = &ib->attrs;

	if (!ib->kverbs_provider)
		return "its driver serves only programs, not the kernel";
	if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    attrs->max_fast_reg_page_list_len < 2)
		return "it has no fast registration of memory";
	if (attrs->max_qp_wr < WEFT_SQ_DEPTH ||
	    attrs->max_cqe < WEFT_CONN_COMPLETIONS)
		return "its queues are too short";
	return NULL;
}

static void dev_set_limits(struct weft_dev *dev)
{
	struct ib_device *ib = dev->ib;
	size_t mapping = WEFT_WINDOW_MAX;

	if (!ib_uses_virt_dma(ib))
		mapping = min(mapping, dma_max_mapping_size(ib->dma_device));
	/* Only swiotlb has such a limit, and there is no other way to ask. */
	dev->bounces = mapping < WEFT_WINDOW_MAX;
	dev->max_segment = min_t(size_t, mapping, ib_dma_max_seg_size(ib));
	dev->mr_pages = min_t(size_t, mapping / PAGE_SIZE,
			      ib->attrs.max_fast_reg_page_list_len);
}

static struct weft_dev *dev_create(struct ib_device *ib)
{
	struct weft_dev *dev = kzalloc(sizeof(*dev), GFP_KERNEL);

	if (!dev)
		return NULL;
	dev->pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(dev->pd)) {
		kfree(dev);
		return NULL;
	}
	dev->ib = ib;
	dev_set_limits(dev);
	mutex_init(&dev->qp_lock);
	mutex_init(&dev->rq_lock);
	INIT_LIST_HEAD(&dev->qps);
	INIT_LIST_HEAD(&dev->cqs);
	INIT_LIST_HEAD(&dev->srqs);
	INIT_WORK(&dev->recover_work, dev_recover_work);
	weft_mr_pool_init(dev);

	mutex_lock(&devs_lock);
	dev->id = ++last_id;
	list_add_tail(&dev->node, &devs);
	WRITE_ONCE(weft_max_segment, min(weft_max_segment, dev->max_segment));
	mutex_unlock(&devs_lock);
	return dev;
}

/* A device that weft cannot use is accepted too, with no data. */
static int dev_add_one(struct ib_device *ib)
{
	const char *obstacle = dev_obstacle(ib);
	struct weft_dev *dev = obstacle ? NULL : dev_create(ib);

	if (!dev)
		return weft_unusable_add(
			ib, obstacle ?: "it gave weft no protection domain");

	ib_set_client_data(ib, &weft_client, dev);
	INIT_IB_EVENT_HANDLER(&dev->events, ib, dev_event);
	ib_register_event_handler(&dev->events);
	weft_dma_init_nic(dev);
	weft_loopback_init(dev);
	weft_nic_add(&dev->nic);
	weft_rails_add(dev);
	return 0;
}

/* Waits for no process and no peer, only for attached dma-bufs' exporters. */
static void dev_remove_one(struct ib_device *ib, void *data)
{
	struct weft_dev *dev = data;

	if (!dev) {
		weft_unusable_remove(ib);
		return;
	}
	mutex_lock(&devs_lock);
	list_del(&dev->node);
	mutex_unlock(&devs_lock);
	ib_unregister_event_handler(&dev->events);
	weft_rails_remove(dev);
	weft_nic_remove(&dev->nic);

	mutex_lock(&dev->qp_lock);
	weft_rdma_cqs_destroy(dev);
	weft_rqs_destroy(dev);
	mutex_unlock(&dev->qp_lock);
	cancel_work_sync(&dev->recover_work);
	weft_mr_pool_destroy(dev);
	ib_dealloc_pd(dev->pd);
	kfree(dev);
}

void weft_devs_each(void (*fn)(struct weft_dev *dev, void *arg), void *arg)
{
	struct weft_dev *dev;

	mutex_lock(&devs_lock);
	list_for_each_entry(dev, &devs, node)
		fn(dev, arg);
	mutex_unlock(&devs_lock);
}

/* The parameter "rails" may name it now. */
static void dev_rename(struct ib_device *ib, void *data)
{
	weft_rails_scan_soon();
}

struct ib_client weft_client = {
	.name = "weft",
	/* To hear of devices such as EFA too, and say why they are unused. */
	.no_kverbs_req = true,
	.add = dev_add_one,
	.remove = dev_remove_one,
	.rename = dev_rename,
};

int weft_verbs_init(const struct weft_verbs_ops *ops)
{
	int err = -ENOMEM;

	weft_verbs_ops = ops;
	packet_cache = kmem_cache_create("weft_packet", WEFT_PACKET_MAX,
					 dma_get_cache_alignment(),
					 SLAB_HWCACHE_ALIGN, NULL);
	if (!packet_cache)
		return err;
	weft_cq_wq = alloc_workqueue("weft_poll", WQ_HIGHPRI, 0);
	if (!weft_cq_wq)
		goto out_cache;
	weft_handover_wq = alloc_workqueue("weft_handover",
					   WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!weft_handover_wq)
		goto out_cq;
	weft_conn_wq = alloc_workqueue("weft_conn", WQ_UNBOUND, 0);
	if (!weft_conn_wq)
		goto out_handover;
	err = weft_rails_init();
	if (err)
		goto out_conn;
	return 0;

out_conn:
	destroy_workqueue(weft_conn_wq);
out_handover:
	destroy_workqueue(weft_handover_wq);
out_cq:
	destroy_workqueue(weft_cq_wq);
out_cache:
	kmem_cache_destroy(packet_cache);
	return err;
}

/* After weft_rails_exit(), once the session layer queues no more work. */
void weft_verbs_exit(void)
{
	destroy_workqueue(weft_conn_wq);
	destroy_workqueue(weft_handover_wq);
	destroy_workqueue(weft_cq_wq);
	kmem_cache_destroy(packet_cache);
}
