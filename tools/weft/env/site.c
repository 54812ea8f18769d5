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
#include "site.h"

/* Components take long to load, and none of their settings is needed. */
#define OMPI_INFO                                               \
	"OMPI_MCA_mca_base_component_path=/dev/null ompi_info " \
	"--parsable --internal --all 2>/dev/null"
/* The shell's status where there is no Open MPI, which is no fault. */
#define NOT_FOUND 127

/* By the name of the variable that would hide each. */
static struct json_object *from_files;

/* As in "mca:osc:base:param:osc:value:^ucx".  One with a colon is quoted. */
static void read_parameter(char *line)
{
	char *fields[6], *name;

	line[strcspn(line, "\n")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, ":");
	if (!line || !*line || strcmp(fields[3], "param") != 0 ||
	    strcmp(fields[5], "value") != 0)
		return;
	if (*line == '"' && strchr(line, ':')) {
		line[strlen(line) - 1] = '\0';
		line++;
	}
	name = format("OMPI_MCA_%s", fields[4]);
	json_put_string(from_files, name, line);
	free(name);
}

void site_read_files(void)
{
	FILE *output = must_have(popen(OMPI_INFO, "re"));
	char *line = NULL;
	size_t room;
	int status;

	from_files = json_root();
	while (getline(&line, &room, output) > 0)
		read_parameter(line);
	free(line);
	status = pclose(output);
	if (status && WEXITSTATUS(status) != NOT_FOUND)
		complain(
			"ompi_info failed, so lists in Open MPI's settings files are replaced, not added to");
}

const char *site_value(const char *name)
{
	return getenv(name) ?:
			      json_object_get_string(
				      json_object_object_get(from_files, name));
}
