// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How far apart two parts are. */
#include <math.h>

#include "topo.h"

static const char *const distances[][2] = {
	[DISTANCE_PIX] = { "PIX", "PCIe switch" },
	[DISTANCE_PXB] = { "PXB", "PCIe switch" },
	[DISTANCE_PHB] = { "PHB", "host bridge" },
	[DISTANCE_NODE] = { "NODE", "NUMA node" },
	[DISTANCE_SYS] = { "SYS", "machine" },
};

const char *distance_name(enum distance distance)
{
	return distances[distance][0];
}

const char *distance_shared_at(enum distance distance)
{
	return distances[distance][1];
}

static const struct part *meeting_point(const struct part *a,
					const struct part *b)
{
	while (a != b) {
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a;
}

/* Notes the links from @part up to @top, and returns the switches passed. */
static int climb(struct path *path, const struct part *part,
		 const struct part *top)
{
	int switches = 0;

	for (; part != top; part = part->parent) {
		if (part->kind < PART_SWITCH || part->kind == PART_MEMORY)
			continue;
		switches += part->kind == PART_SWITCH;
		if (!part->link.gbps)
			path->all_known = false;
		else if (!path->narrowest ||
			 part->link.gbps < path->narrowest->link.gbps)
			path->narrowest = part;
	}
	return switches;
}

static double direct_gbps(const struct topo *topo, const struct part *a,
			  const struct part *b)
{
	double gbps = fmin(a->to_switches, b->to_switches);

	if (a->kind != PART_GPU || b->kind != PART_GPU)
		return 0;
	for (int i = 0; i < topo->nr_gpu_links; i++) {
		const struct gpu_link *link = &topo->gpu_links[i];

		if ((link->a == a && link->b == b) ||
		    (link->a == b && link->b == a))
			gbps += link->gbps;
	}
	return gbps;
}

static bool on_one_node(const struct topo *topo, const struct part *a,
			const struct part *b)
{
	const struct part *home;

	if (!a->home && !b->home)
		return topo_home(topo, meeting_point(a, b));
	home = topo_home(topo, a);
	return home && home == topo_home(topo, b);
}

struct path topo_path(const struct topo *topo, const struct part *a,
		      const struct part *b)
{
	const struct part *top = meeting_point(a, b);
	struct path path = { .all_known = true };
	int switches = climb(&path, a, top) + climb(&path, b, top);

	path.direct_gbps = direct_gbps(topo, a, b);
	if (top->kind == PART_HOST_BRIDGE)
		path.distance = DISTANCE_PHB;
	else if (top->kind != PART_CPUS)
		path.distance = switches ? DISTANCE_PXB : DISTANCE_PIX;
	else if (on_one_node(topo, a, b))
		path.distance = DISTANCE_NODE;
	else
		path.distance = DISTANCE_SYS;
	return path;
}

/* Every NIC that shares the deepest ancestor with @to.  Free its array. */
struct parts topo_nearest_nics(const struct topo *topo, const struct part *to)
{
	struct parts nearest = {};
	int deepest = 0;

	for_each_part(nic, &topo->nics) {
		int depth = meeting_point(nic, to)->depth;

		if (depth > deepest)
			deepest = depth;
	}
	for_each_part(nic, &topo->nics)
		if (meeting_point(nic, to)->depth == deepest)
			parts_add(&nearest, nic);
	return nearest;
}

/*
 * The narrowest known link on @nic's side of its path to @to, or 0.  A GPU's
 * own link is left out, because an idle GPU slows it.
 */
double topo_nic_gbps(const struct part *nic, const struct part *to)
{
	struct path path = {};

	climb(&path, nic, meeting_point(nic, to));
	return path.narrowest ? path.narrowest->link.gbps : 0;
}
