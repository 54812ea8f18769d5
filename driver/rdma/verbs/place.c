// SPDX-License-Identifier: GPL-2.0
/* How far memory is from a NIC: a PCIe switch, a root port, or NUMA nodes. */
#include <linux/pci.h>
#include <linux/topology.h>

#include "place.h"

/* So much of the firmware's NUMA distance makes one step. */
#define NUMA_STEP 8

static void place_note_bridges(struct weft_nic_place *place,
			       struct pci_bus *bus)
{
	unsigned int depth = 0;
	struct pci_bus *above;

	for (above = bus; above->parent; above = above->parent)
		depth++;
	place->nr_bridges = min_t(unsigned int, depth, WEFT_PLACE_BRIDGES);
	for (; depth--; bus = bus->parent) {
		if (depth >= WEFT_PLACE_BRIDGES)
			continue;
		place->bridges[depth].first = bus->busn_res.start;
		place->bridges[depth].last = bus->busn_res.end;
	}
}

/* @dev is the NIC or something that it provides, or NULL.  Does not sleep. */
void weft_place_nic(struct weft_nic_place *place, struct device *dev)
{
	*place = (struct weft_nic_place){ .node = NUMA_NO_NODE };
	for (; dev; dev = dev->parent) {
		if (place->node == NUMA_NO_NODE)
			place->node = dev_to_node(dev);
		if (!dev_is_pci(dev))
			continue;
		place->domain = pci_domain_nr(to_pci_dev(dev)->bus);
		strscpy(place->name, dev_name(dev), sizeof(place->name));
		place_note_bridges(place, to_pci_dev(dev)->bus);
		return;
	}
}

/* 1 for a root port, 2 for a switch below it, and more for nested switches. */
static unsigned int place_shared_bridges(const struct weft_nic_place *nic,
					 const struct weft_locality *memory)
{
	unsigned int i;

	if (!memory->on_pci || memory->domain != nic->domain)
		return 0;
	for (i = 0; i < nic->nr_bridges; i++)
		if (memory->bus < nic->bridges[i].first ||
		    memory->bus > nic->bridges[i].last)
			break;
	return i;
}

/*
 * The distances at a transfer's two ends are added.  Leaving a root port's tree
 * weighs more than changing NUMA node, so that device memory decides.
 */
unsigned int weft_place_distance(const struct weft_nic_place *nic,
				 const struct weft_locality *memory)
{
	unsigned int shared = place_shared_bridges(nic, memory), steps;

	if (shared)
		return WEFT_PLACE_BRIDGES / 2 - shared / 2;
	if (nic->node == NUMA_NO_NODE || memory->node == NUMA_NO_NODE)
		return WEFT_DISTANCE_UNKNOWN;
	steps = DIV_ROUND_UP(node_distance(nic->node, memory->node) -
				     LOCAL_DISTANCE,
			     NUMA_STEP);
	return min_t(unsigned int, WEFT_DISTANCE_NODE + steps,
		     WEFT_DISTANCE_MAX - 1);
}
