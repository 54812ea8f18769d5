/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How the bytes of a buffer with a datatype get to and from weft. */
#ifndef WEFT_PML_LAYOUT_H
#define WEFT_PML_LAYOUT_H

#include "../endpoint.h"
#include "strided.h"

#include <opal/datatype/opal_convertor.h>

/**
 * struct weft_pml_buffer - a buffer as MPI describes it
 * @base: the address that the datatype's displacements start from
 * @count: elements
 * @type: theirs
 */
struct weft_pml_buffer {
	void *base;
	size_t count;
	ompi_datatype_t *type;
};

/**
 * struct weft_pml_layout - a buffer that is not one piece of host memory
 * @packer: its packer
 * @type: its datatype, which the program may free meanwhile
 * @device: its first byte if it is on a device, or else NULL
 * @is_strided: @strided is in use, and not @convertor
 * @strided: for blocks at equal distances in host memory
 * @convertor: for all else
 */
struct weft_pml_layout {
	struct weft_packer packer;
	ompi_datatype_t *type;
	const void *device;
	bool is_strided;
	union {
		struct weft_pml_strided strided;
		opal_convertor_t convertor;
	};
};

void weft_pml_layout_init(struct weft_pml_layout *layout,
			  const struct weft_pml_buffer *buffer, bool to_send);
void weft_pml_layout_fini(struct weft_pml_layout *layout);
uint32_t weft_pml_vector(const struct weft_pml_buffer *buffer,
			 struct iovec *iov);

static inline size_t weft_pml_bytes(size_t count, const ompi_datatype_t *type)
{
	return count * type->super.size;
}

static inline void *weft_pml_start(const void *base,
				   const ompi_datatype_t *type)
{
	return (void *)((uintptr_t)base + type->super.true_lb);
}

/* The fast paths' test, which makes no call, and so says no to more. */
static inline bool weft_pml_is_dense(const ompi_datatype_t *type)
{
	return type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS &&
	       !weft_ompi_has_accelerator;
}

/* Up to here, a second copy through the stack costs less than a request. */
#define WEFT_PML_SHORT 512

/* Is the buffer that short, and strided?  If so, @strided describes it. */
static inline bool weft_pml_is_short_strided(
	const struct weft_pml_buffer *buffer, struct weft_pml_strided *strided)
{
	const opal_datatype_t *type = &buffer->type->super;

	return !(type->flags & OPAL_DATATYPE_FLAG_NO_GAPS) &&
	       !weft_ompi_has_accelerator &&
	       weft_pml_bytes(buffer->count, buffer->type) <= WEFT_PML_SHORT &&
	       weft_pml_strided_init(strided, buffer->base, buffer->count,
				     type);
}

/* Is the buffer one piece of host memory? */
static inline bool weft_pml_is_plain(const struct weft_pml_buffer *buffer)
{
	const opal_datatype_t *type = &buffer->type->super;

	if (type->flags & OPAL_DATATYPE_FLAG_NO_GAPS ||
	    (type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS && buffer->count == 1))
		return !weft_ompi_on_device(
			weft_pml_start(buffer->base, buffer->type));
	return !weft_pml_bytes(buffer->count, buffer->type);
}

#endif /* WEFT_PML_LAYOUT_H */
