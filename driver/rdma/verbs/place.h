/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where memory and NICs are in the machine.  Both are plain values, so that
 * they can be compared with no lock, whatever has been unplugged meanwhile.
 */
#ifndef WEFT_PLACE_H
#define WEFT_PLACE_H

#include "../../mem/mem.h"

struct device;

/* The bridges that tell places apart, counted from the root port down. */
#define WEFT_PLACE_BRIDGES 6

/**
 * struct weft_nic_place - where a NIC is
 * @node: its NUMA node, or NUMA_NO_NODE
 * @domain: its PCI domain
 * @name: its PCI address, or empty
 * @nr_bridges: in @bridges
 * @bridges: the buses behind each bridge above it, the root port's first
 */
struct weft_nic_place {
	int node;
	u32 domain;
	char name[20];
	unsigned int nr_bridges;
	struct {
		u8 first;
		u8 last;
	} bridges[WEFT_PLACE_BRIDGES];
};

/* Distances below this are within one root port's tree. */
#define WEFT_DISTANCE_NODE 8
/* No place is this far: it marks a rail that is to be avoided. */
#define WEFT_DISTANCE_MAX 15
#define WEFT_DISTANCE_UNKNOWN (WEFT_DISTANCE_MAX + 1)

/* A u64 holds the distances from a buffer to all rails, rail 0 lowest. */
#define WEFT_DISTANCE_BITS 4

static inline unsigned int weft_distance_of(u64 distances, unsigned int rail)
{
	return distances >> rail * WEFT_DISTANCE_BITS & WEFT_DISTANCE_MAX;
}

/* Distances in which @rail is as far as can be, and all others are at 0. */
static inline u64 weft_distances_avoiding(unsigned int rail)
{
	return (u64)WEFT_DISTANCE_MAX << rail * WEFT_DISTANCE_BITS;
}

void weft_place_nic(struct weft_nic_place *place, struct device *dev);
unsigned int weft_place_distance(const struct weft_nic_place *nic,
				 const struct weft_locality *memory);

#endif /* WEFT_PLACE_H */
