/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Control groups, as a batch system makes one for each job.  Each call acts on
 * the node that makes it, and names a group directly below the root.  The
 * name gets a prefix, so that no test can replace the group that the guest's
 * init runs all tests in.
 */
#ifndef HARNESS_CGROUP_H
#define HARNESS_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP_PREFIX CGROUP_ROOT "/test-"

/* With the memory, cpu, cpuset and pids controllers.  Replaces a stale one. */
void cgroup_create(const char *name);
/* Move the whole process; 0 is the caller. */
void cgroup_join(const char *name, pid_t pid);
void cgroup_set(const char *name, const char *file, const char *text);
/* The number after @key, which is "" in a file that holds only a number. */
long cgroup_number(const char *name, const char *file, const char *key);
/* Returns once the group reports its new state. */
void cgroup_freeze(const char *name, bool frozen);
/* Kill what is in the group, and return once it has been removed. */
void cgroup_destroy(const char *name);

#endif /* HARNESS_CGROUP_H */
