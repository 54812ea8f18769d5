// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroup.h"
#include "check.h"
#include "process.h"

/* The result lasts until the thread's next call. */
static const char *cgroup_path(const char *name, const char *file)
{
	static __thread char path[PATH_MAX];

	snprintf(path, sizeof(path), CGROUP_PREFIX "%s/%s", name, file);
	return path;
}

/*
 * The kernel patches its scheduler's code when the first CPU quota or cpuset
 * comes and the last goes.  If another CPU is translating that code just then,
 * QEMU before 8.1 keeps the breakpoint, and the guest oopses.  An empty group
 * with both, which stays, has the patching done once and before any load.
 */
static void cgroup_keep_quotas_on(void)
{
	if (!mkdir(cgroup_path("quotas-on", ""), 0755))
		cgroup_set("quotas-on", "cpu.max", "100000 100000");
}

void cgroup_create(const char *name)
{
	if (!access(cgroup_path(name, ""), F_OK))
		cgroup_destroy(name);
	write_text(CGROUP_ROOT "/cgroup.subtree_control",
		   "+memory +cpu +cpuset +pids");
	cgroup_keep_quotas_on();
	CHECK_SYS(mkdir(cgroup_path(name, ""), 0755));
}

void cgroup_join(const char *name, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	cgroup_set(name, "cgroup.procs", text);
}

void cgroup_set(const char *name, const char *file, const char *text)
{
	write_text(cgroup_path(name, file), text);
}

long cgroup_number(const char *name, const char *file, const char *key)
{
	return read_number(cgroup_path(name, file), key);
}

void cgroup_freeze(const char *name, bool frozen)
{
	cgroup_set(name, "cgroup.freeze", frozen ? "1" : "0");
	AWAIT(cgroup_number(name, "cgroup.events", "frozen") == frozen);
}

void cgroup_destroy(const char *name)
{
	/* Linux 5.10 has no such file, so there the group must be empty. */
	if (!access(cgroup_path(name, "cgroup.kill"), F_OK))
		cgroup_set(name, "cgroup.kill", "1");
	AWAIT(!rmdir(cgroup_path(name, "")));
}
