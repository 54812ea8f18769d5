// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The processes of a parallel run, and the little that they do together. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "uapi/weft.h"

#define BATCH 64

bool job_is_launched(void)
{
	return getenv("PMIX_NAMESPACE");
}

void job_start(struct job *job, int size, const struct weft_attr *attr)
{
	memset(job, 0, sizeof(*job));
	if (job_is_launched())
		job_start_pmix(job, attr);
	else
		job_start_forked(job, size, attr);

	job->peers = zalloc(job->size, sizeof(*job->peers));
	for (int rank = 0; rank < job->size; rank++)
		check(weft_peer_add(job->ep, &job->addresses[rank],
				    &job->peers[rank]),
		      "cannot add a peer");
}

bool job_end(struct job *job)
{
	job_barrier(job);
	if (job_is_launched())
		job_end_pmix();
	weft_close(job->ep);
	free(job->addresses);
	free(job->peers);
	return job_end_forked(job);
}

static uint64_t node_of(const struct job *job, int rank)
{
	struct weft_address address;

	memcpy(&address, &job->addresses[rank], sizeof(address));
	return address.node;
}

bool job_is_local(const struct job *job, int rank)
{
	return node_of(job, rank) == node_of(job, job->rank);
}

static const char *failure_of(const struct weft_completion *done)
{
	if (done->flags & WEFT_SEND)
		return "a send failed";
	return done->flags & WEFT_RECV ? "a receive failed" :
					 "an operation failed";
}

void job_wait(struct job *job, int count)
{
	struct weft_completion done[BATCH];

	while (count) {
		int n = check(weft_wait(job->ep, done,
					count < BATCH ? count : BATCH, -1),
			      "cannot wait");

		for (int i = 0; i < n; i++)
			check(done[i].status, failure_of(&done[i]));
		count -= n;
	}
}

static void send_value(struct job *job, int rank, double value)
{
	check(weft_send(job->ep, job->peers[rank], &value, sizeof(value),
			JOB_TAG, NULL),
	      "cannot send");
	job_wait(job, 1);
}

static double receive_value(struct job *job, int rank)
{
	double value;

	check(weft_recv(job->ep, job->peers[rank], &value, sizeof(value),
			JOB_TAG, NULL),
	      "cannot receive");
	job_wait(job, 1);
	return value;
}

double job_max(struct job *job, double value)
{
	if (job->rank) {
		send_value(job, 0, value);
		return receive_value(job, 0);
	}
	for (int rank = 1; rank < job->size; rank++)
		value = fmax(value, receive_value(job, rank));
	for (int rank = 1; rank < job->size; rank++)
		send_value(job, rank, value);
	return value;
}
