// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft env: print the settings for MPI libraries as shell commands. */
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "settings.h"

/*
 * What the mpirun of Open MPI 4.1 takes to other nodes.  With the documented
 * mca_base_env_list, it would refuse the user's own -x options.
 */
#define FORWARD_LIST "OMPI_MCA_mca_base_env_list_internal"
#define FORWARDED \
	"FI_PROVIDER;FI_PROVIDER_PATH;FI_LOG_LEVEL;FI_LOG_PROV;FI_LOG_SUBSYS"

static void export(const char *name, const char *value)
{
	char *word = shell_quote(value);

	printf("export %s=%s\n", name, word);
	free(word);
}

static char *need_library(const char *name)
{
	char *path = find_library(name);

	if (!path)
		die("%s is not installed beside libweft", name);
	return path;
}

/* Keep what else is preloaded, and add @ours unless it is NULL. */
static void set_preload(const char *ours)
{
	const char *old = getenv("LD_PRELOAD") ?: "";
	char *words = format("%s", old), *rest = words, *word;
	char *list = format("%s", ours ?: "");

	while ((word = strsep(&rest, ": "))) {
		char *shorter = list;

		if (!*word || strstr(word, MPI_LAYER))
			continue;
		list = format("%s%s%s", shorter, *shorter ? ":" : "", word);
		free(shorter);
	}
	if (*list && (ours || strstr(old, MPI_LAYER)))
		export("LD_PRELOAD", list);
	else if (strstr(old, MPI_LAYER))
		puts("unset LD_PRELOAD");
	free(list);
	free(words);
}

static void unset_all(void)
{
	for (const struct setting *s = settings; s->name; s++)
		printf("unset %s\n", s->name);
	puts("unset FI_PROVIDER_PATH " FORWARD_LIST);
	set_preload(NULL);
}

static void export_all(bool collectives)
{
	char *path;

	/* These first, so that if the rest fails, a job does too. */
	for (const struct setting *s = settings; s->name; s++)
		export(s->name, s->value);
	path = need_library(PROVIDER);
	export("FI_PROVIDER_PATH", dirname(path));
	free(path);

	if (!collectives) {
		export(FORWARD_LIST, FORWARDED);
		set_preload(NULL);
		return;
	}
	path = need_library(MPI_LAYER);
	if (strpbrk(path, ": "))
		die("%s cannot be preloaded: its path has a space or a colon",
		    path);
	set_preload(path);
	free(path);
	/* mpirun refuses to forward a variable that is not set. */
	export("WEFT_OFFLOAD", getenv("WEFT_OFFLOAD") ?: "");
	export(FORWARD_LIST, FORWARDED ";LD_PRELOAD;WEFT_OFFLOAD");
}

static int run_env(int argc, char **argv)
{
	static const struct option options[] = {
		{ "collectives", no_argument, NULL, 'c' },
		{ "unset", no_argument, NULL, 'u' },
		{},
	};
	bool collectives = false, unset = false;
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		collectives |= option == 'c';
		unset |= option == 'u';
	}
	no_more_arguments(argc, argv);

	if (unset)
		unset_all();
	else
		export_all(collectives);
	return EXIT_SUCCESS;
}

const struct command env_command = {
	.name = "env",
	.summary = "print the settings that make MPI use weft",
	.help = "usage: eval \"$(weft env [--collectives | --unset])\"\n"
		"Print shell commands that make Open MPI, MPICH and other users of\n"
		"libfabric send everything through weft, on every node of a job.\n"
		"Where weft cannot serve a job, the job fails and says why.\n"
		"\n"
		"  --collectives  also run Open MPI's barrier and reductions on weft's\n"
		"  --unset        remove the settings again\n",
	.run = run_env,
};
