// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions. Only those with remote access are registered with weft. */
#include <weft/rma.h>

#include "ofi.h"

#define LOCAL_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_COLLECTIVE)
#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)

struct wfi_mr {
	struct fid_mr fid;
	struct wfi_domain *domain;
	bool remote;
};

static int mr_close(struct fid *fid)
{
	struct wfi_mr *mr = wfi_of(mr, fid);

	if (mr->remote)
		weft_deregister(mr->domain->regions, mr->fid.key);
	mr->domain->users--;
	free(mr);
	return 0;
}

static struct fi_ops mr_fid_ops = WFI_FID_OPS(mr_close, WFI_NOSYS, WFI_NOSYS);

static int mr_register_remote(struct wfi_mr *mr, struct iovec iov,
			      uint64_t access)
{
	uint32_t rights = (access & FI_REMOTE_READ ? WEFT_GET : 0) |
			  (access & FI_REMOTE_WRITE ? WEFT_PUT : 0);
	int err = wfi_regions_open(mr->domain);

	if (err)
		return err;
	/* An atomic that both changes and fetches a word needs both rights. */
	if (rights == (WEFT_GET | WEFT_PUT))
		rights |= WEFT_ATOMIC;
	err = weft_register(mr->domain->regions, iov.iov_base, iov.iov_len,
			    rights, &mr->fid.key);
	/*
	 * Open MPI asks for every right, even to the constant source of a put.
	 */
	if (err == -EFAULT && (rights & WEFT_ATOMIC))
		err = weft_register(mr->domain->regions, iov.iov_base,
				    iov.iov_len, WEFT_GET, &mr->fid.key);
	if (err)
		wfi_warn(MR, "%zu bytes at %p: %s\n", iov.iov_len, iov.iov_base,
			 weft_strerror(err));
	return err == -ENOSPC ? -FI_ENOKEY : err;
}

static int mr_regattr(struct fid *domain, const struct fi_mr_attr *attr,
		      uint64_t flags, struct fid_mr **out)
{
	struct wfi_mr *mr;
	int err;

	if (flags)
		return -FI_EBADFLAGS;
	if (!attr || attr->iov_count != 1 || !attr->mr_iov || attr->offset ||
	    (attr->access & ~(LOCAL_ACCESS | REMOTE_ACCESS)))
		return -FI_EINVAL;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	wfi_fid_init(&mr->fid.fid, FI_CLASS_MR, &mr_fid_ops, attr->context);
	mr->fid.key = attr->requested_key;
	mr->domain = wfi_of(domain, domain);
	mr->remote = attr->access & REMOTE_ACCESS;
	err = mr->remote ? mr_register_remote(mr, *attr->mr_iov, attr->access) :
			   0;
	if (err) {
		free(mr);
		return err;
	}
	mr->domain->users++;
	*out = &mr->fid;
	return 0;
}

static int mr_regv(struct fid *domain, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **mr, void *context)
{
	struct fi_mr_attr attr = {
		.mr_iov = iov,
		.iov_count = count,
		.access = access,
		.offset = offset,
		.requested_key = key,
		.context = context,
	};

	return mr_regattr(domain, &attr, flags, mr);
}

static int mr_reg(struct fid *domain, const void *buf, size_t len,
		  uint64_t access, uint64_t offset, uint64_t key,
		  uint64_t flags, struct fid_mr **mr, void *context)
{
	struct iovec iov = { (void *)buf, len };

	return mr_regv(domain, &iov, 1, access, offset, key, flags, mr,
		       context);
}

struct fi_ops_mr wfi_mr_ops = {
	.size = sizeof(wfi_mr_ops),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
