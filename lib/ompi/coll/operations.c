// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * MPI's collectives, described to weft.  Each is written once, in the form that
 * gives a request; the blocking form passes NULL for that.
 *
 * All ranks must choose alike between weft and the component below.  So the
 * choice rests only on what MPI requires to be equal: a reduction's count,
 * datatype and operation.
 */
#include "operations.h"
#include "reduction.h"
#include "request.h"

#define HAND_DOWN(name, ...)                                    \
	(request ? BELOW(i##name, __VA_ARGS__, comm, request) : \
		   BELOW(name, __VA_ARGS__, comm))
#define BELOW(name, ...)                           \
	coll_module_of(module)->below.coll_##name( \
		__VA_ARGS__,                       \
		coll_module_of(module)->below.coll_##name##_module)

static int call_dispatch(struct coll_call *call, ompi_request_t **request,
			 mca_coll_base_module_t *base)
{
	struct coll_module *module = coll_module_of(base);

	if (request)
		return weft_ompi_call_start(call, &module->nonblocking,
					    request);
	return weft_ompi_call_run(call, &module->blocking);
}

/*
 * The commonest blocking calls have a fast path, for buffers that weft can use
 * as they are.  It makes the same collective, so ranks need not choose alike.
 */
static inline bool has_fast_path(mca_coll_base_module_t *module, size_t amount)
{
	const struct coll_group *group = &coll_module_of(module)->blocking;

	return likely(coll_group_is_settled(group) && !group->error && amount);
}

static inline bool buffer_is_plain(const void *buf, MPI_Datatype type)
{
	return likely(ompi_datatype_is_contiguous_memory_layout(type, 2) &&
		      !type->super.true_lb && buf != MPI_IN_PLACE &&
		      !weft_ompi_on_device(buf));
}

static inline int run_fast_path(mca_coll_base_module_t *module,
				const struct weft_coll *coll)
{
	struct coll_group *group = &coll_module_of(module)->blocking;
	int status = weft_collective_wait(group->group, coll,
					  weft_ompi_group_idle, NULL);

	return unlikely(status) ? weft_ompi_group_error(group, status) : 0;
}

/* For an allgather or an all-to-all, whose two buffers must be alike. */
static inline bool blocks_have_fast_path(mca_coll_base_module_t *module,
					 const struct weft_coll *coll,
					 int scount, MPI_Datatype stype,
					 int rcount, MPI_Datatype rtype)
{
	return has_fast_path(module, coll->count) && stype == rtype &&
	       scount == rcount && buffer_is_plain(coll->in, rtype) &&
	       buffer_is_plain(coll->out, rtype);
}

static struct coll_buffer one_block(const void *base, int count,
				    MPI_Datatype type)
{
	return (struct coll_buffer){ base, type, 1, .count = count };
}

static struct coll_buffer equal_blocks(const void *base, int count,
				       MPI_Datatype type, MPI_Comm comm)
{
	return (struct coll_buffer){ base, type, ompi_comm_size(comm),
				     .count = count };
}

static struct coll_buffer unequal_blocks(const void *base, const int *counts,
					 const int *displs, MPI_Datatype type,
					 MPI_Comm comm)
{
	return (struct coll_buffer){ base, type, ompi_comm_size(comm),
				     .counts = counts, .displs = displs };
}

/* This rank's block, in a buffer that has one for each. */
static struct coll_buffer own_block(struct coll_buffer all, MPI_Comm comm)
{
	ptrdiff_t rank = ompi_comm_rank(comm), extent;
	ptrdiff_t displ = all.counts ? all.displs[rank] : rank * all.count;

	ompi_datatype_type_extent(all.type, &extent);
	return one_block((void *)((uintptr_t)all.base + displ * extent),
			 all.counts ? all.counts[rank] : all.count, all.type);
}

/*
 * This rank gives itself less than its receive count, which MPI forbids and
 * Open MPI accepts.  The root of a gather takes it that all ranks give as much
 * as it does.  Any other rank copies its block, and goes on in place.
 */
static noinline int call_accept_short_block(struct coll_call *call,
					    MPI_Comm comm)
{
	bool scatters = call->coll.kind == WEFT_SCATTER;
	struct coll_buffer from = scatters ? own_block(call->in, comm) :
					     call->in;
	struct coll_buffer to = scatters ? call->out :
					   own_block(call->out, comm);
	size_t len = coll_buffer_block_len(&from, 0),
	       size = to.type->super.size;

	call->has_excess = true;
	if (call->coll.kind == WEFT_GATHER && !call->uneven) {
		if (!len || len % size)
			return MPI_ERR_TRUNCATE;
		call->out.count = (int)(len / size);
		call->out.spare = to.count - call->out.count;
		return MPI_SUCCESS;
	}
	if (scatters) {
		call->out = (struct coll_buffer){};
	} else {
		call->in = to;
		call->in_place = true;
	}
	return ompi_datatype_sndrcv(from.base, from.count, from.type,
				    (void *)to.base, to.count, to.type);
}

/* Open MPI refuses that in an all-to-all, and so does weft. */
static bool call_has_short_block(const struct coll_call *call, int rank)
{
	return call->in.type && call->out.type &&
	       call->coll.kind != WEFT_ALLTOALL &&
	       coll_buffer_block_len(&call->in, rank) <
		       coll_buffer_block_len(&call->out, rank);
}

/* The buffers of a call that only moves data are ignored where MPI says so. */
static int blocks_dispatch(enum weft_coll_kind kind, struct coll_buffer in,
			   struct coll_buffer out, bool uneven, int root,
			   MPI_Comm comm, ompi_request_t **request,
			   mca_coll_base_module_t *module)
{
	struct coll_call call = {
		{ kind, WEFT_UINT8, .root = root }, in, out, .uneven = uneven
	};
	bool is_root = ompi_comm_rank(comm) == root;

	if (kind == WEFT_SCATTER) {
		if (!is_root)
			call.in = (struct coll_buffer){};
		else if (out.base == MPI_IN_PLACE)
			call.out = (struct coll_buffer){};
	} else if (kind == WEFT_GATHER && !is_root) {
		call.out = (struct coll_buffer){};
	} else if (in.base == MPI_IN_PLACE) {
		call.in = kind == WEFT_ALLTOALL ? out : own_block(out, comm);
		call.in_place = true;
	}
	if (unlikely(call_has_short_block(&call, ompi_comm_rank(comm)))) {
		int err = call_accept_short_block(&call, comm);

		if (err)
			return err;
	}
	return call_dispatch(&call, request, module);
}

static int reduction_dispatch(struct weft_coll coll, struct coll_buffer in,
			      struct coll_buffer out, ompi_request_t **request,
			      mca_coll_base_module_t *module)
{
	struct coll_call call = { coll, in, out, in.base == MPI_IN_PLACE,
				  .uneven = in.counts };

	if (call.in_place)
		call.in.base = out.base;
	return call_dispatch(&call, request, module);
}

/*
 * Open MPI makes a communicator with non-blocking reductions like this on its
 * parent, which should not get a group and a progress thread for that alone.
 */
static bool reduction_is_internal(const struct weft_coll *coll, int count,
				  ompi_request_t **request)
{
	return request && count == 1 && coll->type == WEFT_INT32 &&
	       (coll->op == WEFT_MAX || coll->op == WEFT_MIN);
}

static int coll_ibarrier(MPI_Comm comm, ompi_request_t **request,
			 mca_coll_base_module_t *module)
{
	return call_dispatch(&(struct coll_call){}, request, module);
}

static int coll_barrier(MPI_Comm comm, mca_coll_base_module_t *module)
{
	static const struct weft_coll barrier = { .kind = WEFT_BARRIER };

	if (has_fast_path(module, 1))
		return run_fast_path(module, &barrier);
	return coll_ibarrier(comm, NULL, module);
}

static int coll_ibcast(void *buf, int count, MPI_Datatype type, int root,
		       MPI_Comm comm, ompi_request_t **request,
		       mca_coll_base_module_t *module)
{
	struct coll_call call = { .coll = { WEFT_BROADCAST, WEFT_UINT8,
					    .root = root } };

	if (ompi_comm_rank(comm) == root)
		call.in = one_block(buf, count, type);
	else
		call.out = one_block(buf, count, type);
	return call_dispatch(&call, request, module);
}

static int coll_bcast(void *buf, int count, MPI_Datatype type, int root,
		      MPI_Comm comm, mca_coll_base_module_t *module)
{
	struct weft_coll coll = { WEFT_BROADCAST, WEFT_UINT8, .root = root,
				  .count = count * type->super.size,
				  .out = buf };

	if (has_fast_path(module, coll.count) && buffer_is_plain(buf, type))
		return run_fast_path(module, &coll);
	return coll_ibcast(buf, count, type, root, comm, NULL, module);
}

static int coll_ireduce(const void *sbuf, void *rbuf, int count,
			MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
			ompi_request_t **request,
			mca_coll_base_module_t *module)
{
	struct weft_coll coll = { WEFT_REDUCE, .root = root };
	bool is_root = ompi_comm_rank(comm) == root;

	if (!weft_ompi_reduction_find(type, op, &coll) ||
	    reduction_is_internal(&coll, count, request))
		return HAND_DOWN(reduce, sbuf, rbuf, count, type, op, root);
	return reduction_dispatch(coll, one_block(sbuf, count, type),
				  one_block(rbuf, count, is_root ? type : NULL),
				  request, module);
}

static int coll_reduce(const void *sbuf, void *rbuf, int count,
		       MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
		       mca_coll_base_module_t *module)
{
	return coll_ireduce(sbuf, rbuf, count, type, op, root, comm, NULL,
			    module);
}

static int coll_iallreduce(const void *sbuf, void *rbuf, int count,
			   MPI_Datatype type, MPI_Op op, MPI_Comm comm,
			   ompi_request_t **request,
			   mca_coll_base_module_t *module)
{
	struct weft_coll coll = { .kind = WEFT_ALLREDUCE };

	if (!weft_ompi_reduction_find(type, op, &coll) ||
	    reduction_is_internal(&coll, count, request))
		return HAND_DOWN(allreduce, sbuf, rbuf, count, type, op);
	return reduction_dispatch(coll, one_block(sbuf, count, type),
				  one_block(rbuf, count, type), request,
				  module);
}

static int coll_allreduce(const void *sbuf, void *rbuf, int count,
			  MPI_Datatype type, MPI_Op op, MPI_Comm comm,
			  mca_coll_base_module_t *module)
{
	struct weft_coll coll = { WEFT_ALLREDUCE, .count = count,
				  .in = sbuf == MPI_IN_PLACE ? NULL : sbuf,
				  .out = rbuf };

	if (has_fast_path(module, count) &&
	    weft_ompi_reduction_find(type, op, &coll) &&
	    !weft_ompi_on_device(coll.in ?: rbuf) && !weft_ompi_on_device(rbuf))
		return run_fast_path(module, &coll);
	return coll_iallreduce(sbuf, rbuf, count, type, op, comm, NULL, module);
}

static int coll_ireduce_scatter_block(const void *sbuf, void *rbuf, int count,
				      MPI_Datatype type, MPI_Op op,
				      MPI_Comm comm, ompi_request_t **request,
				      mca_coll_base_module_t *module)
{
	struct weft_coll coll = { .kind = WEFT_REDUCE_SCATTER };

	if (!weft_ompi_reduction_find(type, op, &coll))
		return HAND_DOWN(reduce_scatter_block, sbuf, rbuf, count, type,
				 op);
	return reduction_dispatch(coll, equal_blocks(sbuf, count, type, comm),
				  one_block(rbuf, count, type), request,
				  module);
}

static int coll_reduce_scatter_block(const void *sbuf, void *rbuf, int count,
				     MPI_Datatype type, MPI_Op op,
				     MPI_Comm comm,
				     mca_coll_base_module_t *module)
{
	return coll_ireduce_scatter_block(sbuf, rbuf, count, type, op, comm,
					  NULL, module);
}

static int coll_ireduce_scatter(const void *sbuf, void *rbuf, const int *counts,
				MPI_Datatype type, MPI_Op op, MPI_Comm comm,
				ompi_request_t **request,
				mca_coll_base_module_t *module)
{
	struct weft_coll coll = { .kind = WEFT_REDUCE_SCATTER };

	if (!weft_ompi_reduction_find(type, op, &coll))
		return HAND_DOWN(reduce_scatter, sbuf, rbuf, counts, type, op);
	return reduction_dispatch(
		coll, unequal_blocks(sbuf, counts, NULL, type, comm),
		one_block(rbuf, counts[ompi_comm_rank(comm)], type), request,
		module);
}

static int coll_reduce_scatter(const void *sbuf, void *rbuf, const int *counts,
			       MPI_Datatype type, MPI_Op op, MPI_Comm comm,
			       mca_coll_base_module_t *module)
{
	return coll_ireduce_scatter(sbuf, rbuf, counts, type, op, comm, NULL,
				    module);
}

static int coll_igather(const void *sbuf, int scount, MPI_Datatype stype,
			void *rbuf, int rcount, MPI_Datatype rtype, int root,
			MPI_Comm comm, ompi_request_t **request,
			mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_GATHER, one_block(sbuf, scount, stype),
			       equal_blocks(rbuf, rcount, rtype, comm), false,
			       root, comm, request, module);
}

static int coll_gather(const void *sbuf, int scount, MPI_Datatype stype,
		       void *rbuf, int rcount, MPI_Datatype rtype, int root,
		       MPI_Comm comm, mca_coll_base_module_t *module)
{
	return coll_igather(sbuf, scount, stype, rbuf, rcount, rtype, root,
			    comm, NULL, module);
}

static int coll_igatherv(const void *sbuf, int scount, MPI_Datatype stype,
			 void *rbuf, const int *rcounts, const int *rdispls,
			 MPI_Datatype rtype, int root, MPI_Comm comm,
			 ompi_request_t **request,
			 mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_GATHER, one_block(sbuf, scount, stype),
			       unequal_blocks(rbuf, rcounts, rdispls, rtype,
					      comm),
			       true, root, comm, request, module);
}

static int coll_gatherv(const void *sbuf, int scount, MPI_Datatype stype,
			void *rbuf, const int *rcounts, const int *rdispls,
			MPI_Datatype rtype, int root, MPI_Comm comm,
			mca_coll_base_module_t *module)
{
	return coll_igatherv(sbuf, scount, stype, rbuf, rcounts, rdispls, rtype,
			     root, comm, NULL, module);
}

static int coll_iallgather(const void *sbuf, int scount, MPI_Datatype stype,
			   void *rbuf, int rcount, MPI_Datatype rtype,
			   MPI_Comm comm, ompi_request_t **request,
			   mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_ALLGATHER, one_block(sbuf, scount, stype),
			       equal_blocks(rbuf, rcount, rtype, comm), false,
			       0, comm, request, module);
}

static int coll_allgather(const void *sbuf, int scount, MPI_Datatype stype,
			  void *rbuf, int rcount, MPI_Datatype rtype,
			  MPI_Comm comm, mca_coll_base_module_t *module)
{
	struct weft_coll coll = { WEFT_ALLGATHER, WEFT_UINT8,
				  .count = rcount * rtype->super.size,
				  .in = sbuf, .out = rbuf };

	if (blocks_have_fast_path(module, &coll, scount, stype, rcount, rtype))
		return run_fast_path(module, &coll);
	return coll_iallgather(sbuf, scount, stype, rbuf, rcount, rtype, comm,
			       NULL, module);
}

static int coll_iallgatherv(const void *sbuf, int scount, MPI_Datatype stype,
			    void *rbuf, const int *rcounts, const int *rdispls,
			    MPI_Datatype rtype, MPI_Comm comm,
			    ompi_request_t **request,
			    mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_ALLGATHER, one_block(sbuf, scount, stype),
			       unequal_blocks(rbuf, rcounts, rdispls, rtype,
					      comm),
			       true, 0, comm, request, module);
}

static int coll_allgatherv(const void *sbuf, int scount, MPI_Datatype stype,
			   void *rbuf, const int *rcounts, const int *rdispls,
			   MPI_Datatype rtype, MPI_Comm comm,
			   mca_coll_base_module_t *module)
{
	return coll_iallgatherv(sbuf, scount, stype, rbuf, rcounts, rdispls,
				rtype, comm, NULL, module);
}

static int coll_iscatter(const void *sbuf, int scount, MPI_Datatype stype,
			 void *rbuf, int rcount, MPI_Datatype rtype, int root,
			 MPI_Comm comm, ompi_request_t **request,
			 mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_SCATTER,
			       equal_blocks(sbuf, scount, stype, comm),
			       one_block(rbuf, rcount, rtype), false, root,
			       comm, request, module);
}

static int coll_scatter(const void *sbuf, int scount, MPI_Datatype stype,
			void *rbuf, int rcount, MPI_Datatype rtype, int root,
			MPI_Comm comm, mca_coll_base_module_t *module)
{
	return coll_iscatter(sbuf, scount, stype, rbuf, rcount, rtype, root,
			     comm, NULL, module);
}

static int coll_iscatterv(const void *sbuf, const int *scounts,
			  const int *sdispls, MPI_Datatype stype, void *rbuf,
			  int rcount, MPI_Datatype rtype, int root,
			  MPI_Comm comm, ompi_request_t **request,
			  mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_SCATTER,
			       unequal_blocks(sbuf, scounts, sdispls, stype,
					      comm),
			       one_block(rbuf, rcount, rtype), true, root, comm,
			       request, module);
}

static int coll_scatterv(const void *sbuf, const int *scounts,
			 const int *sdispls, MPI_Datatype stype, void *rbuf,
			 int rcount, MPI_Datatype rtype, int root,
			 MPI_Comm comm, mca_coll_base_module_t *module)
{
	return coll_iscatterv(sbuf, scounts, sdispls, stype, rbuf, rcount,
			      rtype, root, comm, NULL, module);
}

static int coll_ialltoall(const void *sbuf, int scount, MPI_Datatype stype,
			  void *rbuf, int rcount, MPI_Datatype rtype,
			  MPI_Comm comm, ompi_request_t **request,
			  mca_coll_base_module_t *module)
{
	return blocks_dispatch(WEFT_ALLTOALL,
			       equal_blocks(sbuf, scount, stype, comm),
			       equal_blocks(rbuf, rcount, rtype, comm), false,
			       0, comm, request, module);
}

static int coll_alltoall(const void *sbuf, int scount, MPI_Datatype stype,
			 void *rbuf, int rcount, MPI_Datatype rtype,
			 MPI_Comm comm, mca_coll_base_module_t *module)
{
	struct weft_coll coll = { WEFT_ALLTOALL, WEFT_UINT8,
				  .count = rcount * rtype->super.size,
				  .in = sbuf, .out = rbuf };

	if (blocks_have_fast_path(module, &coll, scount, stype, rcount, rtype))
		return run_fast_path(module, &coll);
	return coll_ialltoall(sbuf, scount, stype, rbuf, rcount, rtype, comm,
			      NULL, module);
}

static int coll_ialltoallv(const void *sbuf, const int *scounts,
			   const int *sdispls, MPI_Datatype stype, void *rbuf,
			   const int *rcounts, const int *rdispls,
			   MPI_Datatype rtype, MPI_Comm comm,
			   ompi_request_t **request,
			   mca_coll_base_module_t *module)
{
	return blocks_dispatch(
		WEFT_ALLTOALL,
		unequal_blocks(sbuf, scounts, sdispls, stype, comm),
		unequal_blocks(rbuf, rcounts, rdispls, rtype, comm), true, 0,
		comm, request, module);
}

static int coll_alltoallv(const void *sbuf, const int *scounts,
			  const int *sdispls, MPI_Datatype stype, void *rbuf,
			  const int *rcounts, const int *rdispls,
			  MPI_Datatype rtype, MPI_Comm comm,
			  mca_coll_base_module_t *module)
{
	return coll_ialltoallv(sbuf, scounts, sdispls, stype, rbuf, rcounts,
			       rdispls, rtype, comm, NULL, module);
}

void weft_ompi_operations_install(mca_coll_base_module_t *module)
{
	module->coll_barrier = coll_barrier;
	module->coll_ibarrier = coll_ibarrier;
	module->coll_bcast = coll_bcast;
	module->coll_ibcast = coll_ibcast;
	module->coll_reduce = coll_reduce;
	module->coll_ireduce = coll_ireduce;
	module->coll_allreduce = coll_allreduce;
	module->coll_iallreduce = coll_iallreduce;
	module->coll_reduce_scatter_block = coll_reduce_scatter_block;
	module->coll_ireduce_scatter_block = coll_ireduce_scatter_block;
	module->coll_reduce_scatter = coll_reduce_scatter;
	module->coll_ireduce_scatter = coll_ireduce_scatter;
	module->coll_gather = coll_gather;
	module->coll_igather = coll_igather;
	module->coll_gatherv = coll_gatherv;
	module->coll_igatherv = coll_igatherv;
	module->coll_allgather = coll_allgather;
	module->coll_iallgather = coll_iallgather;
	module->coll_allgatherv = coll_allgatherv;
	module->coll_iallgatherv = coll_iallgatherv;
	module->coll_scatter = coll_scatter;
	module->coll_iscatter = coll_iscatter;
	module->coll_scatterv = coll_scatterv;
	module->coll_iscatterv = coll_iscatterv;
	module->coll_alltoall = coll_alltoall;
	module->coll_ialltoall = coll_ialltoall;
	module->coll_alltoallv = coll_alltoallv;
	module->coll_ialltoallv = coll_ialltoallv;
}
