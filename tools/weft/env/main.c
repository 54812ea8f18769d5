// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft env: print the settings for MPI libraries as shell commands. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "settings.h"
#include "shell.h"
#include "site.h"
#include "words.h"

/* Those that mpirun does not take to other nodes by itself. */
static const char *const forwarded[] = {
	"FI_PROVIDER",	 "FI_PROVIDER_PATH", "FI_LOG_LEVEL", "FI_LOG_PROV",
	"FI_LOG_SUBSYS", "LD_PRELOAD",	     "WEFT_OFFLOAD",
};

/* So many at the end of forwarded[] are for --collectives alone. */
#define FOR_COLLECTIVES 2

/* The list of variables for mpirun to forward, as the site has it. */
struct env_list {
	const char *name;
	const char *separator;
	const char *site;
};

static struct env_list find_env_list(void)
{
	const char *site = site_value(ENV_LIST);

	if (site)
		return (struct env_list){
			ENV_LIST, site_value(ENV_LIST "_delimiter") ?: ";", site
		};
	return (struct env_list){ ENV_LIST_INTERNAL, ";",
				  site_value(ENV_LIST_INTERNAL) ?: "" };
}

/* To be freed.  Ranks get NAME=VALUE in @list in place of the shell's value. */
static char *ranks_value(const struct env_list *list, const char *name)
{
	const char *value = site_value(name) ?: "";
	size_t len = strlen(value), name_len = strlen(name), n;

	for (const char *at = list->site; *at; at += n + !!at[n]) {
		n = strcspn(at, list->separator);
		if (!strncmp(at, name, name_len) && at[name_len] == '=') {
			value = at + name_len + 1;
			len = n - name_len - 1;
		}
	}
	return format("%.*s", (int)len, value);
}

static void set_setting(const struct env_list *list, const struct setting *s)
{
	char *site = ranks_value(list, s->name);
	char *value = setting_merge(s, site);

	shell_set(s->name, value);
	free(value);
	free(site);
}

/* Puts @path first in a list of paths. */
static void add_path(const struct env_list *list, const char *name,
		     const char *path, const char *separators)
{
	char *site = ranks_value(list, name);
	/* A leading @ asks libfabric to rank providers in the order found. */
	bool mark = *site == '@';
	char *paths = words_union(path, site + mark, separators);
	char *value = format("%s%s", mark ? "@" : "", paths);

	shell_set_list(name, value, separators);
	free(value);
	free(paths);
	free(site);
}

static void forward(const struct env_list *list, size_t count)
{
	char *value = format("%s", list->site);

	for (size_t i = 0; i < count; i++) {
		const char *name = forwarded[i], *text = getenv(name) ?: "";
		/* Given only a name, mpirun splits the value at an = in it. */
		char *entry = strchr(text, '=') ? format("%s=%s", name, text) :
						  format("%s", name);
		char *shorter = value;

		value = words_union(shorter, entry, list->separator);
		free(shorter);
		free(entry);
	}
	shell_set_list(list->name, value, list->separator);
	free(value);
}

static char *need_library(const char *name, const char *separators)
{
	char *path = find_library(name);

	if (!path)
		die("%s is not installed beside libweft", name);
	if (strpbrk(path, separators))
		die("%s cannot be put in a list: its path has a '%c'", path,
		    *strpbrk(path, separators));
	return path;
}

static void set_all(bool collectives)
{
	static const struct setting offload = { "WEFT_OFFLOAD", "",
						MERGE_KEEP };
	struct env_list list;
	char *path;

	site_read_files();
	list = find_env_list();
	/* These first, so that if the rest fails, a job does too. */
	for (const struct setting *s = settings; s->name; s++)
		set_setting(&list, s);
	atexit(shell_save);

	path = need_library(PROVIDER, ":");
	add_path(&list, "FI_PROVIDER_PATH", dirname(path), ":");
	free(path);
	if (collectives) {
		path = need_library(MPI_LAYER, ": ");
		add_path(&list, "LD_PRELOAD", path, ": ");
		free(path);
		/* mpirun refuses to forward a variable that is not set. */
		set_setting(&list, &offload);
	}
	forward(&list,
		ARRAY_SIZE(forwarded) - (collectives ? 0 : FOR_COLLECTIVES));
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

	/* A second run starts from the site's settings, as the first did. */
	shell_restore();
	if (!unset)
		set_all(collectives);
	return EXIT_SUCCESS;
}

const struct command env_command = {
	.name = "env",
	.summary = "print the settings that make MPI use weft",
	.help = "usage: eval \"$(weft env [--collectives | --unset])\"\n"
		"Print shell commands that make Open MPI, MPICH and other users of\n"
		"libfabric send everything through weft, on every node of a job.\n"
		"Where weft cannot serve a job, the job fails and says why.\n"
		"A site's own lists of paths, components and variables are added to.\n"
		"\n"
		"  --collectives  also run Open MPI's barrier and reductions on weft's\n"
		"  --unset        restore the settings that were there before\n",
	.run = run_env,
};
