// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping NICs off a dma-buf that moves.  A NIC cannot fault on the kernel's
 * memory regions, so the exporter's notice waits for the accesses under way.
 * Each is one fragment or one copy, and so as short as the wire is fast.
 */
#include "access.h"
#include "import.h"

/* Longer than a peer's kernel holds a key for a job that does not run. */
#define PATIENCE (3 * HZ)

bool weft_access_is_stale(const struct weft_access *access)
{
	return access->import &&
	       access->generation != READ_ONCE(access->import->generation);
}

/* Returns -ESTALE if the memory has moved since the addresses were given. */
int weft_access_begin(struct weft_access *access)
{
	struct weft_import *import = access->import;

	if (!import)
		return 0;
	spin_lock(&import->access_lock);
	access->active = !weft_access_is_stale(access);
	if (access->active)
		list_add(&access->node, &import->accesses);
	spin_unlock(&import->access_lock);
	return access->active ? 0 : -ESTALE;
}

/* Does nothing to one that has not begun. */
void weft_access_end(struct weft_access *access)
{
	struct weft_import *import = access->import;

	if (!access->active)
		return;
	access->active = false;
	spin_lock(&import->access_lock);
	list_del(&access->node);
	if (list_empty(&import->accesses) && weft_access_is_stale(access))
		wake_up(&import->access_wait);
	spin_unlock(&import->access_lock);
}

static bool accesses_have_ended(struct weft_import *import)
{
	bool ended;

	spin_lock(&import->access_lock);
	ended = list_empty(&import->accesses);
	spin_unlock(&import->access_lock);
	return ended;
}

/*
 * Make all addresses stale, and wait until no NIC uses any.  With the
 * reservation lock, which keeps new ones from being given.
 */
void weft_accesses_stop(struct weft_import *import)
{
	struct weft_access *access;

	spin_lock(&import->access_lock);
	WRITE_ONCE(import->generation, import->generation + 1);
	spin_unlock(&import->access_lock);
	if (wait_event_timeout(import->access_wait, accesses_have_ended(import),
			       PATIENCE))
		return;

	spin_lock(&import->access_lock);
	list_for_each_entry(access, &import->accesses, node)
		if (access->revoke)
			access->revoke(access);
	spin_unlock(&import->access_lock);
	wait_event(import->access_wait, accesses_have_ended(import));
}
