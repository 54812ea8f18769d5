// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Preloaded into Open MPI 4.1, which insists on a provider that reaches other
 * nodes, so that libfabric's shm can be measured with the same program.
 */
#include <dlfcn.h>
#include <rdma/fabric.h>

int fi_getinfo(uint32_t version, const char *node, const char *service,
	       uint64_t flags, const struct fi_info *hints,
	       struct fi_info **info)
{
	typeof(fi_getinfo) *real = dlsym(RTLD_NEXT, "fi_getinfo");
	struct fi_info local;

	if (!hints)
		return real(version, node, service, flags, hints, info);
	local = *hints;
	local.caps &= ~(FI_REMOTE_COMM | FI_LOCAL_COMM);
	return real(version, node, service, flags, &local, info);
}
