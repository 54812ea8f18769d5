// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address vector sets: weft's sets, holding addresses in place of peers. */
#include "collective.h"

static struct weft_set *members_of(const struct fid_av_set *fid)
{
	return &wfi_of(av_set, fid)->members;
}

static int set_combine(struct fid_av_set *dst, const struct fid_av_set *src,
		       int (*set_op)(struct weft_set *,
				     const struct weft_set *))
{
	if (wfi_of(av_set, dst)->av != wfi_of(av_set, src)->av)
		return -FI_EINVAL;
	return set_op(members_of(dst), members_of(src));
}

static int set_union(struct fid_av_set *dst, const struct fid_av_set *src)
{
	return set_combine(dst, src, weft_set_union);
}

static int set_intersect(struct fid_av_set *dst, const struct fid_av_set *src)
{
	return set_combine(dst, src, weft_set_intersect);
}

static int set_diff(struct fid_av_set *dst, const struct fid_av_set *src)
{
	return set_combine(dst, src, weft_set_subtract);
}

uint32_t wfi_set_rank(const struct weft_set *set, fi_addr_t addr)
{
	uint32_t rank = 0;

	while (rank < set->count && set->peers[rank] != addr)
		rank++;
	return rank;
}

static int set_insert(struct fid_av_set *fid, fi_addr_t addr)
{
	struct weft_set *set = members_of(fid);

	if (addr >= WEFT_PEERS_MAX || wfi_set_rank(set, addr) < set->count)
		return -FI_EINVAL;
	return weft_set_add_range(set, addr, 1, 1);
}

static int set_remove(struct fid_av_set *fid, fi_addr_t addr)
{
	struct weft_set *set = members_of(fid);
	weft_peer_t one = addr;

	if (wfi_set_rank(set, addr) == set->count)
		return -FI_EINVAL;
	return weft_set_subtract(set, &(struct weft_set){ &one, 1 });
}

/* Only a set's members take part in its join, so this names no other group. */
static int set_addr(struct fid_av_set *fid, fi_addr_t *addr)
{
	*addr = (uintptr_t)fid;
	return 0;
}

static int set_close(struct fid *fid)
{
	struct wfi_av_set *set = wfi_of(av_set, fid);

	wfi_lock(set->domain);
	wfi_av_put(set->av);
	wfi_unlock(set->domain);
	weft_set_clear(&set->members);
	free(set);
	return 0;
}

static struct fi_ops set_fid_ops = WFI_FID_OPS(set_close, WFI_NOSYS, WFI_NOSYS);

static struct fi_ops_av_set set_ops = {
	.size = sizeof(set_ops),
	.set_union = set_union,
	.intersect = set_intersect,
	.diff = set_diff,
	.insert = set_insert,
	.remove = set_remove,
	.addr = set_addr,
};

static int set_fill(struct wfi_av_set *set, const struct fi_av_set_attr *attr)
{
	fi_addr_t first = attr->start_addr, last = attr->end_addr;

	if (attr->flags & FI_UNIVERSE)
		return wfi_av_list(set->av, &set->members);
	if (first == FI_ADDR_NOTAVAIL && last == FI_ADDR_NOTAVAIL)
		return 0;
	if (first > last || last >= WEFT_PEERS_MAX || !attr->stride)
		return -FI_EINVAL;
	return weft_set_add_range(&set->members, first,
				  (last - first) / attr->stride + 1,
				  attr->stride);
}

int wfi_av_set_open(struct fid_av *av, struct fi_av_set_attr *attr,
		    struct fid_av_set **out, void *context)
{
	struct wfi_av_set *set;
	int err;

	if (!attr || attr->comm_key_size)
		return -FI_EINVAL;
	set = calloc(1, sizeof(*set));
	if (!set)
		return -FI_ENOMEM;
	wfi_fid_init(&set->fid.fid, FI_CLASS_AV_SET, &set_fid_ops, context);
	set->fid.ops = &set_ops;
	set->av = wfi_of(av, av);
	set->domain = wfi_av_domain(set->av);

	wfi_lock(set->domain);
	wfi_av_get(set->av, set->domain);
	err = set_fill(set, attr);
	wfi_unlock(set->domain);
	if (err)
		set_close(&set->fid.fid);
	else
		*out = &set->fid;
	return err;
}
