// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The environment that makes MPI libraries use weft and nothing else. */
#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#include "settings.h"
#include "words.h"

const struct setting common_settings[] = {
	{ "FI_PROVIDER", "weft", MERGE_REPLACE },
	/* Otherwise libfabric keeps the reason for a failure to itself. */
	{ "FI_LOG_LEVEL", "warn", MERGE_KEEP },
	{ "FI_LOG_PROV", "weft", MERGE_LISTS },
	/* The core warns of any FI_PROVIDER that is not built in. */
	{ "FI_LOG_SUBSYS", "^core", MERGE_KEEP },

	/* mpirun refuses to forward a variable that is not set. */
	{ "WEFT_OFFLOAD", "", MERGE_KEEP },

	/*
	 * MPICH, whose launcher takes the whole environment along.  It keeps
	 * its own shared memory, since its collectives are much slower without.
	 */
	{ "MPIR_CVAR_CH4_NETMOD", "ofi", MERGE_REPLACE },
	{},
};

/* What the mpirun of version 5 takes to other nodes */
#define INCLUDE_ENVARS "PMIX_MCA_pmdl_ompi_include_envars"
#define MPI_ENVARS "OMPI_*,OPAL_*,FI_*,WEFT_OFFLOAD"

const struct setting launch_settings[] = {
	{ INCLUDE_ENVARS, MPI_ENVARS, MERGE_LISTS },
	{},
};

const struct setting nccl_launch_settings[] = {
	{ INCLUDE_ENVARS, MPI_ENVARS ",NCCL_*,LD_LIBRARY_PATH", MERGE_LISTS },
	{},
};

/* RCCL reads the same names. */
const struct setting nccl_settings[] = {
	{ "NCCL_NET_PLUGIN", "weft", MERGE_REPLACE },
	/* Otherwise NCCL takes its own transports where weft cannot serve. */
	{ "NCCL_NET", "weft", MERGE_REPLACE },
	/* Otherwise it keeps the reason for a failure to itself. */
	{ "NCCL_DEBUG", "WARN", MERGE_KEEP },
	/* RCCL offers no dma-buf by default, and then stages GPU memory. */
	{ "NCCL_DMABUF_ENABLE", "1", MERGE_KEEP },
	{},
};

/* A list that excludes suits versions with other components. */
const struct setting coll_settings[] = {
	{ "OMPI_MCA_coll", "^hcoll,ucc", MERGE_LISTS },
	{},
};

const struct setting component_settings[] = {
	{ "OMPI_MCA_pml", "weft", MERGE_REPLACE },
	{ "OMPI_MCA_osc", "weft,sm", MERGE_REPLACE },
	/* Nothing uses them, and opening the others slows each launch. */
	{ "OMPI_MCA_btl", "self", MERGE_REPLACE },
	{},
};

const struct setting provider_settings[] = {
	{ "OMPI_MCA_pml", "cm", MERGE_REPLACE },
	{ "OMPI_MCA_mtl", "ofi", MERGE_REPLACE },
	{ "OMPI_MCA_mtl_ofi_provider_include", "weft", MERGE_REPLACE },
	{ "OMPI_MCA_btl", "self,ofi", MERGE_LISTS },
	{ "OMPI_MCA_osc", "^ucx", MERGE_LISTS },
	/*
	 * Otherwise it hands signed minima and maxima down as unsigned ones,
	 * and makes a round trip for each element of a short accumulate.
	 */
	{ "OMPI_MCA_osc_rdma_acc_use_amo", "0", MERGE_REPLACE },
	{ "OMPI_MCA_osc_rdma_network_amo_max_count", "1", MERGE_REPLACE },
	{},
};

/* Open MPI cannot mix inclusions and exclusions in one list. */
static char *merge_lists(const char *ours, const char *site)
{
	char *list;

	if (*ours != '^' && *site != '^')
		return words_union(site, ours, ",");
	if (*ours == '^' && *site == '^') {
		char *names = words_union(site + 1, ours + 1, ",");

		list = format("^%s", names);
		free(names);
		return list;
	}
	/* Our list leaves out all that weft can spare. */
	if (*site == '^')
		return format("%s", ours);
	list = words_without(site, ours + 1, ",");
	if (*list)
		return list;
	/* An empty list would include everything. */
	free(list);
	return format("%s", ours);
}

char *setting_merge(const struct setting *setting, const char *site)
{
	if (!site || !*site || setting->merge == MERGE_REPLACE)
		return format("%s", setting->value);
	if (setting->merge == MERGE_KEEP)
		return format("%s", site);
	return merge_lists(setting->value, site);
}

/* Installing moves the provider from beside libweft to a folder there. */
char *find_library(const char *name)
{
	static const char *const folders[] = { ".", "libfabric" };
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
