// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Shared segments.  Each is a memfd that its creator keeps open until the key
 * is withdrawn, so unlike the module's it counts against RLIMIT_NOFILE.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

struct shmem {
	LIST_ENTRY(shmem) node;
	struct weft_shmem_create arg;
	int fd;
};

static struct shmem *shmem_find(struct ctx *ctx, u64 key)
{
	struct shmem *shmem;

	LIST_FOREACH(shmem, &ctx->shmems, node)
		if (shmem->arg.key == key)
			break;
	return shmem;
}

int shmem_create(struct ctx *ctx, struct weft_shmem_create *arg)
{
	struct shmem *shmem;
	int fd;

	if (!arg->size || arg->size > WEFT_MAX_SHMEM_SIZE)
		return -EINVAL;
	fd = memfd_create("weft", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	if (ftruncate(fd, arg->size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW)) {
		close(fd);
		return -ENOMEM;
	}
	arg->key = model_next_id();
	shmem = obj_new(sizeof(*shmem), OBJ_PLAIN);
	shmem->arg = *arg;
	shmem->fd = fd;
	LIST_INSERT_HEAD(&ctx->shmems, shmem, node);
	return 0;
}

int shmem_open(struct ctx *ctx, const struct weft_shmem_open *arg)
{
	struct ep *creator = ep_find(arg->creator.id);
	int fd, err = ep_refusal(creator, &arg->creator);
	struct shmem *shmem;
	char path[64];

	if (arg->creator.node != ctx->host + 1)
		return -EXDEV;
	if (err)
		return err;
	shmem = shmem_find(creator->ctx, arg->key);
	if (!shmem)
		return -EKEYREVOKED;
	if (arg->size > shmem->arg.size)
		return -ERANGE;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d",
		 creator->ctx->pid ?: getpid(), shmem->fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	return errno == EMFILE ? -EMFILE : -ECONNRESET;
}

int shmem_withdraw(struct ctx *ctx, u64 key)
{
	struct shmem *shmem = shmem_find(ctx, key);

	if (!shmem)
		return -EKEYREVOKED;
	if (ctx->pid == model_pid)
		close(shmem->fd);
	LIST_REMOVE(shmem, node);
	obj_put(shmem);
	return 0;
}

void shmem_withdraw_all(struct ctx *ctx)
{
	while (!LIST_EMPTY(&ctx->shmems))
		shmem_withdraw(ctx, LIST_FIRST(&ctx->shmems)->arg.key);
}
