// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address vectors. For maps and tables alike, an fi_addr_t is an index. */
#include <stdio.h>

#include "ofi.h"

struct wfi_av {
	struct fid_av fid;
	struct wfi_domain *domain;
	struct weft_addr *addrs; /* all ones where free */
	size_t size;
	size_t first_free; /* no lower index is free */
	unsigned int users;
	LIST_HEAD(, wfi_peers) views;
};

/* Grow an array to include @index, and fill the new elements with ones. */
static void *array_grow(void *array, size_t *length, size_t index, size_t size)
{
	size_t new_length = 2 * index + 16;

	if (index < *length)
		return array;
	array = reallocarray(array, new_length, size);
	if (!array)
		return NULL;
	memset(array + *length * size, 0xff, (new_length - *length) * size);
	*length = new_length;
	return array;
}

static bool av_has_addr(const struct wfi_av *av, fi_addr_t addr)
{
	struct weft_addr none;

	memset(&none, 0xff, sizeof(none));
	return addr < av->size && memcmp(&av->addrs[addr], &none, sizeof(none));
}

static int peers_add(struct wfi_peers *peers, fi_addr_t addr)
{
	size_t known = peers->nr_addrs;
	weft_peer_t peer;
	void *array;
	int err;

	err = weft_peer_add(peers->weft, &peers->av->addrs[addr], &peer);
	if (err)
		return err;
	array = array_grow(peers->by_peer, &peers->nr_peers, peer,
			   sizeof(addr));
	if (!array)
		return -FI_ENOMEM;
	peers->by_peer = array;
	array = array_grow(peers->by_addr, &peers->nr_addrs, addr + 1,
			   sizeof(peer));
	if (!array)
		return -FI_ENOMEM;
	peers->by_addr = array;
	while (known < peers->nr_addrs)
		peers->by_addr[known++] = WFI_NO_PEER;

	peers->by_addr[0] = WEFT_ANY_PEER;
	peers->by_addr[addr + 1] = peer;
	peers->by_peer[peer] = addr;
	return 0;
}

/*
 * The peer stays connected, since libfabric lets it go on sending to an
 * endpoint that does not know its address.
 */
static void peers_forget(struct wfi_peers *peers, fi_addr_t addr)
{
	weft_peer_t peer;

	if (addr + 1 >= peers->nr_addrs ||
	    peers->by_addr[addr + 1] == WFI_NO_PEER)
		return;
	peer = peers->by_addr[addr + 1];
	peers->by_addr[addr + 1] = WFI_NO_PEER;
	if (peers->by_peer[peer] == addr)
		peers->by_peer[peer] = FI_ADDR_NOTAVAIL;
}

void wfi_peers_detach(struct wfi_peers *peers)
{
	if (peers->av)
		LIST_REMOVE(peers, link);
	free(peers->by_addr);
	free(peers->by_peer);
	*peers = (struct wfi_peers){};
}

/* Keep @peers in step with @av from now on. */
int wfi_peers_attach(struct wfi_peers *peers, struct wfi_av *av,
		     struct weft_ep *weft)
{
	int err = 0;

	peers->av = av;
	peers->weft = weft;
	LIST_INSERT_HEAD(&av->views, peers, link);
	for (fi_addr_t addr = 0; addr < av->size && !err; addr++)
		if (av_has_addr(av, addr))
			err = peers_add(peers, addr);
	if (err)
		wfi_peers_detach(peers);
	return err;
}

static void av_remove_one(struct wfi_av *av, fi_addr_t addr)
{
	struct wfi_peers *peers;

	LIST_FOREACH(peers, &av->views, link)
		peers_forget(peers, addr);
	memset(&av->addrs[addr], 0xff, sizeof(*av->addrs));
	if (addr < av->first_free)
		av->first_free = addr;
}

static int av_insert_one(struct wfi_av *av, const struct weft_addr *name,
			 fi_addr_t *addr)
{
	struct wfi_peers *peers;
	struct weft_addr *addrs;
	weft_peer_t peer;
	int err;

	name = wfi_alias_resolve(av->domain, name);
	/* This checks the address even if no endpoint is bound yet. */
	err = weft_peer_add(av->domain->queue, name, &peer);
	if (err)
		return err;
	while (av_has_addr(av, av->first_free))
		av->first_free++;
	addrs = array_grow(av->addrs, &av->size, av->first_free,
			   sizeof(*addrs));
	if (!addrs)
		return -FI_ENOMEM;
	av->addrs = addrs;
	addrs[av->first_free] = *name;

	LIST_FOREACH(peers, &av->views, link) {
		err = peers_add(peers, av->first_free);
		if (err) {
			av_remove_one(av, av->first_free);
			return err;
		}
	}
	*addr = av->first_free++;
	return 0;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count,
		     fi_addr_t *addrs, uint64_t flags, void *context)
{
	const struct weft_addr *name = names;
	struct wfi_av *av = wfi_of(av, fid);
	int *errors = flags & FI_SYNC_ERR ? context : NULL;
	int inserted = 0;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	if ((count && !names) || ((flags & FI_SYNC_ERR) && !errors))
		return -FI_EINVAL;

	wfi_lock(av->domain);
	for (size_t i = 0; i < count; i++) {
		fi_addr_t addr = FI_ADDR_NOTAVAIL;
		int err = av_insert_one(av, &name[i], &addr);

		if (err)
			wfi_warn(AV, "address %zu: %s\n", i,
				 weft_strerror(err));
		if (addrs)
			addrs[i] = addr;
		if (errors)
			errors[i] = -err;
		inserted += !err;
	}
	wfi_unlock(av->domain);
	return inserted;
}

static int av_insertsvc(struct fid_av *fid, const char *node,
			const char *service, fi_addr_t *addr, uint64_t flags,
			void *context)
{
	struct weft_addr name;
	int err = wfi_service_resolve(node, service, &name);

	if (!err)
		return av_insert(fid, &name, 1, addr, flags, context);
	if (addr)
		*addr = FI_ADDR_NOTAVAIL;
	if (flags & FI_SYNC_ERR && context)
		*(int *)context = -err;
	return 0;
}

static int av_remove(struct fid_av *fid, fi_addr_t *addrs, size_t count,
		     uint64_t flags)
{
	struct wfi_av *av = wfi_of(av, fid);
	int err = 0;

	if (flags)
		return -FI_EBADFLAGS;
	wfi_lock(av->domain);
	for (size_t i = 0; i < count; i++) {
		if (av_has_addr(av, addrs[i]))
			av_remove_one(av, addrs[i]);
		else
			err = -FI_EINVAL;
	}
	wfi_unlock(av->domain);
	return err;
}

static int av_lookup(struct fid_av *fid, fi_addr_t addr, void *name,
		     size_t *len)
{
	struct wfi_av *av = wfi_of(av, fid);
	size_t size = sizeof(*av->addrs);
	int err = -FI_EINVAL;

	wfi_lock(av->domain);
	if (av_has_addr(av, addr)) {
		if (*len)
			memcpy(name, &av->addrs[addr],
			       *len < size ? *len : size);
		*len = size;
		err = 0;
	}
	wfi_unlock(av->domain);
	return err;
}

static const char *av_straddr(struct fid_av *fid, const void *name, char *buf,
			      size_t *len)
{
	const struct weft_addr *addr = name;
	char hex[2 * sizeof(addr->bytes) + 1];

	for (size_t i = 0; i < sizeof(addr->bytes); i++)
		snprintf(hex + 2 * i, 3, "%02x", addr->bytes[i]);
	*len = snprintf(buf, *len, WFI_NAME "://%s", hex) + 1;
	return buf;
}

int wfi_av_get(struct wfi_av *av, struct wfi_domain *domain)
{
	if (av->domain != domain)
		return -FI_EDOMAIN;
	av->users++;
	return 0;
}

void wfi_av_put(struct wfi_av *av)
{
	if (av)
		av->users--;
}

struct wfi_domain *wfi_av_domain(struct wfi_av *av)
{
	return av->domain;
}

/* Fill an empty set with all the addresses. */
int wfi_av_list(struct wfi_av *av, struct weft_set *set)
{
	set->peers = calloc(av->size + 1, sizeof(*set->peers));
	if (!set->peers)
		return -FI_ENOMEM;
	for (fi_addr_t addr = 0; addr < av->size; addr++)
		if (av_has_addr(av, addr))
			set->peers[set->count++] = addr;
	return 0;
}

static int av_close(struct fid *fid)
{
	struct wfi_av *av = wfi_of(av, fid);

	if (av->users)
		return -FI_EBUSY;
	av->domain->users--;
	free(av->addrs);
	free(av);
	return 0;
}

static struct fi_ops av_fid_ops = WFI_FID_OPS(av_close, WFI_NOSYS, WFI_NOSYS);

static struct fi_ops_av av_ops = {
	.size = sizeof(av_ops),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = WFI_NOSYS,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = wfi_av_set_open,
};

int wfi_av_open(struct fid_domain *domain, struct fi_av_attr *attr,
		struct fid_av **out, void *context)
{
	struct wfi_av *av;

	if (!attr || attr->type > FI_AV_TABLE)
		return -FI_EINVAL;
	if (attr->name || attr->rx_ctx_bits || (attr->flags & ~FI_SYMMETRIC)) {
		wfi_info(
			AV,
			"address vectors are private and synchronous, and name whole endpoints\n");
		return -FI_ENOSYS;
	}
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	wfi_fid_init(&av->fid.fid, FI_CLASS_AV, &av_fid_ops, context);
	av->fid.ops = &av_ops;
	av->domain = wfi_of(domain, domain);
	av->domain->users++;
	attr->type = attr->type ?: FI_AV_TABLE;
	*out = &av->fid;
	return 0;
}
