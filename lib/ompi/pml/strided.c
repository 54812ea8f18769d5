// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Packing the usual derived type, equal blocks at equal distances.  Open MPI's
 * convertor calls memcpy() for each block, which dominates when they are short.
 */
#include "strided.h"

#include <opal/datatype/opal_datatype_internal.h>

/* Says whether @count elements of @type have this shape. */
bool weft_pml_strided_init(struct weft_pml_strided *strided, void *base,
			   size_t count, const opal_datatype_t *type)
{
	const ddt_elem_desc_t *elem;

	if (type->opt_desc.used != 1 || !type->size)
		return false;
	elem = &type->opt_desc.desc->elem;
	*strided = (struct weft_pml_strided){
		.row = (char *)((uintptr_t)base + elem->disp),
		.block = elem->blocklen *
			 opal_datatype_basicDatatypes[elem->common.type]->size,
		.stride = elem->extent,
		.blocks = elem->count,
		.extent = type->ub - type->lb,
		.left = count * type->size,
	};
	if (strided->block * strided->blocks != type->size)
		return false;
	/* Elements of one block each make one long row. */
	if (strided->blocks == 1) {
		strided->blocks = count;
		strided->stride = strided->extent;
	}
	/* A buffered send packs even a row with no gaps. */
	if (strided->stride == (ptrdiff_t)strided->block && strided->left) {
		strided->block *= strided->blocks;
		strided->blocks = 1;
	}
	return true;
}

/* Copy blocks of @step to twice @step bytes, by two moves that may overlap. */
static __always_inline void copy_short_blocks(char *to, ptrdiff_t to_stride,
					      const char *from,
					      ptrdiff_t from_stride,
					      size_t block, size_t count,
					      size_t step)
{
	if (block == step) {
		/* Unrolled, since stepping the pointers limits the loop. */
		for (; count >= 4; count -= 4) {
			memcpy(to, from, step);
			memcpy(to + to_stride, from + from_stride, step);
			memcpy(to + 2 * to_stride, from + 2 * from_stride,
			       step);
			memcpy(to + 3 * to_stride, from + 3 * from_stride,
			       step);
			to += 4 * to_stride;
			from += 4 * from_stride;
		}
		for (; count; count--, to += to_stride, from += from_stride)
			memcpy(to, from, step);
		return;
	}
	for (; count; count--, to += to_stride, from += from_stride) {
		memcpy(to, from, step);
		memcpy(to + block - step, from + block - step, step);
	}
}

static void copy_blocks(char *to, ptrdiff_t to_stride, const char *from,
			ptrdiff_t from_stride, size_t block, size_t count)
{
#define COPY_BY(step) \
	copy_short_blocks(to, to_stride, from, from_stride, block, count, step)
	if (block > 128)
		for (; count; count--, to += to_stride, from += from_stride)
			memcpy(to, from, block);
	else if (block >= 64)
		COPY_BY(64);
	else if (block >= 32)
		COPY_BY(32);
	else if (block >= 16)
		COPY_BY(16);
	else if (block >= 8)
		COPY_BY(8);
	else if (block >= 4)
		COPY_BY(4);
	else if (block >= 2)
		COPY_BY(2);
	else
		COPY_BY(1);
#undef COPY_BY
}

/* Move up to @len bytes between the buffer and @packed, and say how many. */
static __always_inline ssize_t strided_copy(struct weft_pml_strided *s,
					    char *packed, size_t len, bool pack)
{
	size_t total = len < s->left ? len : s->left;

	s->left -= total;
	for (len = total; len;) {
		char *at = s->row + (ptrdiff_t)s->index * s->stride + s->offset;
		size_t part = s->block - s->offset, count = 1;

		if (part > len) {
			part = len;
		} else if (!s->offset) {
			count = s->blocks - s->index;
			/* NOLINTBEGIN(*DivideZero): no block is empty. */
			if (count * part > len)
				count = len / part;
			/* NOLINTEND(*DivideZero) */
		}
		if (pack)
			copy_blocks(packed, (ptrdiff_t)part, at, s->stride,
				    part, count);
		else
			copy_blocks(at, s->stride, packed, (ptrdiff_t)part,
				    part, count);
		packed += part * count;
		len -= part * count;
		s->offset += part;
		if (s->offset < s->block)
			break;
		s->offset = 0;
		s->index += count;
		if (s->index == s->blocks) {
			s->index = 0;
			s->row += s->extent;
		}
	}
	return (ssize_t)total;
}

ssize_t weft_pml_strided_pack(struct weft_pml_strided *strided, void *to,
			      size_t max)
{
	return strided_copy(strided, to, max, true);
}

ssize_t weft_pml_strided_unpack(struct weft_pml_strided *strided,
				const void *from, size_t len)
{
	return strided_copy(strided, (char *)from, len, false);
}
