// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ranks with the same nearest NICs divide their bandwidth. */
#include <math.h>
#include <stdlib.h>

#include "place.h"

/**
 * struct group - ranks that have the same nearest NICs
 * @nics: those NICs, in order of address
 * @gbps: the speed of each, by its number
 * @ranks: the ranks
 * @nr_ranks: how many
 * @load: how many ranks of any group use each NIC, by its number
 */
struct group {
	struct parts nics;
	double gbps[TOPO_MAX_DEVICES];
	struct rank **ranks;
	int nr_ranks;
	int *load;
};

static const struct part *rank_anchor(const struct rank *rank)
{
	return rank->gpu ?: rank->home;
}

/* A NIC whose speed is unknown counts as fast as the fastest. */
static void find_speeds(struct group *group)
{
	double fastest = 0;

	for_each_part(nic, &group->nics) {
		group->gbps[nic->number] =
			topo_nic_gbps(nic, rank_anchor(group->ranks[0]));
		fastest = fmax(fastest, group->gbps[nic->number]);
	}
	for_each_part(nic, &group->nics)
		if (!group->gbps[nic->number])
			group->gbps[nic->number] = fastest ?: 1;
}

/* The NIC that gives one more rank the most; NULL if none is @unused. */
static struct part *best_nic(const struct group *group, bool unused)
{
	struct part *best = NULL;
	double most = -1;

	for_each_part(nic, &group->nics) {
		int load = group->load[nic->number];
		double share = group->gbps[nic->number] / (load + 1);

		if (share > most && !(unused && load)) {
			most = share;
			best = nic;
		}
	}
	return best;
}

static double rank_gbps(const struct group *group, const struct rank *rank)
{
	double gbps = 0;

	for_each_part(nic, &rank->nics)
		gbps += group->gbps[nic->number] / group->load[nic->number];
	return gbps;
}

static struct rank *slowest_rank(const struct group *group)
{
	struct rank *slowest = group->ranks[0];

	for (int i = 1; i < group->nr_ranks; i++)
		if (rank_gbps(group, group->ranks[i]) <
		    rank_gbps(group, slowest))
			slowest = group->ranks[i];
	return slowest;
}

/* Keeps the rank's NICs in order of address. */
static void give_nic(struct group *group, struct rank *rank, struct part *nic)
{
	int at = rank->nics.count;

	parts_add(&rank->nics, nic);
	for (; at && rank->nics.at[at - 1]->number > nic->number; at--)
		rank->nics.at[at] = rank->nics.at[at - 1];
	rank->nics.at[at] = nic;
	group->load[nic->number]++;
}

/* Each rank gets one NIC, and those left over go to whoever has least. */
static void divide_nics(struct group *group)
{
	struct part *nic;

	find_speeds(group);
	for (int i = 0; i < group->nr_ranks; i++)
		give_nic(group, group->ranks[i], best_nic(group, false));
	while ((nic = best_nic(group, true)))
		give_nic(group, slowest_rank(group), nic);
}

/*
 * Any two sets of nearest NICs are disjoint, or one holds the other.  So a set
 * is known by its size and its first NIC.  The smaller choice goes first.
 */
void place_nics(const struct topo *topo, struct rank *ranks, int count)
{
	struct parts *nearest = zalloc(count, sizeof(*nearest));
	struct group group = {
		.ranks = zalloc(count, sizeof(struct rank *)),
		.load = zalloc(topo->nics.count, sizeof(int)),
	};

	for (int i = 0; i < count; i++)
		nearest[i] = topo_nearest_nics(topo, rank_anchor(&ranks[i]));
	for (int size = 1; size <= topo->nics.count; size++) {
		for (int first = 0; first < count; first++) {
			if (nearest[first].count != size ||
			    ranks[first].nics.count)
				continue;
			group.nics = nearest[first];
			group.ranks[0] = &ranks[first];
			group.nr_ranks = 1;
			for (int i = first + 1; i < count; i++)
				if (nearest[i].count == size &&
				    nearest[i].at[0] == group.nics.at[0])
					group.ranks[group.nr_ranks++] =
						&ranks[i];
			divide_nics(&group);
		}
	}
	for (int i = 0; i < count; i++)
		free(nearest[i].at);
	free(nearest);
	free(group.load);
	free(group.ranks);
}
