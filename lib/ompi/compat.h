/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every difference between Open MPI 4.1 and 5. */
#ifndef WEFT_OMPI_COMPAT_H
#define WEFT_OMPI_COMPAT_H

#include <ompi_config.h>

#ifdef MCA_threads_base_include_HEADER
#if !__has_include(MCA_threads_base_include_HEADER)
#undef MCA_threads_base_include_HEADER
#undef MCA_threads_mutex_base_include_HEADER
#undef MCA_threads_tsd_base_include_HEADER
#define MCA_threads_base_include_HEADER "lib/ompi/opal_threads.h"
#define MCA_threads_mutex_base_include_HEADER "lib/ompi/opal_threads.h"
#define MCA_threads_tsd_base_include_HEADER "lib/ompi/opal_threads.h"
#endif
#endif

#include <ompi/communicator/communicator.h>
#include <ompi/datatype/ompi_datatype.h>
#include <ompi/mca/pml/pml.h>
#include <ompi/proc/proc.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define noinline __attribute__((__noinline__))
#define flatten __attribute__((__flatten__))
#define WEFT_OMPI_EXPORT __attribute__((visibility("default")))

#ifndef container_of
#define container_of(ptr, type, member) \
	((type *)((char *)(ptr) - (offsetof(type, member))))
#endif

#if OMPI_MAJOR_VERSION >= 5

#include <opal/mca/accelerator/base/base.h>
#include <opal/mca/pmix/pmix-internal.h>

#define WEFT_OMPI_PML_VERSION MCA_PML_BASE_VERSION_2_1_0
#define WEFT_OMPI_COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0
#define WEFT_OMPI_PML_FLAGS MCA_PML_BASE_FLAG_SUPPORTS_EXT_CID
#define WEFT_OMPI_MODEX_SCOPE PMIX_GLOBAL
#define WEFT_OMPI_ERR_PEER MPI_ERR_PROC_FAILED

/*
 * A session's communicator has a different index on each rank, so it goes by
 * the number that the launcher gave its group.  No index has the top bit.
 */
static inline int weft_ompi_context_id(ompi_communicator_t *comm, uint32_t *id)
{
	if (OMPI_COMM_IS_GLOBAL_INDEX(comm)) {
		*id = comm->c_index;
		return OMPI_SUCCESS;
	}
	*id = (uint32_t)comm->c_contextid.cid_base | 1U << 31;
	return comm->c_contextid.cid_sub.u64 ? OMPI_ERR_NOT_SUPPORTED :
					       OMPI_SUCCESS;
}

/* The caller frees it. */
static inline char *weft_ompi_hostname(ompi_proc_t *proc)
{
	return opal_get_proc_hostname(&proc->super);
}

static inline bool weft_ompi_accelerator_is_on(void)
{
	return strcmp(opal_accelerator_base_selected_component.base_version
			      .mca_component_name,
		      "null") != 0;
}

static inline bool weft_ompi_accelerator_has(const void *buf)
{
	uint64_t flags;
	int device;

	return opal_accelerator.check_addr(buf, &device, &flags) > 0;
}

static inline bool weft_ompi_tolerates_faults(void)
{
	return OPAL_ENABLE_FT_MPI && ompi_ftmpi_enabled;
}

#else

#include <ompi/runtime/params.h>
#include <opal/mca/pmix/pmix.h>
#include <opal/runtime/opal_params.h>

#define WEFT_OMPI_PML_VERSION MCA_PML_BASE_VERSION_2_0_0
#define WEFT_OMPI_COLL_VERSION MCA_COLL_BASE_VERSION_2_0_0
#define WEFT_OMPI_PML_FLAGS 0
#define WEFT_OMPI_MODEX_SCOPE OPAL_PMIX_GLOBAL
#define WEFT_OMPI_ERR_PEER MPI_ERR_OTHER

static inline int weft_ompi_context_id(ompi_communicator_t *comm, uint32_t *id)
{
	*id = comm->c_contextid;
	return OMPI_SUCCESS;
}

static inline char *weft_ompi_hostname(ompi_proc_t *proc)
{
	return strdup(opal_get_proc_hostname(&proc->super));
}

static inline bool weft_ompi_accelerator_is_on(void)
{
	return OPAL_CUDA_SUPPORT && opal_cuda_support;
}

#if OPAL_CUDA_SUPPORT
#include <opal/datatype/opal_convertor.h>
#include <opal/datatype/opal_datatype_cuda.h>
#define weft_ompi_accelerator_has(buf) opal_cuda_check_bufs((char *)(buf), NULL)
#else
#define weft_ompi_accelerator_has(buf) ((void)(buf), false)
#endif

static inline bool weft_ompi_tolerates_faults(void)
{
	return false;
}

#endif

#endif /* WEFT_OMPI_COMPAT_H */
