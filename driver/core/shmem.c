// SPDX-License-Identifier: GPL-2.0
/*
 * Shared segments.  Each is a shmem file with no name, so the kernel charges,
 * swaps and frees its pages as it does those of any shared mapping.  The module
 * only hands out descriptors.
 */
#include <linux/fcntl.h>
#include <linux/file.h>
#include <linux/random.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>

#include "../compat.h"
#include "context.h"
#include "endpoint.h"
#include "node.h"
#include "shmem.h"

/* Bits of a key that are its index in the context's table. */
#define SHMEM_INDEX_BITS 18

struct weft_shmem {
	u64 key;
	struct file *file;
};

static unsigned long shmem_index(u64 key)
{
	return key & (BIT(SHMEM_INDEX_BITS) - 1);
}

/* The caller holds the table's lock. */
static struct weft_shmem *shmem_find(struct weft_ctx *ctx, u64 key)
{
	struct weft_shmem *shmem = xa_load(&ctx->shmems, shmem_index(key));

	return shmem && shmem->key == key ? shmem : NULL;
}

static void shmem_destroy(struct weft_shmem *shmem)
{
	fput(shmem->file);
	kfree_sensitive(shmem);
}

/* After success another thread may withdraw @shmem, so @key is a copy. */
static int shmem_insert(struct weft_ctx *ctx, struct weft_shmem *shmem,
			u64 *key)
{
	int err = -EBUSY;

	xa_lock(&ctx->shmems);
	/* Count it first, since the insertion may drop the lock. */
	if (ctx->nr_shmems++ >= WEFT_MAX_SHMEMS)
		err = -ENOSPC;
	while (err == -EBUSY) {
		*key = get_random_u64();
		shmem->key = *key;
		err = __xa_insert(&ctx->shmems, shmem_index(*key), shmem,
				  GFP_KERNEL);
	}
	if (err)
		ctx->nr_shmems--;
	xa_unlock(&ctx->shmems);
	return err;
}

int weft_shmem_create(struct weft_ctx *ctx, struct weft_shmem_create *arg)
{
	struct weft_shmem *shmem;
	struct file *file;
	int err;

	if (!arg->size || arg->size > WEFT_MAX_SHMEM_SIZE)
		return -EINVAL;
	file = shmem_file_setup("weft", arg->size, WEFT_SHMEM_NORESERVE);
	if (IS_ERR(file))
		return PTR_ERR(file);
	/* A peer that shrank the file would kill the others with SIGBUS. */
	SHMEM_I(file_inode(file))->seals |= F_SEAL_SHRINK | F_SEAL_GROW;

	shmem = kmalloc(sizeof(*shmem), GFP_KERNEL_ACCOUNT);
	if (!shmem) {
		fput(file);
		return -ENOMEM;
	}
	shmem->file = file;
	err = shmem_insert(ctx, shmem, &arg->key);
	if (err)
		shmem_destroy(shmem);
	return err;
}

static struct file *shmem_get_file(struct weft_ctx *ctx, u64 key, u64 size)
{
	struct weft_shmem *shmem;
	struct file *file;

	xa_lock(&ctx->shmems);
	shmem = shmem_find(ctx, key);
	if (!shmem)
		file = ERR_PTR(-EKEYREVOKED);
	else if (size > i_size_read(file_inode(shmem->file)))
		file = ERR_PTR(-ERANGE);
	else
		file = get_file(shmem->file);
	xa_unlock(&ctx->shmems);
	return file;
}

int weft_shmem_open(struct weft_ctx *ctx, const struct weft_shmem_open *arg)
{
	struct file *file = ERR_PTR(-ECONNREFUSED);
	struct weft_endpoint *creator;
	int fd;

	if (arg->creator.version != WEFT_ADDRESS_VERSION)
		return -EINVAL;
	if (le64_to_cpu(arg->creator.node) != weft_node_id)
		return -EXDEV;
	creator = weft_ep_find(le64_to_cpu(arg->creator.id));
	if (!creator)
		return -ECONNRESET;
	if (weft_ep_admits(creator, arg->creator.secret, ctx->uid))
		file = shmem_get_file(creator->ctx, arg->key, arg->size);
	weft_ep_put(creator);
	if (IS_ERR(file))
		return PTR_ERR(file);

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

int weft_shmem_withdraw(struct weft_ctx *ctx, u64 key)
{
	struct weft_shmem *shmem;

	xa_lock(&ctx->shmems);
	shmem = shmem_find(ctx, key);
	if (shmem) {
		__xa_erase(&ctx->shmems, shmem_index(key));
		ctx->nr_shmems--;
	}
	xa_unlock(&ctx->shmems);
	if (!shmem)
		return -EKEYREVOKED;
	shmem_destroy(shmem);
	return 0;
}

void weft_shmem_withdraw_all(struct weft_ctx *ctx)
{
	struct weft_shmem *shmem;
	unsigned long index;

	xa_lock(&ctx->shmems);
	xa_for_each(&ctx->shmems, index, shmem) {
		__xa_erase(&ctx->shmems, index);
		ctx->nr_shmems--;
		xa_unlock(&ctx->shmems);
		shmem_destroy(shmem);
		cond_resched();
		xa_lock(&ctx->shmems);
	}
	xa_unlock(&ctx->shmems);
}
