// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "message.h"
#include "module.h"
#include "process.h"
#include "raw.h"

void unload_module(void)
{
	AWAIT(!syscall(SYS_delete_module, "weft", O_NONBLOCK) ||
	      errno == ENOENT);
}

void load_module(bool with_key)
{
	CHECK_EQ(system("modprobe weft"), 0);
	if (with_key)
		CHECK_EQ(system("weft key load >/dev/null"), 0);
}

long set_parameter(const char *name, long value)
{
	char path[PATH_MAX], text[32];
	long old;

	snprintf(path, sizeof(path), "/sys/module/weft/parameters/%s", name);
	snprintf(text, sizeof(text), "%ld", value);
	old = read_number(path, "");
	write_text(path, text);
	return old;
}

void allow_lanes(bool allowed)
{
	set_parameter("max_lanes", allowed ? -1 : 0);
}

bool dma_bounces(void)
{
	return !strcmp(getenv("WEFT_TEST_DMA") ?: "", "bounce");
}

static bool is_worker(const char *comm_path)
{
	FILE *comm = fopen(comm_path, "re");
	char name[16] = "";

	if (!comm)
		return false;
	if (!fgets(name, sizeof(name), comm))
		name[0] = 0;
	fclose(comm);
	return !strcmp(name, "weft-worker\n");
}

pid_t find_worker(void)
{
	const char *pattern = "/proc/self/task/*/comm";
	pid_t worker = 0;
	glob_t found;

	CHECK_EQ(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
	for (int i = 0; i < found.gl_pathc && !worker; i++)
		if (is_worker(found.gl_pathv[i]))
			worker =
				atoi(found.gl_pathv[i] + strcspn(pattern, "*"));
	globfree(&found);
	return worker;
}

void await_nothing_left(struct peer *unused)
{
	AWAIT(!node_info().endpoints);
	AWAIT(!counter(NULL, "pinned.bytes"));
	AWAIT(!counter(NULL, "cache.entries"));
	AWAIT(!counter(NULL, "rdma.busy_channels"));
	AWAIT(!pinned_pages());
	AWAIT(!node_info().contexts);
}

void on_every_node(peer_fn *fn, uint64_t arg)
{
	struct peer peer;

	for (int node = 0; node < nr_nodes(); node++) {
		peer_spawn(&peer, node, fn, arg);
		peer_join(&peer);
	}
}
