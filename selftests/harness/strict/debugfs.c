// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A device's statistics and triggers, in the folder strict-NAME of debugfs. */
#include <linux/debugfs.h>

#include "cq.h"
#include "debugfs.h"
#include "qp.h"

static int event_raise(struct strict_dev *dev, const char *name)
{
	if (sysfs_streq(name, "port_err"))
		rxe_port_down(&dev->rxe);
	else if (sysfs_streq(name, "port_active"))
		rxe_set_port_state(&dev->rxe);
	else if (sysfs_streq(name, "device_fatal"))
		strict_fail_device(dev);
	else if (sysfs_streq(name, "cq_err"))
		strict_fail_cqs(dev);
	else if (sysfs_streq(name, "qp_fatal"))
		strict_fail_qps(dev, NULL);
	else
		return -EINVAL;
	return 0;
}

static ssize_t event_write(struct file *file, const char __user *from,
			   size_t len, loff_t *pos)
{
	struct strict_dev *dev = file->private_data;
	char name[16] = {};
	int err;

	if (copy_from_user(name, from, min(len, sizeof(name) - 1)))
		return -EFAULT;
	if (!ib_device_try_get(&dev->rxe.ib_dev))
		return -ENODEV;
	err = event_raise(dev, name);
	ib_device_put(&dev->rxe.ib_dev);
	return err ?: len;
}

static const struct file_operations event_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = event_write,
};

static int gbps_get(void *data, u64 *gbps)
{
	struct strict_dev *dev = data;

	*gbps = READ_ONCE(dev->profile.gbps);
	return 0;
}

static int gbps_set(void *data, u64 gbps)
{
	struct strict_dev *dev = data;
	int err;

	if (!ib_device_try_get(&dev->rxe.ib_dev))
		return -ENODEV;
	err = strict_set_speed(dev, gbps);
	ib_device_put(&dev->rxe.ib_dev);
	return err;
}

DEFINE_SIMPLE_ATTRIBUTE(gbps_fops, gbps_get, gbps_set, "%llu\n");

#define ADD_NUMBER(name) \
	debugfs_create_atomic_t(#name, 0644, dev->debugfs, &dev->name)

void strict_debugfs_add(struct strict_dev *dev, const char *name)
{
	char folder[sizeof("strict-") + IB_DEVICE_NAME_MAX];

	snprintf(folder, sizeof(folder), "strict-%s", name);
	dev->debugfs = debugfs_create_dir(folder, NULL);
	debugfs_create_file("event", 0200, dev->debugfs, dev, &event_fops);
	debugfs_create_file("gbps", 0644, dev->debugfs, dev, &gbps_fops);
	ADD_NUMBER(mrs);
	ADD_NUMBER(mrs_peak);
	ADD_NUMBER(mr_allocs);
	ADD_NUMBER(mrs_waiting);
	ADD_NUMBER(qps);
	ADD_NUMBER(cqs);
	ADD_NUMBER(srqs);
	ADD_NUMBER(receives_lost);
	ADD_NUMBER(writes_posted);
	ADD_NUMBER(violations);
	ADD_NUMBER(tolerant);
	ADD_NUMBER(control_us);
	ADD_NUMBER(hold_mrs);
	ADD_NUMBER(fail_alloc_mr);
	ADD_NUMBER(fail_dereg_mr);
	ADD_NUMBER(fail_create_qp);
	ADD_NUMBER(fail_destroy_qp);
}

void strict_debugfs_remove(struct strict_dev *dev)
{
	debugfs_remove(dev->debugfs);
}
