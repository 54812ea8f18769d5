// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gathering a snapshot in a job that mpirun or srun started.  The first rank of
 * each node sends its records by weft, as PMIx limits the size of a value.
 */
#include "collect.h"
#include "launched.h"

#define TAG_LENGTH 1
#define TAG_RECORDS 2

static bool job_leads_node(const struct job *job)
{
	for (int rank = 0; rank < job->rank; rank++)
		if (job_is_local(job, rank))
			return false;
	return true;
}

static void send_to_first(struct job *job, const void *bytes, size_t len,
			  uint64_t tag)
{
	check(weft_send(job->ep, job->peers[0], bytes, len, tag, NULL),
	      "cannot send");
	job_wait(job, 1);
}

static void receive_from(struct job *job, int rank, void *bytes, size_t len,
			 uint64_t tag)
{
	check(weft_recv(job->ep, job->peers[rank], bytes, len, tag, NULL),
	      "cannot receive");
	job_wait(job, 1);
}

static void records_send(struct job *job, const struct snapshot *snapshot)
{
	char *bytes;
	size_t len;
	FILE *out = must_have(open_memstream(&bytes, &len));

	snapshot_encode(snapshot, out);
	if (fclose(out))
		die("out of memory");
	send_to_first(job, &len, sizeof(len), TAG_LENGTH);
	send_to_first(job, bytes, len, TAG_RECORDS);
	free(bytes);
}

static void records_receive(struct job *job, int rank,
			    struct snapshot *snapshot)
{
	size_t len = 0;
	char *bytes;

	receive_from(job, rank, &len, sizeof(len), TAG_LENGTH);
	bytes = zalloc(len, 1);
	receive_from(job, rank, bytes, len, TAG_RECORDS);
	if (!snapshot_decode(snapshot, bytes, len))
		die("rank %d runs another version of weft", rank);
	free(bytes);
}

void launched_gather(struct job *job, struct snapshot *snapshot)
{
	job_barrier(job);
	if (job_leads_node(job))
		collect_node(snapshot, job->addresses, job->size);
	if (job->rank)
		records_send(job, snapshot);
	for (int rank = 1; !job->rank && rank < job->size; rank++)
		records_receive(job, rank, snapshot);
}
