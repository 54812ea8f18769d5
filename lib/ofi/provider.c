// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The entry point, and the fabric. */
#include <stdio.h>

#include "ofi.h"

ssize_t wfi_nosys(void)
{
	return -FI_ENOSYS;
}

const char *wfi_strerror(int prov_errno, char *buf, size_t len)
{
	const char *text = weft_strerror(-abs(prov_errno));

	if (!buf || !len)
		return text;
	snprintf(buf, len, "%s", text);
	return buf;
}

static int fabric_close(struct fid *fid)
{
	struct wfi_fabric *fabric = wfi_of(fabric, fid);

	if (fabric->users)
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fid_ops = WFI_FID_OPS(fabric_close, WFI_NOSYS,
						  WFI_NOSYS);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(fabric_ops),
	.domain = wfi_domain_open,
	.passive_ep = WFI_NOSYS,
	.eq_open = wfi_eq_open,
	.wait_open = WFI_NOSYS,
	.trywait = wfi_trywait,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **out,
		       void *context)
{
	struct wfi_fabric *fabric;

	if (strcmp(attr->name, WFI_NAME))
		return -FI_ENODATA;
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;
	wfi_fid_init(&fabric->fid.fid, FI_CLASS_FABRIC, &fabric_fid_ops,
		     context);
	fabric->fid.ops = &fabric_ops;
	*out = &fabric->fid;
	return 0;
}

struct fi_provider wfi_provider = {
	.name = WFI_NAME,
	.getinfo = wfi_getinfo,
	.fabric = fabric_open,
};

FI_EXT_INI
{
	char *dot;
	unsigned int major = strtoul(WEFT_VERSION, &dot, 10);

	wfi_provider.version = FI_VERSION(major, strtoul(dot + 1, NULL, 10));
	/*
	 * libfabric skips a provider that is older than the program. Its
	 * structures only ever grow, so one binary can serve every version.
	 */
	wfi_provider.fi_version = fi_version();
	fi_param_define(
		&wfi_provider, WFI_UNEXPECTED_MAX, FI_PARAM_STRING,
		"A hard cap on the bytes that unexpected messages hold in each receive context, from 262144 to 2147483648. A receive that waits behind it fails. (default: no cap)");
	return &wfi_provider;
}
