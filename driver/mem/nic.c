// SPDX-License-Identifier: GPL-2.0
/* The list of NICs. */
#include <linux/wait_bit.h>

#include "attach.h"
#include "nic.h"
#include "pin_map.h"

/* A rank has the distance above this many bits of the id. */
#define RANK_SHIFT 48

bool weft_attach_software;

DEFINE_SPINLOCK(weft_nics_lock);
static LIST_HEAD(nics);

void weft_nic_add(struct weft_nic *nic)
{
	INIT_LIST_HEAD(&nic->attachments);
	INIT_LIST_HEAD(&nic->pin_maps);
	spin_lock(&weft_nics_lock);
	list_add_rcu(&nic->node, &nics);
	spin_unlock(&weft_nics_lock);
}

/* Does it have no holder, and with @or_attachment none of those either? */
static bool nic_is_unused(struct weft_nic *nic, bool or_attachment)
{
	bool unused;

	spin_lock(&weft_nics_lock);
	unused = !nic->users &&
		 (!or_attachment || list_empty(&nic->attachments));
	spin_unlock(&weft_nics_lock);
	return unused;
}

/* The wait cannot be cut short: an unmap needs the device's IOMMU domain. */
void weft_nic_remove(struct weft_nic *nic)
{
	spin_lock(&weft_nics_lock);
	list_del_rcu(&nic->node);
	spin_unlock(&weft_nics_lock);
	weft_pin_maps_remove_nic(nic);
	wait_var_event(&weft_nics_lock, nic_is_unused(nic, false));
	weft_attachments_remove_nic(nic);
	wait_var_event(&weft_nics_lock, nic_is_unused(nic, true));
}

/* Under RCU or weft_nics_lock. */
struct weft_nic *weft_nic_find(u64 id)
{
	struct weft_nic *nic;

	list_for_each_entry_rcu(nic, &nics, node,
				lockdep_is_held(&weft_nics_lock))
		if (nic->id == id)
			return nic;
	return NULL;
}

bool weft_nic_is_software(u64 nic_id)
{
	struct weft_nic *nic;
	bool software;

	spin_lock(&weft_nics_lock);
	nic = weft_nic_find(nic_id);
	software = nic && nic->software;
	spin_unlock(&weft_nics_lock);
	return software;
}

bool weft_nic_may_attach(const struct weft_nic *nic)
{
	return !nic->bounces &&
	       (!nic->software || READ_ONCE(weft_attach_software));
}

struct weft_nic *weft_nic_get(u64 id)
{
	struct weft_nic *nic;

	spin_lock(&weft_nics_lock);
	nic = weft_nic_find(id);
	if (nic)
		nic->users++;
	spin_unlock(&weft_nics_lock);
	return nic;
}

/*
 * Go through the NICs that may copy device memory at @place, nearest first.
 * *@rank starts at 0.  Returns NULL after the last.
 */
struct weft_nic *weft_nic_get_next(const struct weft_locality *place, u64 *rank)
{
	struct weft_nic *nic, *best = NULL;
	u64 own, least = U64_MAX;
	int distance;

	spin_lock(&weft_nics_lock);
	list_for_each_entry(nic, &nics, node) {
		if (!nic->copy || !weft_nic_may_attach(nic))
			continue;
		distance = nic->distance(nic, place);
		own = (u64)distance << RANK_SHIFT | nic->id;
		if (distance >= 0 && own > *rank && own < least) {
			best = nic;
			least = own;
		}
	}
	if (best)
		best->users++;
	spin_unlock(&weft_nics_lock);
	*rank = least;
	return best;
}

void weft_nic_put(struct weft_nic *nic)
{
	spin_lock(&weft_nics_lock);
	nic->users--;
	spin_unlock(&weft_nics_lock);

	/* Orders the change to the NIC before the look at the waiters. */
	smp_mb();
	wake_up_var(&weft_nics_lock);
}

/*
 * Have the NIC read the first byte of @range.  Its writes to a device can still
 * be on their way when the CPU sees their completion, which went to another
 * place.  But on PCIe no read passes them.
 */
int weft_nic_flush(struct weft_nic *nic, struct weft_nic_range *range)
{
	const struct weft_locality anywhere = { .node = NUMA_NO_NODE };
	u8 byte;
	struct weft_nic_range scratch = { .bytes = &byte };

	/* The read might only time out, and the caller has other rails. */
	if (nic->distance(nic, &anywhere) >= WEFT_NIC_DOWN)
		return -ENETDOWN;
	return nic->copy(nic, &scratch, range, 1);
}
