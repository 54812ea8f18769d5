/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The processes of a parallel run, each with an endpoint. */
#ifndef TOOL_JOB_H
#define TOOL_JOB_H

#include <sys/types.h>
#include <weft.h>

#include "util.h"

/* Tags from here up are for the job's own messages. */
#define JOB_TAG (1ULL << 63)

/**
 * struct job - this process's view of the run
 * @rank: its number, from 0
 * @size: how many processes there are
 * @ep: its endpoint
 * @addresses: everyone's, by rank
 * @peers: everyone's number on @ep, by rank
 * @children: in rank 0 of a run without a launcher, process ids by rank
 */
struct job {
	int rank;
	int size;
	struct weft_ep *ep;
	struct weft_addr *addresses;
	weft_peer_t *peers;
	pid_t *children;
};

/* Whether mpirun or srun started this process. */
bool job_is_launched(void);
/* Joins the launcher's job, or else forks until there are @size processes. */
void job_start(struct job *job, int size, const struct weft_attr *attr);
/* Returns false if a process that this one forked has failed. */
bool job_end(struct job *job);

/* Whether @rank is on this node. */
bool job_is_local(const struct job *job, int rank);
/* Takes @count completions, and ends the program if one has an error. */
void job_wait(struct job *job, int count);
/* The greatest of everyone's @value.  No other operation may end meanwhile. */
double job_max(struct job *job, double value);

static inline void job_barrier(struct job *job)
{
	job_max(job, 0);
}

/* The ways to start.  Each sets rank, size, ep and addresses. */
void job_start_forked(struct job *job, int size, const struct weft_attr *attr);
bool job_end_forked(struct job *job);
void job_start_pmix(struct job *job, const struct weft_attr *attr);
void job_end_pmix(void);

#endif /* TOOL_JOB_H */
