// SPDX-License-Identifier: GPL-2.0
/* The list of RDMA devices that weft cannot use. */
#include <linux/slab.h>

#include "unusable.h"

struct unusable_dev {
	struct list_head node;
	struct ib_device *ib;
	const char *reason;
};

static DEFINE_SPINLOCK(unusable_lock);
static LIST_HEAD(unusable_devs);

/* @reason is a constant. */
int weft_unusable_add(struct ib_device *ib, const char *reason)
{
	struct unusable_dev *dev = kmalloc(sizeof(*dev), GFP_KERNEL);

	pr_info("not using %s: %s\n", dev_name(&ib->dev), reason);
	if (!dev)
		return -ENOMEM;
	dev->ib = ib;
	dev->reason = reason;
	spin_lock(&unusable_lock);
	list_add_tail(&dev->node, &unusable_devs);
	spin_unlock(&unusable_lock);
	return 0;
}

void weft_unusable_remove(struct ib_device *ib)
{
	struct unusable_dev *dev, *next;

	spin_lock(&unusable_lock);
	list_for_each_entry_safe(dev, next, &unusable_devs, node) {
		if (dev->ib != ib)
			continue;
		list_del(&dev->node);
		kfree(dev);
	}
	spin_unlock(&unusable_lock);
}

int weft_unusable_describe(struct weft_unusable_info *info)
{
	struct unusable_dev *dev;
	int err = -ENOENT;
	u32 index = 0;

	spin_lock(&unusable_lock);
	list_for_each_entry(dev, &unusable_devs, node) {
		if (index++ != info->index)
			continue;
		strscpy_pad(info->device, dev_name(&dev->ib->dev),
			    sizeof(info->device));
		strscpy_pad(info->reason, dev->reason, sizeof(info->reason));
		err = 0;
	}
	spin_unlock(&unusable_lock);
	return err;
}
