// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Start-up: mpirun or srun launches the ranks, and PMIx swaps addresses. */
#include <err.h>
#include <pmix.h>

#include "heat.h"

#define ADDRESS_KEY "heat.address"
#define TAG_GATHER 100

int check(int result)
{
	if (result < 0)
		errx(1, "%s", weft_strerror(result));
	return result;
}

static void check_pmix(pmix_status_t status)
{
	if (status != PMIX_SUCCESS)
		errx(1, "PMIx: %s; start this with mpirun",
		     PMIx_Error_string(status));
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		errx(1, "out of memory");
	return memory;
}

static void publish(const struct weft_addr *addr)
{
	pmix_value_t value = {
		.type = PMIX_BYTE_OBJECT,
		.data.bo = { (char *)addr, sizeof(*addr) },
	};
	pmix_info_t collect = {
		.key = PMIX_COLLECT_DATA,
		.value = { .type = PMIX_BOOL, .data.flag = true },
	};

	check_pmix(PMIx_Put(PMIX_GLOBAL, ADDRESS_KEY, &value));
	check_pmix(PMIx_Commit());
	check_pmix(PMIx_Fence(NULL, 0, &collect, 1));
}

void job_start(struct job *job)
{
	pmix_value_t *value;
	pmix_proc_t proc;

	check_pmix(PMIx_Init(&proc, NULL, 0));
	job->rank = proc.rank;
	proc.rank = PMIX_RANK_WILDCARD;
	check_pmix(PMIx_Get(&proc, PMIX_JOB_SIZE, NULL, 0, &value));
	job->size = value->data.uint32;
	PMIX_VALUE_RELEASE(value);

	check(weft_open(&job->ep, NULL));
	publish(weft_address(job->ep));

	job->peers = allocate(job->size, sizeof(*job->peers));
	for (proc.rank = 0; proc.rank < job->size; proc.rank++) {
		check_pmix(PMIx_Get(&proc, ADDRESS_KEY, NULL, 0, &value));
		check(weft_peer_add(job->ep, (void *)value->data.bo.bytes,
				    &job->peers[proc.rank]));
		PMIX_VALUE_RELEASE(value);
	}
	check(weft_group_join(job->ep,
			      &(struct weft_set){ job->peers, job->size }, NULL,
			      &job->group, NULL));
	job_wait(job, 1);
}

void job_end(struct job *job)
{
	weft_close(job->ep);
	free(job->peers);
	check_pmix(PMIx_Finalize(NULL, 0));
}

void job_wait(struct job *job, int count)
{
	struct weft_completion done;

	while (count--) {
		check(weft_wait(job->ep, &done, 1, -1));
		check(done.status);
	}
}

void job_gather(struct job *job, const void *mine, size_t len, void *all)
{
	int receives = job->rank == 0 ? job->size : 0;

	for (int rank = 0; rank < receives; rank++)
		check(weft_recv(job->ep, job->peers[rank],
				(char *)all + rank * len, len, TAG_GATHER,
				NULL));
	check(weft_send(job->ep, job->peers[0], mine, len, TAG_GATHER, NULL));
	job_wait(job, receives + 1);
}

double job_max(struct job *job, double mine)
{
	check(weft_allreduce(job->group, NULL, &mine, 1, WEFT_FP64, WEFT_MAX,
			     NULL));
	job_wait(job, 1);
	return mine;
}
