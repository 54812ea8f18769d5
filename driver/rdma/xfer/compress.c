// SPDX-License-Identifier: GPL-2.0
/*
 * Compression, a fragment at a time, in the context's worker.  The sender
 * writes the compressed bytes to the start of the receiver's fragment, and the
 * receiver expands them over it.  Each works on its own copy, which no program
 * can change meanwhile.
 */
#include <linux/crc32.h>
#include <linux/lz4.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compress.h"

/* After a fragment that did not shrink, so many are not tried. */
#define SKIP 3

atomic_t weft_frags_to_damage;

/* Returns the bytes in the segment's staging, or 0 if they save too little. */
static u32 compress_to_staging(struct weft_dma_seg *seg, const void *plain,
			       u32 len)
{
	void *state = kvmalloc(LZ4_MEM_COMPRESS, GFP_KERNEL_ACCOUNT);
	u32 most = len - len / 8, compressed = 0;

	seg->staging = __vmalloc(most, GFP_KERNEL_ACCOUNT);
	if (state && seg->staging)
		compressed = LZ4_compress_default(plain, seg->staging, len,
						  most, state);
	kvfree(state);
	if (compressed && atomic_dec_if_positive(&weft_frags_to_damage) >= 0)
		((u8 *)seg->staging)[compressed / 2] ^= 1;
	if (compressed && !weft_dma_seg_use_staging(seg, compressed))
		return compressed;
	vfree(seg->staging);
	seg->staging = NULL;
	return 0;
}

/*
 * Make @frag all that a CTS asks for, compressed.  Returns false if it is not.
 */
bool weft_compress_frag(struct weft_send_frag *frag, u64 offset, u32 len)
{
	struct weft_rndv_send *send = frag->send;
	u32 compressed = 0;
	void *plain;

	if (!send->xfer->compress || len < PAGE_SIZE)
		return false;
	if (send->skip) {
		send->skip--;
		return false;
	}
	plain = kvmalloc(len, GFP_KERNEL_ACCOUNT);
	if (plain && !weft_buf_transfer_part(&send->xfer->buf, offset, len,
					     plain, false))
		compressed = compress_to_staging(&frag->seg, plain, len);
	if (compressed) {
		frag->plain_len = len;
		frag->checksum = crc32_le(~0, plain, len);
		weft_rndv_count(frag->queue, WEFT_C_RDMA_BYTES_COPIED, len);
		weft_rndv_count(frag->queue, WEFT_C_RDMA_BYTES_SAVED,
				len - compressed);
	} else {
		send->skip = SKIP;
	}
	kvfree(plain);
	return compressed;
}

static int decompress_in_place(const struct weft_recv_frag *frag, void *bytes,
			       void *plain)
{
	const struct weft_frame *frame = &frag->reply;
	const struct weft_buf *buf = &frag->recv->xfer->buf;
	int err, len = frag->seg.len;

	err = weft_buf_transfer_part(buf, frag->offset,
				     frame->write_done.compressed, bytes,
				     false);
	if (err)
		return err;
	if (LZ4_decompress_safe(bytes, plain, frame->write_done.compressed,
				len) != len ||
	    crc32_le(~0, plain, len) != frame->write_done.checksum)
		return -EILSEQ;
	weft_rndv_count(frag->queue, WEFT_C_RDMA_BYTES_COPIED, len);
	return weft_buf_transfer_part(buf, frag->offset, len, plain, true);
}

/* The fragment's segment has been released, so the bytes are in the buffer. */
int weft_decompress_frag(const struct weft_recv_frag *frag)
{
	void *bytes = kvmalloc(frag->reply.write_done.compressed,
			       GFP_KERNEL_ACCOUNT);
	void *plain = kvmalloc(frag->seg.len, GFP_KERNEL_ACCOUNT);
	int err = bytes && plain ? decompress_in_place(frag, bytes, plain) :
				   -ENOMEM;

	kvfree(bytes);
	kvfree(plain);
	return err;
}
