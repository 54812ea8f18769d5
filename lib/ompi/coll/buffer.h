/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A collective's send or receive buffer, from MPI's description to weft's. */
#ifndef WEFT_OMPI_COLL_BUFFER_H
#define WEFT_OMPI_COLL_BUFFER_H

#include <weft/coll.h>

#include "../endpoint.h"

/**
 * struct coll_buffer - one side of a call
 * @base: the program's pointer
 * @type: the datatype, or NULL if this rank has no such buffer
 * @nr_blocks: 1, or the communicator's size
 * @count: in each block, unless there are @counts
 * @counts: by rank, or NULL
 * @displs: by rank; or NULL if the blocks lie end to end
 * @spare: elements after each equal block that are left as they are
 * @data: what weft reads or writes.  It and the rest are not MPI's, but derived
 * @len: bytes in a block; with @counts, in all of them
 * @blocks: with @counts, where the blocks are in @data
 * @is_staged: @data is a packed copy in host memory
 */
struct coll_buffer {
	const void *base;
	ompi_datatype_t *type;
	int nr_blocks;
	int count;
	const int *counts;
	const int *displs;
	int spare;
	char *data;
	size_t len;
	struct weft_block *blocks;
	bool is_staged;
};

/* The bytes of @rank's block. */
static inline size_t coll_buffer_block_len(const struct coll_buffer *buffer,
					   int rank)
{
	return (buffer->counts ? buffer->counts[rank] : buffer->count) *
	       buffer->type->super.size;
}

int weft_ompi_buffer_prepare(struct coll_buffer *buffer, size_t element);
int weft_ompi_buffer_copy(const struct coll_buffer *buffer, bool pack);
void weft_ompi_buffer_free(struct coll_buffer *buffer);

#endif /* WEFT_OMPI_COLL_BUFFER_H */
