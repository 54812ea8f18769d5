// SPDX-License-Identifier: GPL-2.0
/*
 * Most GPUs give the kernel no mapping of their memory.  Whatever the CPU would
 * copy there, the nearest NIC that can copies instead, by loopback.
 */
#include "attach.h"
#include "import.h"
#include "nic_copy.h"

/**
 * struct nic_copy - a copy that a NIC does in one go
 * @dst: a held buffer, or NULL for @bytes
 * @src: likewise
 * @bytes: the kernel's memory
 * @offset: in each buffer
 * @len: in bytes
 */
struct nic_copy {
	const struct weft_buf *dst;
	const struct weft_buf *src;
	void *bytes;
	u64 offset;
	u32 len;
};

static int nic_range_fill(struct weft_nic_range *range, struct weft_nic *nic,
			  const struct nic_copy *copy,
			  const struct weft_buf *buf)
{
	if (buf)
		return weft_attach_nic(buf, nic->id, copy->offset, copy->len,
				       &range->table, &range->access);
	range->bytes = copy->bytes;
	return 0;
}

/* Returns -EOPNOTSUPP if the NIC fails.  With no @dst or @bytes, it flushes. */
static int nic_copy_try(struct weft_nic *nic, const struct nic_copy *copy)
{
	int err, result;

	do {
		struct weft_nic_range dst = {}, src = {};

		err = nic_range_fill(&dst, nic, copy, copy->dst);
		err = err ?: nic_range_fill(&src, nic, copy, copy->src);
		if (err)
			result = 0;
		else if (copy->dst || copy->bytes)
			result = nic->copy(nic, &dst, &src, copy->len);
		else
			result = weft_nic_flush(nic, &src);
		sg_free_table(&dst.table);
		sg_free_table(&src.table);
	} while (result == -ESTALE);
	return result ? -EOPNOTSUPP : err;
}

/* Returns -ENODEV if there is no NIC to try, and -EXDEV if all have failed. */
static int nic_copy_run(const struct nic_copy *copy)
{
	const struct weft_import *import = (copy->dst ?: copy->src)->import;
	struct weft_nic *nic;
	int err = -ENODEV;
	u64 rank = 0;

	while ((nic = weft_nic_get_next(&import->locality, &rank))) {
		err = nic_copy_try(nic, copy);
		weft_nic_put(nic);
		if (err != -EOPNOTSUPP)
			break;
		err = -EXDEV;
	}
	return err;
}

static int nic_copy_error(int err)
{
	return err == -ENODEV || err == -EXDEV ? -ENOMEDIUM : err;
}

int weft_nic_transfer(const struct weft_buf *buf, u64 offset, u64 size,
		      void *bytes, bool write)
{
	struct nic_copy copy = { .dst = write ? buf : NULL,
				 .src = write ? NULL : buf };
	u64 done;
	int err = 0;

	for (done = 0; done < size && !err; done += copy.len) {
		copy.bytes = bytes + done;
		copy.offset = offset + done;
		copy.len = min_t(u64, size - done, WEFT_NIC_BYTES_MAX);
		err = nic_copy_run(&copy);
	}
	return nic_copy_error(err);
}

int weft_nic_copy(const struct weft_buf *dst, const struct weft_buf *src,
		  u64 offset, u32 len)
{
	struct nic_copy copy = { dst, src, .offset = offset, .len = len };
	int err = weft_import_open(dst, true);

	if (err)
		return err;
	err = weft_import_open(src, false);
	if (!err) {
		err = nic_copy_run(&copy);
		weft_import_close(src, false);
	}
	weft_import_close(dst, true);
	return nic_copy_error(err);
}

static bool flushes_include(const struct weft_flushes *done,
			    const struct weft_import *import, u64 nic_id)
{
	unsigned int i;

	for (i = 0; i < done->count && i < WEFT_FLUSHES_KEPT; i++)
		if (done->latest[i].import == import &&
		    done->latest[i].nic_id == nic_id)
			return true;
	return false;
}

int weft_buf_flush(const struct weft_buf *buf, u64 nic_id, u64 offset,
		   struct weft_flushes *done)
{
	struct nic_copy flush = { .src = buf, .offset = offset, .len = 1 };
	struct weft_nic *nic;
	int err;

	/* In the host's RAM, a completion comes behind its data. */
	if (buf->import->has_pages ||
	    flushes_include(done, buf->import, nic_id))
		return 0;
	nic = weft_nic_get(nic_id);
	if (!nic)
		return -ENODEV;
	err = nic_copy_try(nic, &flush);
	weft_nic_put(nic);
	if (err)
		return err;
	done->latest[done->count % WEFT_FLUSHES_KEPT].import = buf->import;
	done->latest[done->count++ % WEFT_FLUSHES_KEPT].nic_id = nic_id;
	return 0;
}

int weft_nic_probe(const struct weft_buf *buf)
{
	struct nic_copy flush = { .src = buf, .len = 1 };

	if (weft_attach_would_evict(buf->import))
		return buf->import->dmabuf->ops->pin ? -ENOPKG : -EXDEV;
	return nic_copy_run(&flush);
}
