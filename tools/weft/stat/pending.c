// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * weft stat --pending: what processes wait for, and why.
 *
 * Processes are read at different times, and two that take turns could each be
 * seen to wait for the other.  So there are two snapshots, and the second
 * starts once the first is complete.  Those that sent and received nothing
 * between them were as the second shows at one and the same moment.
 */
#include <unistd.h>

#include "collect.h"
#include "json.h"
#include "launched.h"
#include "pending.h"
#include "text.h"

/* Long enough for a process that waits to be seen at it. */
#define PAUSE_US 500000

/* Whichever of these is set says where the processes are. */
struct source {
	pid_t pid;
	struct hosts *hosts;
	struct job *job;
};

static void source_read(const struct source *source, struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){};
	if (source->pid)
		collect_process(snapshot, source->pid);
	else if (source->hosts)
		hosts_gather(source->hosts, snapshot);
	else if (source->job)
		launched_gather(source->job, snapshot);
	else
		collect_node(snapshot, NULL, 0);
	snapshot_normalize(snapshot);
}

static void pending_report(const struct snapshot *snapshot, bool single,
			   bool json)
{
	struct analysis analysis;

	analysis_run(&analysis, snapshot);
	if (json)
		pending_print_json(&analysis, single);
	else if (snapshot->processes.count)
		pending_print_text(&analysis, single);
	analysis_free(&analysis);
}

int stat_pending(pid_t pid, struct hosts *hosts, bool json)
{
	struct source source = { pid, hosts->names.count ? hosts : NULL, NULL };
	struct snapshot before, after;
	struct job job = {};

	if (!pid && !source.hosts && job_is_launched()) {
		job_start(&job, 0, NULL);
		source.job = &job;
	}
	source_read(&source, &before);
	usleep(PAUSE_US);
	source_read(&source, &after);
	if (source.job)
		job_end(&job);
	snapshot_compare(&before, &after);
	if (!job.rank)
		pending_report(&after, pid, json);
	if (!job.rank && !json && !after.processes.count && !hosts->has_failed)
		puts("You have no endpoint open.");
	snapshot_free(&before);
	snapshot_free(&after);
	return hosts->has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

void stat_records(void)
{
	struct snapshot snapshot = {};

	collect_node(&snapshot, NULL, 0);
	snapshot_normalize(&snapshot);
	snapshot_encode(&snapshot, stdout);
	snapshot_free(&snapshot);
}
