// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sets of peers. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <weft/coll.h>

static int set_find_bound(const struct weft_set *set, size_t *end)
{
	for (uint32_t i = 0; i < set->count; i++) {
		if (set->peers[i] >= WEFT_PEERS_MAX)
			return -EINVAL;
		if (set->peers[i] >= *end)
			*end = set->peers[i] + 1;
	}
	return 0;
}

/* A table of which peers are in @marked, large enough to look up @other's. */
static int set_make_table(const struct weft_set *marked,
			  const struct weft_set *other, bool **table)
{
	size_t end = 1;
	int err = set_find_bound(marked, &end) ?: set_find_bound(other, &end);

	if (err)
		return err;
	*table = calloc(end, sizeof(**table));
	if (!*table)
		return -ENOMEM;
	for (uint32_t i = 0; i < marked->count; i++)
		(*table)[marked->peers[i]] = true;
	return 0;
}

int weft_set_union(struct weft_set *set, const struct weft_set *other)
{
	weft_peer_t *peers;
	bool *has;
	int err = set_make_table(set, other, &has);

	if (err)
		return err;
	peers = reallocarray(set->peers, (size_t)set->count + other->count + 1,
			     sizeof(*peers));
	set->peers = peers ?: set->peers;
	for (uint32_t i = 0; peers && i < other->count; i++) {
		if (!has[other->peers[i]])
			peers[set->count++] = other->peers[i];
		has[other->peers[i]] = true;
	}
	free(has);
	return peers ? 0 : -ENOMEM;
}

int weft_set_add_range(struct weft_set *set, weft_peer_t first, uint32_t count,
		       uint32_t stride)
{
	struct weft_set range = { .count = count };
	int err;

	if (!count)
		return 0;
	if (count > WEFT_PEERS_MAX ||
	    first + (uint64_t)(count - 1) * stride >= WEFT_PEERS_MAX)
		return -EINVAL;
	range.peers = calloc(count, sizeof(*range.peers));
	if (!range.peers)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++)
		range.peers[i] = first + i * stride;
	err = weft_set_union(set, &range);
	free(range.peers);
	return err;
}

static int set_filter(struct weft_set *set, const struct weft_set *other,
		      bool keep)
{
	uint32_t kept = 0;
	bool *has;
	int err = set_make_table(other, set, &has);

	if (err)
		return err;
	for (uint32_t i = 0; i < set->count; i++)
		if (has[set->peers[i]] == keep)
			set->peers[kept++] = set->peers[i];
	set->count = kept;
	free(has);
	return 0;
}

int weft_set_intersect(struct weft_set *set, const struct weft_set *other)
{
	return set_filter(set, other, true);
}

int weft_set_subtract(struct weft_set *set, const struct weft_set *other)
{
	return set_filter(set, other, false);
}

void weft_set_clear(struct weft_set *set)
{
	free(set->peers);
	*set = (struct weft_set){};
}
