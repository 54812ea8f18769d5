// SPDX-License-Identifier: GPL-2.0
/*
 * Compression, a window at a time, in the flow's work.  The source's side
 * writes the packed bytes to the start of the window, and the sink's side
 * unpacks them over it.  Each works on its own copy, which no program can
 * change meanwhile.
 */
#include <linux/crc32.h>
#include <linux/lz4.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "window.h"

/* After a window that did not shrink, so many are not tried. */
#define SKIP 3

atomic_t weft_windows_to_damage;

/* Returns the bytes in the span's staging, or 0 if they are not worth it. */
static u32 shrink(struct weft_span *span, const void *plain, u32 len)
{
	void *state = kvmalloc(LZ4_MEM_COMPRESS, GFP_KERNEL_ACCOUNT);
	u32 most = len - len / 8, packed = 0;

	span->staging = __vmalloc(most, GFP_KERNEL_ACCOUNT);
	if (state && span->staging)
		packed = LZ4_compress_default(plain, span->staging, len, most,
					      state);
	kvfree(state);
	if (packed && atomic_dec_if_positive(&weft_windows_to_damage) >= 0)
		((u8 *)span->staging)[packed / 2] ^= 1;
	if (packed && !weft_span_describe_staging(span, packed))
		return packed;
	vfree(span->staging);
	span->staging = NULL;
	return 0;
}

/* Make the piece a whole window, packed.  If it cannot be, it goes as it is. */
bool weft_pack(struct weft_piece *piece, u64 offset, u32 len)
{
	struct weft_source *source = piece->source;
	u32 packed = 0;
	void *plain;

	if (!source->compress || len < PAGE_SIZE)
		return false;
	if (source->skip) {
		source->skip--;
		return false;
	}
	plain = kvmalloc(len, GFP_KERNEL_ACCOUNT);
	if (plain &&
	    !weft_buf_transfer_part(source->buf, offset, len, plain, false))
		packed = shrink(&piece->span, plain, len);
	if (packed) {
		piece->unpacked = len;
		piece->checksum = crc32_le(~0, plain, len);
		weft_flow_count(piece->flow, WEFT_C_RDMA_BYTES_COPIED, len);
		weft_flow_count(piece->flow, WEFT_C_RDMA_BYTES_SAVED,
				len - packed);
	} else {
		source->skip = SKIP;
	}
	kvfree(plain);
	return packed;
}

static int expand(const struct weft_landing *landing, void *bytes, void *plain)
{
	const struct weft_frame *frame = &landing->filled;
	const struct weft_buf *buf = landing->sink->buf;
	int err, len = landing->span.len;

	err = weft_buf_transfer_part(buf, landing->offset, frame->filled.packed,
				     bytes, false);
	if (err)
		return err;
	if (LZ4_decompress_safe(bytes, plain, frame->filled.packed, len) !=
		    len ||
	    crc32_le(~0, plain, len) != frame->filled.checksum)
		return -EILSEQ;
	weft_flow_count(landing->flow, WEFT_C_RDMA_BYTES_COPIED, len);
	return weft_buf_transfer_part(buf, landing->offset, len, plain, true);
}

/* The landing's span has been released, so the bytes are in the buffer. */
int weft_unpack(const struct weft_landing *landing)
{
	void *bytes = kvmalloc(landing->filled.filled.packed,
			       GFP_KERNEL_ACCOUNT);
	void *plain = kvmalloc(landing->span.len, GFP_KERNEL_ACCOUNT);
	int err = bytes && plain ? expand(landing, bytes, plain) : -ENOMEM;

	kvfree(bytes);
	kvfree(plain);
	return err;
}
