// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * mca_accelerator_mock.so, for Open MPI 5.  Device pointers lie in a mapping
 * with no access, and their bytes in another, so whatever touches them without
 * this component faults.
 */
#include <sys/mman.h>

#include "../../../lib/ompi/compat.h"

#if OMPI_MAJOR_VERSION >= 5

#define DEVICE_BYTES (1UL << 30)

static char *device_view, *host_view;
static size_t allocated;
/* As with CUDA, a thread cannot copy until check_addr() gives it a context. */
static __thread bool has_context;

static bool mock_owns(const void *addr)
{
	return (uintptr_t)addr - (uintptr_t)device_view < DEVICE_BYTES;
}

static void *mock_translate(const void *addr)
{
	return mock_owns(addr) ? host_view + ((char *)addr - device_view) :
				 (void *)addr;
}

static int mock_check_addr(const void *addr, int *device, uint64_t *flags)
{
	*device = 0;
	*flags = 0;
	has_context |= mock_owns(addr);
	return mock_owns(addr);
}

static int mock_move(int to_device, int from_device, void *to, const void *from,
		     size_t len, opal_accelerator_transfer_type_t type)
{
	if (!has_context)
		return OPAL_ERROR;
	memmove(mock_translate(to), mock_translate(from), len);
	return OPAL_SUCCESS;
}

static int mock_alloc(int device, void **addr, size_t len)
{
	if (len > DEVICE_BYTES - allocated)
		return OPAL_ERR_OUT_OF_RESOURCE;
	*addr = device_view + allocated;
	allocated += len;
	return OPAL_SUCCESS;
}

static opal_accelerator_base_module_t *mock_init(void)
{
	static opal_accelerator_base_module_t module = {
		.check_addr = mock_check_addr,
		.mem_copy = mock_move,
		.mem_move = mock_move,
		.mem_alloc = mock_alloc,
	};
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

	device_view = mmap(NULL, DEVICE_BYTES, PROT_NONE, flags, -1, 0);
	host_view = mmap(NULL, DEVICE_BYTES, PROT_READ | PROT_WRITE, flags, -1,
			 0);
	if (device_view == MAP_FAILED || host_view == MAP_FAILED)
		return NULL;
	return &module;
}

static void mock_finalize(opal_accelerator_base_module_t *module)
{
	munmap(host_view, DEVICE_BYTES);
	munmap(device_view, DEVICE_BYTES);
}

opal_accelerator_base_component_t mca_accelerator_mock_component = {
	.base_version = { OPAL_ACCELERATOR_BASE_VERSION_1_0_0,
			  .mca_component_name = "mock" },
	.accelerator_init = mock_init,
	.accelerator_finalize = mock_finalize,
};

#endif
