/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packing the usual derived type, equal blocks at equal distances. */
#ifndef WEFT_PML_STRIDED_H
#define WEFT_PML_STRIDED_H

#include <weft/pack.h>

#include "../compat.h"

#include <opal/datatype/opal_datatype.h>

/**
 * struct weft_pml_strided - a position in rows of blocks
 * @row: the first block of the current row
 * @block: bytes in a block
 * @stride: from one block to the next
 * @blocks: in a row
 * @extent: from one row to the next
 * @index: the current block of the row
 * @offset: bytes of that block that are done
 * @left: bytes of the whole buffer that are not
 */
struct weft_pml_strided {
	char *row;
	size_t block;
	ptrdiff_t stride;
	size_t blocks;
	ptrdiff_t extent;
	size_t index;
	size_t offset;
	size_t left;
};

bool weft_pml_strided_init(struct weft_pml_strided *strided, void *base,
			   size_t count, const opal_datatype_t *type);
ssize_t weft_pml_strided_pack(struct weft_pml_strided *strided, void *to,
			      size_t max);
ssize_t weft_pml_strided_unpack(struct weft_pml_strided *strided,
				const void *from, size_t len);

#endif /* WEFT_PML_STRIDED_H */
