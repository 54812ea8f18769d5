// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls of fi_collective(3). */
#include "collective.h"

#define COUNT_OF(a) (sizeof(a) / sizeof((a)[0]))

static const uint8_t kinds[] = {
	[FI_BARRIER] = WEFT_BARRIER,
	[FI_BROADCAST] = WEFT_BROADCAST,
	[FI_ALLTOALL] = WEFT_ALLTOALL,
	[FI_ALLREDUCE] = WEFT_ALLREDUCE,
	[FI_ALLGATHER] = WEFT_ALLGATHER,
	[FI_REDUCE_SCATTER] = WEFT_REDUCE_SCATTER,
	[FI_REDUCE] = WEFT_REDUCE,
	[FI_SCATTER] = WEFT_SCATTER,
	[FI_GATHER] = WEFT_GATHER,
};

static const uint8_t types[] = {
	[FI_INT8] = WEFT_INT8,
	[FI_UINT8] = WEFT_UINT8,
	[FI_INT16] = WEFT_INT16,
	[FI_UINT16] = WEFT_UINT16,
	[FI_INT32] = WEFT_INT32,
	[FI_UINT32] = WEFT_UINT32,
	[FI_INT64] = WEFT_INT64,
	[FI_UINT64] = WEFT_UINT64,
	[FI_FLOAT] = WEFT_FP32,
	[FI_DOUBLE] = WEFT_FP64,
	[FI_FLOAT_COMPLEX] = WEFT_COMPLEX_FP32,
	[FI_DOUBLE_COMPLEX] = WEFT_COMPLEX_FP64,
};

static const uint8_t ops[] = {
	[FI_MIN] = WEFT_MIN,   [FI_MAX] = WEFT_MAX,   [FI_SUM] = WEFT_SUM,
	[FI_PROD] = WEFT_PROD, [FI_LOR] = WEFT_LOR,   [FI_LAND] = WEFT_LAND,
	[FI_BOR] = WEFT_BOR,   [FI_BAND] = WEFT_BAND, [FI_LXOR] = WEFT_LXOR,
	[FI_BXOR] = WEFT_BXOR,
};

/* Sets the kind, the type and the operation. */
static int coll_to_weft(enum fi_collective_op kind, enum fi_datatype type,
			enum fi_op op, struct weft_coll *coll)
{
	if (kind >= COUNT_OF(kinds))
		return -FI_ENOSYS;
	coll->kind = kinds[kind];
	if (kind == FI_BARRIER)
		return 0;
	if (type >= COUNT_OF(types))
		return -FI_EOPNOTSUPP;
	coll->type = types[type];
	if (kind != FI_ALLREDUCE && kind != FI_REDUCE &&
	    kind != FI_REDUCE_SCATTER)
		return 0;
	if (op >= COUNT_OF(ops) ||
	    weft_combine(NULL, NULL, NULL, 0, coll->type, ops[op]))
		return -FI_EOPNOTSUPP;
	coll->op = ops[op];
	return 0;
}

int wfi_query_collective(struct fid_domain *domain, enum fi_collective_op kind,
			 struct fi_collective_attr *attr, uint64_t flags)
{
	struct weft_coll coll = {};
	int err;

	if (!attr || attr->mode)
		return -FI_EINVAL;
	err = flags ? -FI_EBADFLAGS :
		      coll_to_weft(kind, attr->datatype, attr->op, &coll);
	if (err)
		return err;
	attr->max_members = WEFT_PEERS_MAX;
	attr->datatype_attr.size = weft_type_size(coll.type);
	attr->datatype_attr.count = (SIZE_MAX / WEFT_PEERS_MAX / 2) /
				    attr->datatype_attr.size;
	return 0;
}

static struct wfi_mc *find_group(struct wfi_ep *ep, fi_addr_t addr)
{
	struct wfi_mc *mc;

	LIST_FOREACH(mc, &ep->groups, link)
		if (mc->fid.fi_addr == addr)
			break;
	return mc;
}

static int coll_post_locked(struct wfi_ep *ep,
			    const struct fi_msg_collective *msg,
			    struct weft_coll *coll, uint64_t flags)
{
	struct wfi_op_args args = wfi_port_args(&ep->port[WFI_SEND],
						WFI_COLLECTIVE, flags);
	struct wfi_mc *mc = find_group(ep, msg->coll_addr);

	if (!mc)
		return -FI_EINVAL;
	/* For these two, libfabric counts the elements of all ranks' blocks. */
	if (msg->coll == FI_ALLTOALL || msg->coll == FI_REDUCE_SCATTER) {
		if (coll->count % mc->members.count)
			return -FI_EINVAL;
		coll->count /= mc->members.count;
	}
	if (msg->root_addr != FI_ADDR_UNSPEC)
		coll->root = wfi_set_rank(&mc->members, msg->root_addr);
	coll->label = args.label;
	return weft_collective(mc->group, coll, args.flags & WEFT_SILENT);
}

static ssize_t coll_post(struct fid_ep *fid,
			 const struct fi_msg_collective *msg, void *result,
			 uint64_t flags)
{
	struct weft_coll coll = { .root = UINT32_MAX,
				  .out = result,
				  .context = msg->context };
	struct wfi_ep *ep = wfi_of(ep, fid);
	int err = coll_to_weft(msg->coll, msg->datatype, msg->op, &coll);

	if (err)
		return err;
	if (msg->iov_count) {
		coll.in = msg->msg_iov->addr;
		coll.count = msg->msg_iov->count;
	}
	if (msg->coll == FI_BROADCAST)
		coll.out = (void *)coll.in;

	wfi_lock(ep->domain);
	err = coll_post_locked(ep, msg, &coll, flags);
	wfi_unlock(ep->domain);
	return err ? wfi_post_error(err) : 0;
}

static ssize_t coll_msg(struct fid_ep *ep, const struct fi_msg_collective *msg,
			struct fi_ioc *results, void **result_desc,
			size_t result_count, uint64_t flags)
{
	if (msg->iov_count > 1 || result_count > 1)
		return -FI_EINVAL;
	return coll_post(ep, msg, result_count ? results->addr : NULL, flags);
}

static uint64_t with_op_flags(struct fid_ep *ep, uint64_t flags)
{
	return flags | wfi_of(ep, ep)->port[WFI_SEND].op_flags;
}

/* Posts a collective from the calling function's parameters of these names. */
#define POST(_kind, _root, _op, _result)                                     \
	coll_post(ep,                                                        \
		  &(struct fi_msg_collective){                               \
			  .msg_iov = &(struct fi_ioc){ (void *)buf, count }, \
			  .iov_count = 1,                                    \
			  .coll_addr = group,                                \
			  .root_addr = _root,                                \
			  .coll = _kind,                                     \
			  .datatype = type,                                  \
			  .op = _op,                                         \
			  .context = context },                              \
		  _result, with_op_flags(ep, flags))

static ssize_t coll_barrier2(struct fid_ep *ep, fi_addr_t group, uint64_t flags,
			     void *context)
{
	struct fi_msg_collective msg = { .coll_addr = group,
					 .root_addr = FI_ADDR_UNSPEC,
					 .coll = FI_BARRIER,
					 .context = context };

	return coll_post(ep, &msg, NULL, with_op_flags(ep, flags));
}

static ssize_t coll_barrier(struct fid_ep *ep, fi_addr_t group, void *context)
{
	return coll_barrier2(ep, group, 0, context);
}

static ssize_t coll_broadcast(struct fid_ep *ep, void *buf, size_t count,
			      void *desc, fi_addr_t group, fi_addr_t root,
			      enum fi_datatype type, uint64_t flags,
			      void *context)
{
	return POST(FI_BROADCAST, root, FI_NOOP, NULL);
}

#define BUFFERS                                                       \
	struct fid_ep *ep, const void *buf, size_t count, void *desc, \
		void *result, void *result_desc, fi_addr_t group

static ssize_t coll_alltoall(BUFFERS, enum fi_datatype type, uint64_t flags,
			     void *context)
{
	return POST(FI_ALLTOALL, FI_ADDR_UNSPEC, FI_NOOP, result);
}

static ssize_t coll_allgather(BUFFERS, enum fi_datatype type, uint64_t flags,
			      void *context)
{
	return POST(FI_ALLGATHER, FI_ADDR_UNSPEC, FI_NOOP, result);
}

static ssize_t coll_allreduce(BUFFERS, enum fi_datatype type, enum fi_op op,
			      uint64_t flags, void *context)
{
	return POST(FI_ALLREDUCE, FI_ADDR_UNSPEC, op, result);
}

static ssize_t coll_reduce_scatter(BUFFERS, enum fi_datatype type,
				   enum fi_op op, uint64_t flags, void *context)
{
	return POST(FI_REDUCE_SCATTER, FI_ADDR_UNSPEC, op, result);
}

static ssize_t coll_reduce(BUFFERS, fi_addr_t root, enum fi_datatype type,
			   enum fi_op op, uint64_t flags, void *context)
{
	return POST(FI_REDUCE, root, op, result);
}

static ssize_t coll_scatter(BUFFERS, fi_addr_t root, enum fi_datatype type,
			    uint64_t flags, void *context)
{
	return POST(FI_SCATTER, root, FI_NOOP, result);
}

static ssize_t coll_gather(BUFFERS, fi_addr_t root, enum fi_datatype type,
			   uint64_t flags, void *context)
{
	return POST(FI_GATHER, root, FI_NOOP, result);
}

struct fi_ops_collective wfi_collective_ops = {
	.size = sizeof(wfi_collective_ops),
	.barrier = coll_barrier,
	.broadcast = coll_broadcast,
	.alltoall = coll_alltoall,
	.allreduce = coll_allreduce,
	.allgather = coll_allgather,
	.reduce_scatter = coll_reduce_scatter,
	.reduce = coll_reduce,
	.scatter = coll_scatter,
	.gather = coll_gather,
	.msg = coll_msg,
	.barrier2 = coll_barrier2,
};
