/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A packer over plain memory, which checks how weft calls it. */
#ifndef HARNESS_PACKER_H
#define HARNESS_PACKER_H

#include <weft/pack.h>

/**
 * struct test_packer - packs elements of 7 bytes, so often less than it may
 * @packer: for weft
 * @bytes: the message, or the room for it
 * @moved: bytes so far
 * @largest: the most that one call has moved
 * @fail_at: a call fails with EDOM once @moved has reached this
 */
struct test_packer {
	struct weft_packer packer;
	char *bytes;
	size_t moved;
	size_t largest;
	size_t fail_at;
};

struct weft_packer *packer_init(struct test_packer *packer, void *bytes,
				size_t len);

#endif /* HARNESS_PACKER_H */
