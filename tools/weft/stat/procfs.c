// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the kernel tells of a process. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../device.h"
#include "procfs.h"

/*
 * What follows @prefix in the first entry of a file that has it, to be freed;
 * or NULL.  Each entry ends with @end.
 */
static char *file_find(const char *path, char end, const char *prefix)
{
	FILE *file = fopen(path, "re");
	size_t room = 0, skip = strlen(prefix);
	char *entry = NULL, *found = NULL;

	while (file && !found && getdelim(&entry, &room, end, file) > 0) {
		*strchrnul(entry, end) = '\0';
		if (!strncmp(entry, prefix, skip))
			found = format("%s", entry + skip);
	}
	if (file)
		fclose(file);
	free(entry);
	return found;
}

static char *proc_find(pid_t pid, const char *name, char end,
		       const char *prefix)
{
	char *path = format("/proc/%d/%s", pid, name);
	char *found = file_find(path, end, prefix);

	free(path);
	return found;
}

/* A process in a frozen cgroup seems to sleep. */
static bool process_is_stopped(pid_t pid)
{
	char *state = proc_find(pid, "status", '\n', "State:\t");
	char *cgroup = proc_find(pid, "cgroup", '\n', "0::");
	char *events = format("/sys/fs/cgroup%s/cgroup.events", cgroup ?: "");
	char *frozen = file_find(events, '\n', "frozen 1");
	bool stopped = frozen || (state && (*state == 'T' || *state == 't'));

	free(state);
	free(cgroup);
	free(events);
	free(frozen);
	return stopped;
}

/* A launcher may run under those that follow it here, and so comes first. */
static void process_find_rank(struct process_info *info)
{
	static const struct {
		const char *rank;
		const char *job;
	} launchers[] = {
		{ "RANK=", "TORCHELASTIC_RUN_ID=" },
		{ "PMIX_RANK=", "PMIX_NAMESPACE=" },
		{ "PMI_RANK=", NULL },
		{ "SLURM_PROCID=", "SLURM_JOB_ID=" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(launchers) && info->rank == NO_RANK;
	     i++) {
		char *rank = proc_find(info->pid, "environ", '\0',
				       launchers[i].rank);
		char *job = launchers[i].job ?
				    proc_find(info->pid, "environ", '\0',
					      launchers[i].job) :
				    format("%s", "");

		if (rank && job && sscanf(rank, "%" SCNu32, &info->rank) == 1)
			snprintf(info->job, sizeof(info->job), "%s", job);
		free(rank);
		free(job);
	}
}

void procfs_describe(struct process_info *info)
{
	char *command = proc_find(info->pid, "comm", '\0', "");
	struct timespec used;
	clockid_t clock;

	gethostname(info->host, sizeof(info->host) - 1);
	/* The file adds a line end, and the name may have others. */
	if (command && *command)
		snprintf(info->command, sizeof(info->command), "%.*s",
			 (int)strlen(command) - 1, command);
	free(command);
	process_find_rank(info);
	if (process_is_stopped(info->pid))
		info->flags |= PROCESS_STOPPED;
	if (!clock_getcpuclockid(info->pid, &clock) &&
	    !clock_gettime(clock, &used))
		info->cpu_ns = used.tv_sec * 1000000000ULL + used.tv_nsec;
}

int procfs_find_mappings(pid_t pid, struct mappings *mappings)
{
	char *line = format("/proc/%d/maps", pid);
	FILE *maps = fopen(line, "re");
	int err = maps ? 0 : errno;
	size_t room = strlen(line) + 1;

	*mappings = (struct mappings){};
	while (maps && getline(&line, &room, maps) > 0) {
		uintptr_t start, offset;

		if (strstr(line, DEVICE_PATH "\n") &&
		    sscanf(line, "%" SCNxPTR "-%*x %*s %" SCNxPTR, &start,
			   &offset) == 2 &&
		    !offset)
			*vector_add(*mappings) = start;
	}
	free(line);
	if (maps)
		fclose(maps);
	return err;
}
