// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A site's own settings.  A variable hides the same setting in Open MPI's
 * files, so weft env must copy into it what the files say.  ompi_info knows
 * where they are and how to read them.
 */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../output.h"
#include "settings.h"
#include "site.h"
#include "words.h"

#define OMPI_INFO "ompi_info --parsable"
#define VERSION_LINE "ompi:version:full:"
/* The shell's status where there is no Open MPI, which is no fault. */
#define NOT_FOUND 127

/* By the name of the variable that would hide each. */
static struct json_object *from_files;
static char *ompi_version;
static bool ignores_caller;

static void keep_component_path(const char *path)
{
	char *own = format("%s/.openmpi/components", getenv("HOME") ?: "");
	char *shared = words_without(path, own, ":");

	json_put_string(from_files, COMPONENT_PATH,
			ignores_caller ? shared : path);
	free(shared);
	free(own);
}

/* As in "mca:osc:base:param:osc:value:^ucx".  One with a colon is quoted. */
static void read_parameter(char *line, void *unused)
{
	char *fields[6], *name;

	if (!strncmp(line, VERSION_LINE, strlen(VERSION_LINE)))
		ompi_version = format("%s", line + strlen(VERSION_LINE));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, ":");
	if (!line || !*line || strcmp(fields[3], "param") != 0 ||
	    strcmp(fields[5], "value") != 0)
		return;
	if (*line == '"' && strchr(line, ':')) {
		line[strlen(line) - 1] = '\0';
		line++;
	}
	if (!strcmp(fields[4], "mca_base_component_path")) {
		keep_component_path(line);
		return;
	}
	name = format(OMPI_PREFIX "%s", fields[4]);
	json_put_string(from_files, name, line);
	free(name);
}

/* Give each line of a command's output to @take, and return its status. */
static int read_lines(const char *command, void (*take)(char *line, void *arg),
		      void *arg)
{
	FILE *output = must_have(popen(command, "re"));
	char *line = NULL;
	size_t room;

	while (getline(&line, &room, output) > 0) {
		line[strcspn(line, "\n")] = '\0';
		take(line, arg);
	}
	free(line);
	return pclose(output);
}

void site_read_files(bool for_all_users)
{
	int status;

	ignores_caller = for_all_users;
	from_files = json_root();
	/* Components load slowly, and none of their settings is needed. */
	status = read_lines(
		"OMPI_MCA_mca_base_component_disable_dlopen=1 " OMPI_INFO
		" --internal --all 2>/dev/null",
		read_parameter, NULL);
	if (status && WEXITSTATUS(status) != NOT_FOUND)
		complain(
			"ompi_info failed, so lists in Open MPI's settings files are replaced, not added to");
}

const char *site_ompi_version(void)
{
	return ompi_version;
}

/* As in "mca:pml:weft:version:mca:2.1.0". */
static void read_component(char *line, void *arg)
{
	struct site_components *loaded = arg;

	loaded->pml |= !!strstr(line, "mca:pml:weft:version:");
	loaded->osc |= !!strstr(line, "mca:osc:weft:version:");
	loaded->coll |= !!strstr(line, "mca:coll:weft:version:");
}

/* One that declines gives its reason on the standard error, which stays. */
struct site_components site_load_components(const char *folder)
{
	struct site_components loaded = {};
	char *word = shell_quote(folder);
	char *command = format(COMPONENT_PATH "=%s " OMPI_INFO, word);

	read_lines(command, read_component, &loaded);
	free(command);
	free(word);
	return loaded;
}

const char *site_value(const char *name)
{
	if (getenv(name) && (!ignores_caller || strstr(name, "_MCA_")))
		return getenv(name);
	return json_object_get_string(json_object_object_get(from_files, name));
}
