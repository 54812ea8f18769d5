// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared segments. */
#include <search.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/shmem.h>

#include "../dev/device.h"
#include "../dev/sys.h"
#include "cq_lock.h"
#include "shmem.h"

ASSERT_SAME(WEFT_SHMEMS_MAX, WEFT_MAX_SHMEMS);
ASSERT_SAME(WEFT_SHMEM_SIZE_MAX, WEFT_MAX_SHMEM_SIZE);

/* A segment that this context made, and whose key it must withdraw. */
struct own_shmem {
	void *addr;
	uint64_t key;
};

static int own_shmem_compare(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t)((const struct own_shmem *)a)->addr;
	uintptr_t y = (uintptr_t)((const struct own_shmem *)b)->addr;

	return (x > y) - (x < y);
}

static int shmem_map(struct weft_device *dev, struct weft_shmem_open *arg,
		     void **addr)
{
	int fd = weft_sys_ioctl(dev->fd, WEFT_IOC_SHMEM_OPEN, arg), err = 0;
	void *map;

	if (fd < 0)
		return fd;
	map = mmap(NULL, arg->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		err = -errno;
	else
		*addr = map;
	close(fd);
	return err;
}

static int shmem_remember(struct weft_device *dev, void *addr, uint64_t key)
{
	struct own_shmem *own = malloc(sizeof(*own));

	if (!own)
		return -ENOMEM;
	*own = (struct own_shmem){ addr, key };
	if (tsearch(own, &dev->shmems, own_shmem_compare))
		return 0;
	free(own);
	return -ENOMEM;
}

int weft_shmem_create_locked(struct weft_ep *ep, size_t size, void **addr,
			     uint64_t *key)
{
	struct weft_device *dev = weft_device_of(ep->rx);
	struct weft_shmem_create create = { .size = size };
	struct weft_shmem_open open = { .size = size };
	void *map = NULL;
	int err;

	err = weft_sys_ioctl(dev->fd, WEFT_IOC_SHMEM_CREATE, &create);
	if (err)
		return err;
	memcpy(&open.creator, &ep->addr, sizeof(open.creator));
	open.key = create.key;
	err = shmem_map(dev, &open, &map);
	err = err ?: shmem_remember(dev, map, create.key);
	if (err) {
		if (map)
			munmap(map, size);
		weft_sys_ioctl(dev->fd, WEFT_IOC_SHMEM_WITHDRAW, &create.key);
		return err;
	}
	*addr = map;
	*key = create.key;
	return 0;
}

int weft_shmem_create(struct weft_ep *ep, size_t size, void **addr,
		      uint64_t *key)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_shmem_create_locked(ep, size, addr, key);
	weft_cq_leave(ep->cq);
	return err;
}

int weft_shmem_attach_locked(struct weft_ep *ep, weft_peer_t creator,
			     uint64_t key, size_t size, void **addr)
{
	const struct weft_peer *entry = weft_peer_at(ep->rx, creator);
	struct weft_shmem_open open = { .key = key, .size = size };

	if (!entry)
		return -EINVAL;
	if (entry->state != WEFT_PEER_ADDED)
		return -EDESTADDRREQ;
	open.creator = entry->addr;
	return shmem_map(weft_device_of(ep->rx), &open, addr);
}

int weft_shmem_attach(struct weft_ep *ep, weft_peer_t creator, uint64_t key,
		      size_t size, void **addr)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_shmem_attach_locked(ep, creator, key, size, addr);
	weft_cq_leave(ep->cq);
	return err;
}

/* Does nothing unless this context made the segment at @addr. */
void weft_shmem_withdraw_locked(struct weft_ep *ep, void *addr)
{
	struct weft_device *dev = weft_device_of(ep->rx);
	struct own_shmem wanted = { .addr = addr }, *own, **found;

	found = tfind(&wanted, &dev->shmems, own_shmem_compare);
	if (!found)
		return;
	own = *found;
	tdelete(own, &dev->shmems, own_shmem_compare);
	weft_sys_ioctl(dev->fd, WEFT_IOC_SHMEM_WITHDRAW, &own->key);
	free(own);
}

/* Unmapping a large segment takes long, so the queue is not locked for it. */
void weft_shmem_detach(struct weft_ep *ep, void *addr, size_t size)
{
	if (ep && !weft_cq_enter(ep->cq)) {
		weft_shmem_withdraw_locked(ep, addr);
		weft_cq_leave(ep->cq);
	}
	munmap(addr, size);
}
