/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a process may do, and what it has. */
#ifndef HARNESS_PROCESS_H
#define HARNESS_PROCESS_H

#include <stddef.h>
#include <sys/types.h>

#define USER 1000
#define OTHER_USER 1001

/* Give up root for good, with a memlock limit of @memlock bytes. */
void become_user(uid_t uid, size_t memlock);

/* Die at any of these system calls, or at any other.  The lists end in -1. */
void forbid_syscalls(const int *list);
void allow_only_syscalls(const int *list);

/* The number after @key at the start of a line, as in /proc/self/status. */
long read_number(const char *path, const char *key);
/* Set a file of /proc or /sys. */
void write_text(const char *path, const char *text);
int count_descriptors(void);

/* Pages that anything on this node has pinned, by the kernel's own count. */
long pinned_pages(void);

#endif /* HARNESS_PROCESS_H */
