// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packers and vectors for buffers that are not one piece of host memory. */
#include <errno.h>

#include "layout.h"

#include <ompi/runtime/mpiruntime.h>

/* Below these, packing beats the kernel's one copy of a vector. */
#define VECTOR_MIN_BYTES (256U << 10)
#define VECTOR_MIN_BLOCK (16U << 10)

static struct weft_pml_layout *layout_of(struct weft_packer *packer)
{
	return container_of(packer, struct weft_pml_layout, packer);
}

/*
 * The caller may be weft's progress thread, or another that has never used the
 * device.  Open MPI gives a thread a CUDA context when it looks an address up.
 */
static opal_convertor_t *layout_convertor(struct weft_pml_layout *layout)
{
	if (layout->device)
		weft_ompi_on_device(layout->device);
	return &layout->convertor;
}

static ssize_t layout_pack(struct weft_packer *packer, void *to, size_t max)
{
	struct weft_pml_layout *layout = layout_of(packer);
	struct iovec iov = { to, max };
	uint32_t count = 1;

	if (layout->is_strided)
		return weft_pml_strided_pack(&layout->strided, to, max);
	if (opal_convertor_pack(layout_convertor(layout), &iov, &count, &max) <
	    0)
		return -EFAULT;
	return (ssize_t)max;
}

static ssize_t layout_unpack(struct weft_packer *packer, const void *from,
			     size_t len)
{
	struct weft_pml_layout *layout = layout_of(packer);
	struct iovec iov = { (void *)from, len };
	uint32_t count = 1;

	if (layout->is_strided)
		return weft_pml_strided_unpack(&layout->strided, from, len);
	if (opal_convertor_unpack(layout_convertor(layout), &iov, &count,
				  &len) < 0)
		return -EFAULT;
	return (ssize_t)len;
}

static void convertor_init(opal_convertor_t *convertor,
			   const struct weft_pml_buffer *buffer, bool to_send)
{
	const opal_datatype_t *type = &buffer->type->super;

	OBJ_CONSTRUCT(convertor, opal_convertor_t);
	if (to_send)
		opal_convertor_copy_and_prepare_for_send(
			ompi_mpi_local_convertor, type, buffer->count,
			buffer->base, 0, convertor);
	else
		opal_convertor_copy_and_prepare_for_recv(
			ompi_mpi_local_convertor, type, buffer->count,
			buffer->base, 0, convertor);
}

static const void *buffer_device_start(const struct weft_pml_buffer *buffer)
{
	const void *start = weft_pml_start(buffer->base, buffer->type);

	return weft_ompi_on_device(start) ? start : NULL;
}

/* The convertor copies device memory through Open MPI's accelerator layer. */
void weft_pml_layout_init(struct weft_pml_layout *layout,
			  const struct weft_pml_buffer *buffer, bool to_send)
{
	layout->packer = (struct weft_packer){
		.pack = layout_pack,
		.unpack = layout_unpack,
		.len = weft_pml_bytes(buffer->count, buffer->type),
	};
	layout->type = buffer->type;
	layout->device = buffer_device_start(buffer);
	layout->is_strided = !layout->device &&
			     weft_pml_strided_init(&layout->strided,
						   buffer->base, buffer->count,
						   &buffer->type->super);
	if (layout->is_strided)
		return;
	OBJ_RETAIN(layout->type);
	convertor_init(&layout->convertor, buffer, to_send);
}

void weft_pml_layout_fini(struct weft_pml_layout *layout)
{
	if (layout->is_strided)
		return;
	OBJ_DESTRUCT(&layout->convertor);
	OBJ_RELEASE(layout->type);
}

/*
 * List a long buffer's blocks in @iov, which has room for WEFT_IOV_MAX, if they
 * are few and long.  Returns how many, or 0 if it is better packed.
 */
uint32_t weft_pml_vector(const struct weft_pml_buffer *buffer,
			 struct iovec *iov)
{
	size_t bytes = weft_pml_bytes(buffer->count, buffer->type), listed = 0;
	opal_convertor_t convertor;
	uint32_t count = WEFT_IOV_MAX;

	if (bytes < VECTOR_MIN_BYTES || buffer_device_start(buffer))
		return 0;
	if (bytes / VECTOR_MIN_BLOCK < count)
		count = bytes / VECTOR_MIN_BLOCK;
	convertor_init(&convertor, buffer, true);
	opal_convertor_raw(&convertor, iov, &count, &listed);
	OBJ_DESTRUCT(&convertor);
	return listed == bytes ? count : 0;
}
