/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The environment that makes MPI libraries use weft and nothing else. */
#ifndef TOOL_SETTINGS_H
#define TOOL_SETTINGS_H

#include "../util.h"

#define PROVIDER "libweft-fi.so"
#define PML "mca_pml_weft.so"
#define NCCL_PLUGIN "weft/nccl/libnccl-net-weft.so"

#define OMPI_PREFIX "OMPI_MCA_"

/*
 * This parameter goes by its long name.  The mpirun of version 5 would give the
 * short one to PMIx too, which then looks for its own components there.
 */
#define COMPONENT_PATH "OMPI_MCA_opal_mca_base_component_path"

/*
 * The variables that mpirun takes to other nodes.  Version 4.1 refuses a job
 * that has both the documented list and -x options, and it keeps the -x options
 * of its settings files in the internal list.
 */
#define ENV_LIST "OMPI_MCA_mca_base_env_list"
#define ENV_LIST_INTERNAL ENV_LIST "_internal"

/* What becomes of a site's own value. */
enum merge {
	/* With another, a job could bypass weft or give wrong results. */
	MERGE_REPLACE,
	MERGE_KEEP,
	/* Both are lists of names to include, or after a ^ to exclude. */
	MERGE_LISTS,
};

struct setting {
	const char *name;
	const char *value;
	enum merge merge;
};

/*
 * Those that are the same on every machine, each list ended by a null name: for
 * all MPIs, for an Open MPI on weft's components or on the provider, and for
 * Open MPI's collectives.
 */
extern const struct setting common_settings[];
extern const struct setting component_settings[];
extern const struct setting provider_settings[];
extern const struct setting coll_settings[];
/* For NCCL; and for mpirun, in a job without it and in one with it. */
extern const struct setting nccl_settings[];
extern const struct setting launch_settings[];
extern const struct setting nccl_launch_settings[];

/* The value to use, to be freed, where a site has @site, which may be NULL. */
char *setting_merge(const struct setting *setting, const char *site);

/* The path of a library that came with libweft, to be freed; or NULL. */
char *find_library(const char *name);

#endif /* TOOL_SETTINGS_H */
