// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft env: the settings that make MPI libraries use weft and nothing else. */
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

#include "command.h"

#define PROVIDER "libweft-fi.so"

static const struct setting {
	const char *name;
	const char *value;
} settings[] = {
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
	/*
	 * What mpirun takes to other nodes: 4.1, then 5. With the documented
	 * mca_base_env_list, 4.1 would refuse the user's own -x options.
	 */
	{ "OMPI_MCA_mca_base_env_list_internal",
	  "FI_PROVIDER;FI_PROVIDER_PATH;FI_LOG_LEVEL;FI_LOG_PROV;"
	  "FI_LOG_SUBSYS" },
	{ "PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*,FI_*" },

	/* MPICH, whose launcher takes the whole environment along. */
	{ "MPIR_CVAR_CH4_NETMOD", "ofi" },
	{ "MPIR_CVAR_NOLOCAL", "1" },
};

/* Beside libweft in a built tree; in libfabric's folder once installed. */
static char *provider_folder(void)
{
	static const char *const places[] = { PROVIDER, "libfabric/" PROVIDER };
	const char *libraries;
	Dl_info library;

	if (!dladdr(weft_open, &library))
		die("cannot tell where libweft is");
	libraries = dirname(must_have(strdupa(library.dli_fname)));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *place = format("%s/%s", libraries, places[i]);
		char *path = realpath(place, NULL);

		free(place);
		if (path) {
			*strrchr(path, '/') = '\0';
			return path;
		}
	}
	die("there is no " PROVIDER " in %s or its folder libfabric",
	    libraries);
}

static void export(const char *name, const char *value)
{
	char *word = shell_quote(value);

	printf("export %s=%s\n", name, word);
	free(word);
}

static int run_env(int argc, char **argv)
{
	static const struct option options[] = {
		{ "unset", no_argument, NULL, 'u' },
		{},
	};
	bool unset = false;
	char *folder;

	while (next_option(argc, argv, options) == 'u')
		unset = true;
	no_more_arguments(argc, argv);

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (unset)
			printf("unset %s\n", settings[i].name);
		else
			export(settings[i].name, settings[i].value);
	}
	if (unset) {
		puts("unset FI_PROVIDER_PATH");
		return EXIT_SUCCESS;
	}
	/* Last, so that if this fails, a job does too. */
	folder = provider_folder();
	export("FI_PROVIDER_PATH", folder);
	free(folder);
	return EXIT_SUCCESS;
}

const struct command env_command = {
	.name = "env",
	.summary = "print the settings that make MPI use weft",
	.help = "usage: eval \"$(weft env [--unset])\"\n"
		"Print shell commands that make Open MPI, MPICH and other users of\n"
		"libfabric send everything through weft, on every node of a job.\n"
		"Where weft cannot serve a job, the job fails and says why.\n"
		"\n"
		"  --unset  remove the settings again\n",
	.run = run_env,
};
