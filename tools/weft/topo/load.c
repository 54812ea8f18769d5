// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A topology from a file, or of this machine through hwloc. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "topo.h"

static void read_file(struct topo *topo, const char *name)
{
	FILE *file = strcmp(name, "-") != 0 ? fopen(name, "re") : stdin;
	char *text;
	size_t len;

	if (!file)
		die("%s: %s", name, strerror(errno));
	/* Only the pages that are read into cost anything. */
	text = must_have(malloc(TOPO_MAX_FILE + 1));
	len = fread(text, 1, TOPO_MAX_FILE + 1, file);
	if (ferror(file))
		die("%s: %s", name, strerror(errno));
	if (len > TOPO_MAX_FILE)
		die("%s: it is longer than %s", name, size_text(TOPO_MAX_FILE));
	fclose(file);
	topo_parse(topo, text, len);
	free(text);
}

/* By way of XML, so that a machine and its file give the same answers. */
static bool read_machine(struct topo *topo)
{
	hwloc_topology_t machine;
	bool is_this;
	char *text;
	int len;

	if (hwloc_topology_init(&machine) ||
	    hwloc_topology_set_io_types_filter(machine,
					       HWLOC_TYPE_FILTER_KEEP_ALL) ||
	    hwloc_topology_set_type_filter(machine, HWLOC_OBJ_OS_DEVICE,
					   HWLOC_TYPE_FILTER_KEEP_IMPORTANT) ||
	    hwloc_topology_set_flags(machine,
				     HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
	    hwloc_topology_load(machine) ||
	    hwloc_topology_export_xmlbuffer(machine, &text, &len, 0))
		die("hwloc cannot describe this machine: %s", strerror(errno));
	topo_parse(topo, text, strnlen(text, len));
	is_this = hwloc_topology_is_thissystem(machine);
	hwloc_free_xmlbuffer(machine, text);
	hwloc_topology_destroy(machine);
	return is_this;
}

void topo_load(struct topo *topo, const char *file, const char *root)
{
	*topo = (struct topo){};
	if (file)
		read_file(topo, file);
	else if (read_machine(topo) && !root)
		root = "/";
	if (root && !topo->error)
		topo_read_sysfs(topo, root);
	if (!topo->error)
		topo_finish(topo);
	if (topo->error)
		die("%s: %s", file ?: "hwloc's view of this machine",
		    topo->error);
}
