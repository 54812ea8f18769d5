// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* FI_ATOMIC, on one word of 4 or 8 bytes at a time. */
#include "rma.h"

#define IOC(buf, count) (&(struct fi_ioc){ (void *)(buf), (count) })

/* An operation, whichever of the ten calls brought it. */
struct atomic_request {
	const struct fi_ioc *operand, *compare, *result;
	fi_addr_t target;
	uint64_t offset, key;
	enum fi_datatype type;
	enum fi_op op;
	void *context;
};

/* Builds a request from the calling function's parameters of these names. */
#define REQUEST(...)                                 \
	(&(struct atomic_request){ .target = target, \
				   .offset = offset, \
				   .key = key,       \
				   .type = type,     \
				   .op = op,         \
				   __VA_ARGS__ })

static size_t datatype_size(enum fi_datatype type)
{
	if (type == FI_INT32 || type == FI_UINT32 || type == FI_FLOAT)
		return 4;
	if (type == FI_INT64 || type == FI_UINT64 || type == FI_DOUBLE)
		return 8;
	return 0;
}

/* @class is 0, FI_FETCH_ATOMIC or FI_COMPARE_ATOMIC. */
static int atomic_to_weft(enum fi_datatype type, enum fi_op op, uint64_t class)
{
	bool real = type == FI_FLOAT || type == FI_DOUBLE;

	if (!datatype_size(type) ||
	    (class == FI_COMPARE_ATOMIC ? op != FI_CSWAP : op == FI_CSWAP))
		return -FI_EOPNOTSUPP;
	if (real && op != FI_ATOMIC_READ && op != FI_ATOMIC_WRITE)
		return -FI_EOPNOTSUPP;
	switch (op) {
	case FI_SUM:
		return WEFT_FETCH_ADD;
	case FI_BAND:
		return WEFT_FETCH_AND;
	case FI_BOR:
		return WEFT_FETCH_OR;
	case FI_BXOR:
		return WEFT_FETCH_XOR;
	case FI_ATOMIC_WRITE:
		return WEFT_SWAP;
	case FI_CSWAP:
		return WEFT_COMPARE_SWAP;
	case FI_ATOMIC_READ:
		return class ? WEFT_LOAD : -FI_EOPNOTSUPP;
	default:
		return -FI_EOPNOTSUPP;
	}
}

static int check_word(const struct fi_ioc *ioc)
{
	if (ioc->count > 1)
		return -FI_EMSGSIZE;
	return ioc->count && ioc->addr ? 0 : -FI_EINVAL;
}

static int load_word(const struct fi_ioc *ioc, size_t size, uint64_t *word)
{
	int err = check_word(ioc);
	uint32_t narrow;

	if (err)
		return err;
	memcpy(size == sizeof(narrow) ? (void *)&narrow : word, ioc->addr,
	       size);
	if (size == sizeof(narrow))
		*word = narrow;
	return 0;
}

static ssize_t atomic_post(struct fid_ep *ep, const struct atomic_request *req,
			   uint64_t flags)
{
	uint64_t class = req->compare ? FI_COMPARE_ATOMIC :
			 req->result  ? FI_FETCH_ATOMIC :
					0;
	int op = atomic_to_weft(req->type, req->op, class), err = 0;
	struct iovec result = { .iov_len = datatype_size(req->type) };
	struct weft_rma rma = {
		.key = req->key,
		.offset = req->offset,
		.context = req->context,
		.op = class ? op : op | WEFT_NO_FETCH,
		.size = result.iov_len,
	};

	if (op < 0)
		return op;
	if (req->op != FI_ATOMIC_READ)
		err = load_word(req->operand, rma.size, &rma.data);
	if (!err && req->compare)
		err = load_word(req->compare, rma.size, &rma.compare);
	if (!err && req->result) {
		err = check_word(req->result);
		result.iov_base = req->result->addr;
		rma.iov = &result;
		rma.iov_count = 1;
	}
	if (err)
		return err;
	return wfi_rma_post(ep, &rma, req->target, WEFT_ATOMIC,
			    class ? WFI_READ : WFI_WRITE, flags);
}

/* Reduce a vector to one fi_ioc, which check_word() refuses unless one word. */
static const struct fi_ioc *single_ioc(const struct fi_ioc *iov, size_t count)
{
	static const struct fi_ioc none, many = { .count = 2 };

	if (!iov || !count)
		return &none;
	return count == 1 ? iov : &many;
}

static ssize_t atomic_post_msg(struct fid_ep *ep,
			       const struct fi_msg_atomic *msg,
			       const struct fi_ioc *compare,
			       const struct fi_ioc *result, uint64_t flags)
{
	if (flags & ~WFI_RMA_FLAGS)
		return -FI_EBADFLAGS;
	if (msg->rma_iov_count != 1 || !msg->rma_iov->count)
		return -FI_EINVAL;
	return atomic_post(ep,
			   &(struct atomic_request){
				   .operand = single_ioc(msg->msg_iov,
							 msg->iov_count),
				   .compare = compare,
				   .result = result,
				   .target = msg->addr,
				   .offset = msg->rma_iov->addr,
				   .key = msg->rma_iov->key,
				   .type = msg->datatype,
				   .op = msg->op,
				   .context = msg->context,
			   },
			   flags);
}

static ssize_t atomic_writev(struct fid_ep *ep, const struct fi_ioc *iov,
			     void **desc, size_t count, fi_addr_t target,
			     uint64_t offset, uint64_t key,
			     enum fi_datatype type, enum fi_op op,
			     void *context)
{
	return atomic_post(ep,
			   REQUEST(.operand = single_ioc(iov, count),
				   .context = context),
			   WFI_OP_FLAGS);
}

static ssize_t atomic_write(struct fid_ep *ep, const void *buf, size_t count,
			    void *desc, fi_addr_t target, uint64_t offset,
			    uint64_t key, enum fi_datatype type, enum fi_op op,
			    void *context)
{
	return atomic_writev(ep, IOC(buf, count), NULL, 1, target, offset, key,
			     type, op, context);
}

static ssize_t atomic_writemsg(struct fid_ep *ep,
			       const struct fi_msg_atomic *msg, uint64_t flags)
{
	return atomic_post_msg(ep, msg, NULL, NULL, flags);
}

static ssize_t atomic_inject(struct fid_ep *ep, const void *buf, size_t count,
			     fi_addr_t target, uint64_t offset, uint64_t key,
			     enum fi_datatype type, enum fi_op op)
{
	return atomic_post(ep, REQUEST(.operand = IOC(buf, count)),
			   WFI_INJECT_CALL);
}

static ssize_t atomic_readwritev(struct fid_ep *ep, const struct fi_ioc *iov,
				 void **desc, size_t count,
				 struct fi_ioc *result, void **result_desc,
				 size_t result_count, fi_addr_t target,
				 uint64_t offset, uint64_t key,
				 enum fi_datatype type, enum fi_op op,
				 void *context)
{
	return atomic_post(ep,
			   REQUEST(.operand = single_ioc(iov, count),
				   .result = single_ioc(result, result_count),
				   .context = context),
			   WFI_OP_FLAGS);
}

static ssize_t atomic_readwrite(struct fid_ep *ep, const void *buf,
				size_t count, void *desc, void *result,
				void *result_desc, fi_addr_t target,
				uint64_t offset, uint64_t key,
				enum fi_datatype type, enum fi_op op,
				void *context)
{
	return atomic_readwritev(ep, IOC(buf, count), NULL, 1,
				 IOC(result, count), NULL, 1, target, offset,
				 key, type, op, context);
}

static ssize_t atomic_readwritemsg(struct fid_ep *ep,
				   const struct fi_msg_atomic *msg,
				   struct fi_ioc *result, void **result_desc,
				   size_t result_count, uint64_t flags)
{
	return atomic_post_msg(ep, msg, NULL, single_ioc(result, result_count),
			       flags);
}

static ssize_t atomic_compwritev(
	struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t count,
	const struct fi_ioc *compare, void **compare_desc, size_t compare_count,
	struct fi_ioc *result, void **result_desc, size_t result_count,
	fi_addr_t target, uint64_t offset, uint64_t key, enum fi_datatype type,
	enum fi_op op, void *context)
{
	return atomic_post(ep,
			   REQUEST(.operand = single_ioc(iov, count),
				   .compare = single_ioc(compare,
							 compare_count),
				   .result = single_ioc(result, result_count),
				   .context = context),
			   WFI_OP_FLAGS);
}

static ssize_t atomic_compwrite(struct fid_ep *ep, const void *buf,
				size_t count, void *desc, const void *compare,
				void *compare_desc, void *result,
				void *result_desc, fi_addr_t target,
				uint64_t offset, uint64_t key,
				enum fi_datatype type, enum fi_op op,
				void *context)
{
	return atomic_compwritev(ep, IOC(buf, count), NULL, 1,
				 IOC(compare, count), NULL, 1,
				 IOC(result, count), NULL, 1, target, offset,
				 key, type, op, context);
}

static ssize_t atomic_compwritemsg(struct fid_ep *ep,
				   const struct fi_msg_atomic *msg,
				   const struct fi_ioc *compare,
				   void **compare_desc, size_t compare_count,
				   struct fi_ioc *result, void **result_desc,
				   size_t result_count, uint64_t flags)
{
	return atomic_post_msg(ep, msg, single_ioc(compare, compare_count),
			       single_ioc(result, result_count), flags);
}

static int atomic_valid(enum fi_datatype type, enum fi_op op, uint64_t class,
			size_t *count)
{
	if (atomic_to_weft(type, op, class) < 0)
		return -FI_EOPNOTSUPP;
	*count = 1;
	return 0;
}

static int atomic_writevalid(struct fid_ep *ep, enum fi_datatype type,
			     enum fi_op op, size_t *count)
{
	return atomic_valid(type, op, 0, count);
}

static int atomic_readwritevalid(struct fid_ep *ep, enum fi_datatype type,
				 enum fi_op op, size_t *count)
{
	return atomic_valid(type, op, FI_FETCH_ATOMIC, count);
}

static int atomic_compwritevalid(struct fid_ep *ep, enum fi_datatype type,
				 enum fi_op op, size_t *count)
{
	return atomic_valid(type, op, FI_COMPARE_ATOMIC, count);
}

int wfi_query_atomic(struct fid_domain *domain, enum fi_datatype type,
		     enum fi_op op, struct fi_atomic_attr *attr, uint64_t flags)
{
	if (flags & FI_TAGGED)
		return -FI_EOPNOTSUPP;
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return -FI_EBADFLAGS;
	attr->size = datatype_size(type);
	return atomic_valid(type, op, flags, &attr->count);
}

struct fi_ops_atomic wfi_atomic_ops = {
	.size = sizeof(wfi_atomic_ops),
	.write = atomic_write,
	.writev = atomic_writev,
	.writemsg = atomic_writemsg,
	.inject = atomic_inject,
	.readwrite = atomic_readwrite,
	.readwritev = atomic_readwritev,
	.readwritemsg = atomic_readwritemsg,
	.compwrite = atomic_compwrite,
	.compwritev = atomic_compwritev,
	.compwritemsg = atomic_compwritemsg,
	.writevalid = atomic_writevalid,
	.readwritevalid = atomic_readwritevalid,
	.compwritevalid = atomic_compwritevalid,
};
