// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"
#include "process.h"

#define MAX_SYSCALLS 16

void become_user(uid_t uid, size_t memlock)
{
	struct rlimit limit = { memlock, memlock };

	CHECK_SYS(setrlimit(RLIMIT_MEMLOCK, &limit));
	CHECK_SYS(setgroups(0, NULL));
	CHECK_SYS(setgid(uid));
	CHECK_SYS(setuid(uid));
	/* As after a login: the process owns its files in /proc. */
	CHECK_SYS(prctl(PR_SET_DUMPABLE, 1));
}

static void filter_syscalls(const int *list, int listed, int others)
{
	struct sock_filter code[2 * MAX_SYSCALLS + 2], *next = code;
	struct sock_fprog program = { .filter = code };

	*next++ = (struct sock_filter)BPF_STMT(
		BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
	for (int i = 0; list[i] >= 0; i++) {
		CHECK(i < MAX_SYSCALLS);
		*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ,
						       list[i], 0, 1);
		*next++ = (struct sock_filter)BPF_STMT(BPF_RET, listed);
	}
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET, others);
	program.len = next - code;
	CHECK_SYS(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_SYS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

void forbid_syscalls(const int *list)
{
	filter_syscalls(list, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
}

void allow_only_syscalls(const int *list)
{
	filter_syscalls(list, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

long read_number(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[256];

	if (!file)
		fail("%s: %m", path);
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, key, strlen(key))) {
			fclose(file);
			return strtol(line + strlen(key), NULL, 10);
		}
	}
	fail("%s has no %s", path, key);
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		fail("%s: %m", path);
	close(fd);
}

int count_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int count = 0;

	CHECK(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

long pinned_pages(void)
{
	write_text("/proc/sys/vm/stat_refresh", "1");
	return read_number("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_number("/proc/vmstat", "nr_foll_pin_released");
}
