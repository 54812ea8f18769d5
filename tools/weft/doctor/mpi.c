// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The libfabric provider, and the settings that select it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../env/settings.h"
#include "../env/site.h"
#include "doctor.h"

#define SET_THEM "eval \"$(weft env)\""

static void check_provider(void)
{
	char *path = find_library(PROVIDER);

	if (!path) {
		finding(WARNING, "provider",
			PROVIDER " is not installed, and MPI needs it");
		remedy("install the package weft-mpi, or: sudo make install");
	} else if (!dlopen(path, RTLD_NOW)) {
		finding(FAULT, "provider", "%s", dlerror());
		remedy("reinstall the packages of libfabric and weft-mpi");
	} else {
		finding(FINE, "provider", "%s", path);
	}
	free(path);
}

static bool list_leads_to(const char *folders, const char *library)
{
	char *list = format("%s", folders ?: "");
	char *rest = list, *folder;
	bool found = false;

	while (!found && (folder = strsep(&rest, ":"))) {
		char *path = format("%s/%s", folder, library);

		found = !access(path, R_OK);
		free(path);
	}
	free(list);
	return found;
}

/* Logging is the user's to change.  *@right is to be freed. */
static const struct setting *first_difference(const struct setting *s,
					      char **right)
{
	for (; s->name; s++) {
		const char *value = getenv(s->name) ?: "";

		*right = setting_merge(s, value);
		if (!strstr(s->name, "FI_LOG_") && strcmp(value, *right) != 0)
			return s;
		free(*right);
	}
	return NULL;
}

/* As when a site has added the lines of weft env --format openmpi. */
static bool files_select_weft(void)
{
	site_read_files(false);
	return !getenv("OMPI_MCA_pml") &&
	       !strcmp(site_value("OMPI_MCA_pml") ?: "", "weft");
}

void check_mpi(void)
{
	bool components = !strcmp(getenv("OMPI_MCA_pml") ?: "", "weft");
	const struct setting *wrong;
	char *right;

	check_provider();
	wrong = first_difference(common_settings, &right)	?:
			first_difference(coll_settings, &right) ?:
			first_difference(components ? component_settings :
						      provider_settings,
					 &right);
	if (wrong == common_settings && files_select_weft()) {
		free(right);
		if (list_leads_to(site_value(COMPONENT_PATH), PML)) {
			finding(FINE, "mpi",
				"Open MPI's settings files select weft's components");
			return;
		}
		finding(FAULT, "mpi",
			"Open MPI's settings files select weft, but mca_base_component_path does not lead to %s",
			PML);
	} else if (wrong) {
		if (wrong == common_settings)
			finding(WARNING, "mpi",
				"MPI programs started from this shell do not use weft");
		else
			finding(FAULT, "mpi", "%s should be %s", wrong->name,
				right);
		free(right);
	} else if (getenv(ENV_LIST) && getenv(ENV_LIST_INTERNAL)) {
		finding(FAULT, "mpi",
			ENV_LIST
			" was set after weft env, and mpirun will refuse it");
	} else if (!list_leads_to(getenv("FI_PROVIDER_PATH"), PROVIDER)) {
		finding(FAULT, "mpi",
			"FI_PROVIDER_PATH does not lead to " PROVIDER);
	} else if (components && !list_leads_to(getenv(COMPONENT_PATH), PML)) {
		finding(FAULT, "mpi", COMPONENT_PATH " does not lead to " PML);
	} else {
		finding(FINE, "mpi", "this shell's settings select weft's %s",
			components ? "components" : "provider");
		return;
	}
	remedy(SET_THEM);
}
