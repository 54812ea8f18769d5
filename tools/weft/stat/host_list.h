/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lists of hosts, as launchers take them. */
#ifndef TOOL_STAT_HOST_LIST_H
#define TOOL_STAT_HOST_LIST_H

#include "../vector.h"

/* In order, each name once.  No name can be taken for an option. */
struct host_list {
	char **items;
	size_t count;
};

/* Each of these returns NULL, or else what is wrong, to be freed. */

/* Names between commas or white space, as in "node0:2,node1:2". */
char *host_list_add(struct host_list *list, const char *names);
/* The first word of each line, as in "node0 slots=2 # a comment". */
char *host_list_add_file(struct host_list *list, const char *path);
/* The same from a file's @len bytes, which a NUL follows.  It changes them. */
char *host_list_add_lines(struct host_list *list, const char *path, char *text,
			  size_t len);

void host_list_free(struct host_list *list);

#endif /* TOOL_STAT_HOST_LIST_H */
