// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One rank alone may have a datatype with gaps, or a buffer on a device, and
 * the others cannot know.  So that is no reason to hand a call down: the rank
 * stages its data in host memory instead.
 */
#include "buffer.h"

#include <opal/datatype/opal_convertor.h>

static int buffer_count(const struct coll_buffer *buffer, int block)
{
	return buffer->counts ? buffer->counts[block] : buffer->count;
}

/*
 * Sets @data and @len as if the blocks were equal, and says whether weft can
 * use the program's memory as it is.
 */
static bool buffer_locate(struct coll_buffer *buffer)
{
	const ompi_datatype_t *type = buffer->type;
	bool single = buffer->nr_blocks == 1 && buffer->count == 1;

	buffer->len = buffer->count * type->super.size;
	buffer->data = (char *)((uintptr_t)buffer->base + type->super.true_lb);
	return ompi_datatype_is_contiguous_memory_layout(type,
							 single ? 1 : 2) &&
	       !buffer->spare && !weft_ompi_on_device(buffer->data);
}

/* The lowest displacement of a block with data.  MPI allows negative ones. */
static ptrdiff_t buffer_lowest(const struct coll_buffer *buffer)
{
	int lowest = INT_MAX;

	for (int i = 0; buffer->displs && i < buffer->nr_blocks; i++)
		if (buffer->counts[i] && buffer->displs[i] < lowest)
			lowest = buffer->displs[i];
	return lowest == INT_MAX ? 0 : lowest;
}

static int buffer_list_blocks(struct coll_buffer *buffer, size_t element)
{
	size_t size = buffer->type->super.size, each = size / element, end = 0;
	ptrdiff_t lowest = buffer_lowest(buffer);

	buffer->blocks = calloc(buffer->nr_blocks, sizeof(*buffer->blocks));
	if (!buffer->blocks)
		return MPI_ERR_NO_MEM;
	for (int i = 0; i < buffer->nr_blocks; i++) {
		struct weft_block *block = &buffer->blocks[i];

		block->count = buffer->counts[i] * each;
		block->offset = buffer->displs && !buffer->is_staged ?
					(buffer->displs[i] - lowest) * each :
					end;
		end += block->count;
	}
	buffer->data += lowest * (ptrdiff_t)size;
	buffer->len = end * element;
	return MPI_SUCCESS;
}

/* @element is the bytes in one of weft's.  Free the buffer even on failure. */
int weft_ompi_buffer_prepare(struct coll_buffer *buffer, size_t element)
{
	static char nothing;
	int err = MPI_SUCCESS;
	size_t all;

	if (!buffer->type)
		return MPI_SUCCESS;
	buffer->is_staged = !buffer_locate(buffer);
	if (buffer->counts)
		err = buffer_list_blocks(buffer, element);
	all = buffer->len * (buffer->counts ? 1 : buffer->nr_blocks);
	if (err || !all) {
		/* To weft, a null pointer means in place. */
		buffer->data = &nothing;
		buffer->is_staged = false;
	} else if (buffer->is_staged) {
		/* The program may free the datatype of a pending call. */
		OBJ_RETAIN(buffer->type);
		buffer->data = malloc(all);
		err = buffer->data ? MPI_SUCCESS : MPI_ERR_NO_MEM;
	}
	return err;
}

static int block_copy(ompi_datatype_t *type, int count, const void *user,
		      struct iovec packed, bool pack)
{
	opal_convertor_t convertor;
	uint32_t nr_iovs = 1;
	size_t len = packed.iov_len;
	int done;

	OBJ_CONSTRUCT(&convertor, opal_convertor_t);
	if (pack) {
		opal_convertor_copy_and_prepare_for_send(
			ompi_mpi_local_convertor, &type->super, count, user, 0,
			&convertor);
		done = opal_convertor_pack(&convertor, &packed, &nr_iovs, &len);
	} else {
		opal_convertor_copy_and_prepare_for_recv(
			ompi_mpi_local_convertor, &type->super, count, user, 0,
			&convertor);
		done = opal_convertor_unpack(&convertor, &packed, &nr_iovs,
					     &len);
	}
	OBJ_DESTRUCT(&convertor);
	return done == 1 ? MPI_SUCCESS : MPI_ERR_TYPE;
}

/* Fill a staged copy from the program's buffer, or the reverse. */
int weft_ompi_buffer_copy(const struct coll_buffer *buffer, bool pack)
{
	ptrdiff_t extent, before = 0;
	int err = MPI_SUCCESS;
	size_t size;

	if (!buffer->is_staged)
		return MPI_SUCCESS;
	size = buffer->type->super.size;
	ompi_datatype_type_extent(buffer->type, &extent);
	for (int i = 0; !err && i < buffer->nr_blocks; i++) {
		ptrdiff_t displ = buffer->displs ?
					  buffer->displs[i] :
					  before + (ptrdiff_t)i * buffer->spare;
		uintptr_t user = (uintptr_t)buffer->base + displ * extent;
		int count = buffer_count(buffer, i);
		struct iovec packed = { buffer->data + before * size,
					count * size };

		if (count)
			err = block_copy(buffer->type, count, (void *)user,
					 packed, pack);
		before += count;
	}
	return err;
}

void weft_ompi_buffer_free(struct coll_buffer *buffer)
{
	free(buffer->blocks);
	if (!buffer->is_staged)
		return;
	free(buffer->data);
	OBJ_RELEASE(buffer->type);
}
