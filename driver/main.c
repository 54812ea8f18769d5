// SPDX-License-Identifier: GPL-2.0
/* The module and its device node. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/random.h>

#include "core/context.h"
#include "core/event.h"
#include "core/transport.h"
#include "core/node.h"
#include "ioctl.h"
#include "local/transport.h"
#include "mmap.h"
#include "rdma/transport.h"
#include "uring.h"

static int weft_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return stream_open(inode, file);
}

static int weft_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		weft_ctx_release(file->private_data);
	return 0;
}

static const struct file_operations weft_fops = {
	.owner = THIS_MODULE,
	.open = weft_open,
	.release = weft_release,
	.unlocked_ioctl = weft_ioctl,
	.mmap = weft_mmap,
	.poll = weft_poll,
#ifdef WEFT_HAVE_URING
	.uring_cmd = weft_uring_cmd,
#endif
};

static struct miscdevice weft_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "weft",
	.fops = &weft_fops,
	.mode = 0666,
};

static void transports_exit(int count)
{
	while (count--)
		if (weft_transports[count]->exit)
			weft_transports[count]->exit();
}

static int __init weft_init(void)
{
	int i, err;

	/* Windows are copied through the linear map. */
	BUILD_BUG_ON(IS_ENABLED(CONFIG_HIGHMEM));

	weft_transports[WEFT_LINK_LOCAL] = &weft_local_transport;
	weft_transports[WEFT_LINK_RDMA] = &weft_rdma_transport;
	weft_node_id = get_random_u64();
	err = weft_mem_init();
	if (err)
		return err;
	err = -ENOMEM;
	weft_wq = alloc_workqueue("weft", WQ_UNBOUND, 0);
	if (!weft_wq)
		goto out_mem;
	weft_revoke_wq = alloc_workqueue("weft_revoke",
					 WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!weft_revoke_wq)
		goto out_wq;
	err = weft_chan_caches_create();
	if (err)
		goto out_caches;
	for (i = 0; i < WEFT_NR_LINKS; i++) {
		err = weft_transports[i]->init ? weft_transports[i]->init() : 0;
		if (err)
			goto out_transports;
	}
	err = misc_register(&weft_device);
	if (!err)
		return 0;

out_transports:
	transports_exit(i);
out_caches:
	weft_chan_caches_destroy();
	destroy_workqueue(weft_revoke_wq);
out_wq:
	destroy_workqueue(weft_wq);
out_mem:
	weft_mem_exit();
	return err;
}

static void __exit weft_exit(void)
{
	misc_deregister(&weft_device);
	/* A context that outlived its process may still be shutting down. */
	flush_workqueue(weft_wq);
	transports_exit(WEFT_NR_LINKS);
	weft_contexts_wait();
	destroy_workqueue(weft_revoke_wq);
	destroy_workqueue(weft_wq);
	weft_mem_exit();
	weft_chan_caches_destroy();
}

module_init(weft_init);
module_exit(weft_exit);
MODULE_DESCRIPTION("Tagged messages over shared memory and RDMA");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.2.0");
