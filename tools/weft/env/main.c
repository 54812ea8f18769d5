// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft env: print the settings for MPI libraries and NCCL in some syntax. */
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
	"FI_LOG_SUBSYS", "WEFT_OFFLOAD",     NULL,
};

static const char *const forwarded_for_nccl[] = {
	"NCCL_NET",	      "NCCL_NET_PLUGIN", "NCCL_DEBUG",
	"NCCL_DMABUF_ENABLE", "LD_LIBRARY_PATH", NULL,
};

enum collectives {
	/* On, unless the site's own settings exclude them. */
	COLLECTIVES_DEFAULT,
	COLLECTIVES_ON,
	COLLECTIVES_OFF,
};

/* What the command line asks for */
struct request {
	const struct syntax *syntax;
	enum collectives collectives;
	bool provider;
	bool nccl;
	bool unset;
};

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

static void set_settings(const struct env_list *list, const struct setting *s)
{
	for (; s->name; s++) {
		char *site = ranks_value(list, s->name);
		char *value = setting_merge(s, site);

		shell_set(&(struct change){
			.name = s->name,
			.value = value,
			.join = s->merge == MERGE_KEEP ? JOIN_YIELD :
							 JOIN_REPLACE,
		});
		free(value);
		free(site);
	}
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

	shell_set(&(struct change){ name, value, JOIN_BEFORE, separators });
	free(value);
	free(paths);
	free(site);
}

/* Adds @names to @value, which it frees, and returns the longer list. */
static char *add_forwarded(const struct env_list *list, char *value,
			   const char *const *names)
{
	for (; *names; names++) {
		const char *name = *names, *text = getenv(name) ?: "";
		/* Given only a name, mpirun splits the value at an = in it. */
		char *entry = strchr(text, '=') ? format("%s=%s", name, text) :
						  format("%s", name);
		char *shorter = value;

		value = words_union(shorter, entry, list->separator);
		free(shorter);
		free(entry);
	}
	return value;
}

static void forward(const struct env_list *list, bool mpi, bool nccl)
{
	char *value = format("%s", list->site);

	if (mpi)
		value = add_forwarded(list, value, forwarded);
	if (nccl)
		value = add_forwarded(list, value, forwarded_for_nccl);
	shell_set(&(struct change){ list->name, value, JOIN_AFTER,
				    list->separator });
	free(value);
	set_settings(list, nccl ? nccl_launch_settings : launch_settings);
}

/* The folder of a library that came with libweft, to be freed; or NULL. */
static char *find_folder(const char *library)
{
	char *path = find_library(library);

	if (path && strchr(path, ':'))
		die("%s cannot be put in a list: its path has a ':'", path);
	return path ? dirname(path) : NULL;
}

/* The folder of the components that fit the site's Open MPI, or NULL. */
static char *find_components(struct site_components *loaded)
{
	const char *version = site_ompi_version();
	char *name = format("weft/openmpi%.*s/" PML, (int)strcspn(version, "."),
			    version);
	char *folder = find_folder(name);

	free(name);
	if (folder)
		*loaded = site_load_components(folder);
	if (loaded->pml && loaded->osc)
		return folder;
	free(folder);
	return NULL;
}

/*
 * Set Open MPI's list of coll components, and say whether weft's is on.  A list
 * that includes a component which is not @on_path would end every job.
 */
static bool set_collectives(const struct env_list *list, enum collectives asked,
			    bool on_path)
{
	char *site = ranks_value(list, coll_settings->name);
	char *merged = setting_merge(coll_settings, site);
	bool excludes = *merged == '^';
	char *with = words_union(merged + excludes, "weft", ",");
	char *without = words_without(merged + excludes, "weft", ",");
	bool site_is_off = excludes && !strcmp(with, merged + 1);
	bool on = asked == COLLECTIVES_DEFAULT ? !site_is_off :
						 asked == COLLECTIVES_ON;
	bool listed = excludes ? !on : on && on_path;
	char *value = format("%s%s", excludes ? "^" : "",
			     listed ? with : without);

	shell_set(&(struct change){ .name = coll_settings->name,
				    .value = value });
	free(value);
	free(without);
	free(with);
	free(merged);
	free(site);
	return on;
}

/* Says whether weft's coll component fits. */
static bool set_open_mpi(const struct env_list *list, const struct request *req)
{
	bool provider = req->provider;
	const char *version = site_ompi_version();
	struct site_components loaded = {};
	char *folder = version && !provider ? find_components(&loaded) : NULL;
	bool fits = folder && loaded.coll;
	bool on;

	if (!folder && req->syntax->only_open_mpi)
		die("no components of weft's fit the Open MPI on PATH, and its settings cannot select the provider: use --format modulefile");
	on = set_collectives(list,
			     folder && !fits ? COLLECTIVES_OFF :
					       req->collectives,
			     folder);
	set_settings(list, folder ? component_settings : provider_settings);
	if (folder) {
		add_path(list, COMPONENT_PATH, folder, ":");
		complain("Open MPI %s uses weft's components: pml, osc%s",
			 version, on ? ", coll" : "");
	} else if (version && !provider) {
		complain(
			"MPI uses the libfabric provider, since no components of weft's fit Open MPI %s",
			version);
	} else {
		complain("MPI uses the libfabric provider");
	}
	free(folder);
	return fits;
}

/*
 * NCCL before 2.21 takes no path for a plug-in.  The folder that is put on the
 * loader's path holds nothing else, so it hides no library of the job's.
 */
static void set_nccl(const struct env_list *list)
{
	char *folder = find_folder(NCCL_PLUGIN);

	set_settings(list, nccl_settings);
	if (!folder)
		die(NCCL_PLUGIN " is not installed beside libweft");
	add_path(list, "LD_LIBRARY_PATH", folder, ":");
	complain("NCCL and RCCL use weft's plug-in");
	free(folder);
}

/* Says whether weft's coll component fits. */
static bool set_all(const struct env_list *list, const struct request *req)
{
	char *folder = find_folder(PROVIDER);
	/* A machine that only trains may have none of weft's parts for MPI. */
	bool mpi = folder || !req->nccl, coll_fits = false;

	atexit(shell_save);
	if (mpi) {
		/* These first, so that if the rest fails, a job does too. */
		set_settings(list, common_settings);
		coll_fits = set_open_mpi(list, req);
		if (!folder)
			die(PROVIDER " is not installed beside libweft");
		add_path(list, "FI_PROVIDER_PATH", folder, ":");
	}
	free(folder);
	if (req->nccl)
		set_nccl(list);
	forward(list, mpi, req->nccl);
	return coll_fits;
}

static void print_settings(const struct request *req)
{
	struct env_list list;
	bool coll_fits;

	site_read_files(req->syntax->heading);
	list = find_env_list();
	coll_fits = req->syntax->only_open_mpi ? set_open_mpi(&list, req) :
						 set_all(&list, req);
	if (req->collectives == COLLECTIVES_ON && !coll_fits)
		die("--collectives needs a coll component that fits the Open MPI on PATH");
}

static enum collectives parse_collectives(const char *text)
{
	if (!text || !strcmp(text, "on"))
		return COLLECTIVES_ON;
	if (strcmp(text, "off") != 0)
		usage_error("--collectives takes on or off, not \"%s\"", text);
	return COLLECTIVES_OFF;
}

static struct request parse_request(int argc, char **argv)
{
	static const struct option options[] = {
		{ "collectives", optional_argument, NULL, 'c' },
		{ "format", required_argument, NULL, 'f' },
		{ "nccl", no_argument, NULL, 'n' },
		{ "provider", no_argument, NULL, 'p' },
		{ "unset", no_argument, NULL, 'u' },
		{},
	};
	struct request req = { .syntax = syntax_find("sh") };
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'c')
			req.collectives = parse_collectives(optarg);
		if (option == 'f')
			req.syntax = syntax_find(optarg);
		req.nccl |= option == 'n';
		req.provider |= option == 'p';
		req.unset |= option == 'u';
	}
	no_more_arguments(argc, argv);
	if (req.unset && req.syntax->heading)
		usage_error("--unset is for shells, not for --format %s",
			    req.syntax->name);
	if ((req.nccl || req.provider) && req.syntax->only_open_mpi)
		usage_error(
			"--nccl and --provider need variables, which Open MPI's settings cannot hold: use --format modulefile");
	return req;
}

static int run_env(int argc, char **argv)
{
	struct request req = parse_request(argc, argv);

	/* A second run starts from the site's settings, as the first did. */
	shell_start(req.syntax);
	if (!req.unset)
		print_settings(&req);
	return EXIT_SUCCESS;
}

const struct command env_command = {
	.name = "env",
	.summary = "print the settings that make MPI and NCCL use weft",
	.help = "usage: eval \"$(weft env [OPTION...])\"\n"
		"       eval \"`weft env --format csh`\"\n"
		"       weft env --format fish | source\n"
		"       weft env --format modulefile|openmpi >FILE\n"
		"Print shell commands that make Open MPI, MPICH and other users of\n"
		"libfabric send everything through weft, on every node of a job.\n"
		"The Open MPI on PATH gets weft's own components where they fit, and\n"
		"any other MPI the libfabric provider.\n"
		"Where weft cannot serve a job, the job fails and says why.\n"
		"A site's own lists of paths, components and variables are added to.\n"
		"\n"
		"  --format NAME      sh, csh or fish; or for all of a site's users,\n"
		"                     modulefile or openmpi (openmpi-mca-params.conf)\n"
		"  --nccl             make NCCL and RCCL use weft too\n"
		"  --provider         use the provider for Open MPI too\n"
		"  --collectives      insist on weft's collectives, which are the default\n"
		"  --collectives=off  keep Open MPI's own\n"
		"  --unset            restore the settings that were there before\n",
	.run = run_env,
};
