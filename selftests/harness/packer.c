// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A packer over plain memory, which checks how weft calls it. */
#include <assert.h>
#include <errno.h>
#include <string.h>

#include "packer.h"

#define ELEMENT 7

static ssize_t packer_move(struct test_packer *packer, void *to,
			   const void *from, size_t len)
{
	assert(len && len <= packer->packer.len - packer->moved);
	if (packer->moved >= packer->fail_at)
		return -EDOM;
	memcpy(to, from, len);
	packer->moved += len;
	if (len > packer->largest)
		packer->largest = len;
	return len;
}

static ssize_t packer_pack(struct weft_packer *base, void *to, size_t max)
{
	struct test_packer *packer = (struct test_packer *)base;
	size_t left = base->len - packer->moved;

	assert(max == left || (max < left && max >= WEFT_PACK_MIN));
	return packer_move(packer, to, packer->bytes + packer->moved,
			   max < left ? max / ELEMENT * ELEMENT : left);
}

static ssize_t packer_unpack(struct weft_packer *base, const void *from,
			     size_t len)
{
	struct test_packer *packer = (struct test_packer *)base;

	return packer_move(packer, packer->bytes + packer->moved, from, len);
}

struct weft_packer *packer_init(struct test_packer *packer, void *bytes,
				size_t len)
{
	*packer = (struct test_packer){
		.packer = { packer_pack, packer_unpack, len },
		.bytes = bytes,
		.fail_at = SIZE_MAX,
	};
	return &packer->packer;
}
