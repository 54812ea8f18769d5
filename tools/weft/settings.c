// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The environment that makes MPI libraries use weft and nothing else. */
#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#include "settings.h"

const struct setting settings[] = {
	{ "FI_PROVIDER", "weft" },
	/* Otherwise libfabric keeps the reason for a failure to itself. */
	{ "FI_LOG_LEVEL", "warn" },
	{ "FI_LOG_PROV", "weft" },
	/* The core warns of any FI_PROVIDER that is not built in. */
	{ "FI_LOG_SUBSYS", "^core" },

	/* Open MPI. Lists that exclude suit versions with other components. */
	{ "OMPI_MCA_pml", "cm" },
	{ "OMPI_MCA_mtl", "ofi" },
	{ "OMPI_MCA_mtl_ofi_provider_include", "weft" },
	{ "OMPI_MCA_btl", "self,ofi" },
	{ "OMPI_MCA_osc", "^ucx" },
	/*
	 * Otherwise it hands signed minima and maxima down as unsigned ones,
	 * and makes a round trip for each element of a short accumulate.
	 */
	{ "OMPI_MCA_osc_rdma_acc_use_amo", "0" },
	{ "OMPI_MCA_osc_rdma_network_amo_max_count", "1" },
	{ "OMPI_MCA_coll", "^hcoll,ucc" },
	/* What the mpirun of version 5 takes to other nodes */
	{ "PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*,FI_*" },

	/* MPICH, whose launcher takes the whole environment along. */
	{ "MPIR_CVAR_CH4_NETMOD", "ofi" },
	{ "MPIR_CVAR_NOLOCAL", "1" },
	{},
};

/* Beside libweft in a built tree; in a folder beside it once installed. */
char *find_library(const char *name)
{
	static const char *const folders[] = { ".", "libfabric", "weft" };
	const char *libraries;
	char *path = NULL;
	Dl_info library;

	if (!dladdr(weft_open, &library))
		die("cannot tell where libweft is");
	libraries = dirname(must_have(strdupa(library.dli_fname)));
	for (size_t i = 0; i < ARRAY_SIZE(folders) && !path; i++) {
		char *place = format("%s/%s/%s", libraries, folders[i], name);

		path = realpath(place, NULL);
		free(place);
	}
	return path;
}
