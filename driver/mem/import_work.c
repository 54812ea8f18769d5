// SPDX-License-Identifier: GPL-2.0
/*
 * An import's work: attaching, pinning and mapping its dma-buf, and undoing all
 * that.  An exporter may sleep in those calls for as long as its device likes,
 * and no signal wakes it.  So they run on a workqueue, where they keep no
 * killed job from dying.  An address space has one work item for all its
 * imports, so that one job cannot fill the workqueue.
 */
#include <linux/sched/signal.h>

#include "attach.h"
#include "import.h"
#include "import_work.h"
#include "vmap.h"

static struct workqueue_struct *import_wq;

int weft_import_work_init(void)
{
	import_wq = alloc_workqueue("weft_import", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return import_wq ? 0 : -ENOMEM;
}

void weft_import_work_exit(void)
{
	destroy_workqueue(import_wq);
}

static void import_update(struct weft_import *import)
{
	bool ending = !refcount_read(&import->users);

	if (completion_done(&import->idle))
		return;
	if (ending)
		weft_import_fences_exit(import);
	weft_vmap_update(import, ending);
	weft_attachments_update(import, ending);
	if (!ending)
		return;
	dma_buf_put(import->dmabuf);
	weft_mem_unref(import->mem);
	complete_all(&import->idle);
}

void weft_imports_work(struct work_struct *work)
{
	struct weft_mem *mem = container_of(work, struct weft_mem, import_work);
	struct weft_import *import;
	unsigned long ticket;

	spin_lock(&mem->lock);
	while (!list_empty(&mem->import_queue)) {
		import = list_first_entry(&mem->import_queue,
					  struct weft_import, queued);
		list_del_init(&import->queued);
		ticket = import->work_asked;
		spin_unlock(&mem->lock);

		import_update(import);
		/* Pairs with the acquire in work_is_done(). */
		smp_store_release(&import->work_done, ticket);
		wake_up_all(&import->work_wait);
		weft_import_put(import);
		cond_resched();
		spin_lock(&mem->lock);
	}
	spin_unlock(&mem->lock);
	weft_mem_unref(mem);
}

/* Does not sleep.  Returns a ticket for work_is_done(). */
unsigned long weft_import_queue_work(struct weft_import *import)
{
	struct weft_mem *mem = import->mem;
	unsigned long ticket;

	spin_lock(&mem->lock);
	ticket = ++import->work_asked;
	if (list_empty(&import->queued)) {
		refcount_inc(&import->ref);
		list_add_tail(&import->queued, &mem->import_queue);
	}
	refcount_inc(&mem->ref);
	if (!queue_work(import_wq, &mem->import_work))
		refcount_dec(&mem->ref);
	spin_unlock(&mem->lock);
	return ticket;
}

static bool work_is_done(struct weft_import *import, unsigned long ticket)
{
	/* Pairs with the release in weft_imports_work(). */
	return smp_load_acquire(&import->work_done) >= ticket;
}

/*
 * Why a wait for a held buffer's device should end, or 0.  Whoever shuts a dead
 * job's context gets no signal, so each wait asks again every WEFT_IMPORT_POLL.
 */
int weft_import_wait_error(const struct weft_buf *buf)
{
	if (fatal_signal_pending(current) || current->flags & PF_EXITING ||
	    !atomic_read(&buf->mem->notifier.mm->mm_users))
		return -ESRCH;
	return READ_ONCE(buf->import->dead) ? weft_import_why_dead(buf) : 0;
}

/* Have the work of a held buffer's import run once more, and wait for that. */
int weft_import_run_work(const struct weft_buf *buf)
{
	struct weft_import *import = buf->import;
	unsigned long ticket = weft_import_queue_work(import);
	int err = 0;

	while (!err && wait_event_killable_timeout(import->work_wait,
						   work_is_done(import, ticket),
						   WEFT_IMPORT_POLL) <= 0)
		err = weft_import_wait_error(buf);
	return err;
}
