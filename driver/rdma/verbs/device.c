// SPDX-License-Identifier: GPL-2.0
/* RDMA devices, as they come and go. */
#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "rail.h"
#include "srq.h"

const struct weft_verbs_ops *weft_verbs_ops __read_mostly;
struct workqueue_struct *weft_cq_wq;
struct workqueue_struct *weft_conn_wq;

static atomic64_t last_id;

static const char *dev_missing_feature(struct ib_device *ib)
{
	const struct ib_device_attr *attrs = &ib->attrs;

	if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    attrs->max_fast_reg_page_list_len < WEFT_WINDOW_PAGES)
		return "fast registration of 1 MiB";
	if (!attrs->max_srq)
		return "shared receive queues";
	if (attrs->max_qp_wr < WEFT_SQ_DEPTH ||
	    attrs->max_cqe < WEFT_CONN_COMPLETIONS)
		return "queues of enough depth";
	return NULL;
}

static void dev_port_event(struct ib_event_handler *handler,
			   struct ib_event *event)
{
	weft_rails_scan_soon();
}

static int dev_add_one(struct ib_device *ib)
{
	const char *missing = dev_missing_feature(ib);
	struct weft_dev *dev;
	int err;

	if (missing) {
		pr_info("not using %s, which lacks %s\n", dev_name(&ib->dev),
			missing);
		return -EOPNOTSUPP;
	}
	dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	dev->ib = ib;
	dev->id = atomic64_inc_return(&last_id);
	dev->max_sge = min_t(u32, ib->attrs.max_send_sge, WEFT_MAX_SGE);
	mutex_init(&dev->qp_lock);
	INIT_LIST_HEAD(&dev->cqs);
	INIT_LIST_HEAD(&dev->srqs);
	dev->pd = ib_alloc_pd(ib, 0);
	err = PTR_ERR_OR_ZERO(dev->pd);
	if (err)
		goto out_dev;

	ib_set_client_data(ib, &weft_client, dev);
	INIT_IB_EVENT_HANDLER(&dev->events, ib, dev_port_event);
	ib_register_event_handler(&dev->events);
	dev->nic.id = dev->id;
	dev->nic.dev = ib->dma_device ?: &ib->dev;
	dev->nic.software = ib_uses_virt_dma(ib);
	weft_nic_add(&dev->nic);
	weft_rails_add(dev);
	return 0;

out_dev:
	kfree(dev);
	pr_warn("cannot use %s: error %d\n", dev_name(&ib->dev), err);
	return err;
}

/* Waits for no process and no peer, only for attached dma-bufs' exporters. */
static void dev_remove_one(struct ib_device *ib, void *data)
{
	struct weft_dev *dev = data;

	ib_unregister_event_handler(&dev->events);
	weft_rails_remove(dev);
	weft_nic_remove(&dev->nic);
	weft_rdma_cqs_destroy(dev);
	weft_srqs_destroy(dev);
	ib_dealloc_pd(dev->pd);
	kfree(dev);
}

/* The parameter "rails" may name it now. */
static void dev_rename(struct ib_device *ib, void *data)
{
	weft_rails_scan_soon();
}

struct ib_client weft_client = {
	.name = "weft",
	.add = dev_add_one,
	.remove = dev_remove_one,
	.rename = dev_rename,
};

int weft_verbs_init(const struct weft_verbs_ops *ops)
{
	int err = -ENOMEM;

	weft_verbs_ops = ops;
	weft_cq_wq = alloc_workqueue("weft_poll", WQ_HIGHPRI, 0);
	if (!weft_cq_wq)
		return err;
	weft_conn_wq = alloc_workqueue("weft_conn", WQ_UNBOUND, 0);
	if (!weft_conn_wq)
		goto out_cq;
	err = weft_rails_init();
	if (err)
		goto out_conn;
	return 0;

out_conn:
	destroy_workqueue(weft_conn_wq);
out_cq:
	destroy_workqueue(weft_cq_wq);
	return err;
}

/* After weft_rails_exit(), once the session layer queues no more work. */
void weft_verbs_exit(void)
{
	destroy_workqueue(weft_conn_wq);
	destroy_workqueue(weft_cq_wq);
}
