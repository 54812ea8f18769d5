// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job that mpirun or srun started. */
#include <pmix.h>

#include "job.h"

#define ADDRESS_KEY "weft.address"

static pmix_proc_t self;

static void check_pmix(pmix_status_t status, const char *what)
{
	if (status != PMIX_SUCCESS)
		die("%s through PMIx: %s", what, PMIx_Error_string(status));
}

static pmix_value_t *look_up(pmix_rank_t rank, const char *key,
			     pmix_data_type_t type)
{
	pmix_proc_t proc = self;
	pmix_value_t *value;

	proc.rank = rank;
	check_pmix(PMIx_Get(&proc, key, NULL, 0, &value),
		   "cannot learn about the job");
	if (value->type != type)
		die("the launcher's %s has an unexpected type", key);
	return value;
}

static void publish(const struct weft_addr *address)
{
	pmix_value_t value = {
		.type = PMIX_BYTE_OBJECT,
		.data.bo = { (char *)address, sizeof(*address) },
	};
	pmix_info_t collect = {
		.key = PMIX_COLLECT_DATA,
		.value = { .type = PMIX_BOOL, .data.flag = true },
	};

	check_pmix(PMIx_Put(PMIX_GLOBAL, ADDRESS_KEY, &value),
		   "cannot publish an address");
	check_pmix(PMIx_Commit(), "cannot publish an address");
	check_pmix(PMIx_Fence(NULL, 0, &collect, 1),
		   "cannot exchange addresses");
}

void job_start_pmix(struct job *job, const struct weft_attr *attr)
{
	pmix_value_t *value;

	check_pmix(PMIx_Init(&self, NULL, 0), "cannot join the job");
	job->rank = self.rank;
	value = look_up(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32);
	job->size = value->data.uint32;
	PMIX_VALUE_RELEASE(value);

	check(weft_open(&job->ep, attr), "cannot open an endpoint");
	publish(weft_address(job->ep));

	job->addresses = zalloc(job->size, sizeof(*job->addresses));
	for (int rank = 0; rank < job->size; rank++) {
		value = look_up(rank, ADDRESS_KEY, PMIX_BYTE_OBJECT);
		if (value->data.bo.size != sizeof(*job->addresses))
			die("rank %d runs another version of weft", rank);
		memcpy(&job->addresses[rank], value->data.bo.bytes,
		       sizeof(*job->addresses));
		PMIX_VALUE_RELEASE(value);
	}
}

void job_end_pmix(void)
{
	check_pmix(PMIx_Finalize(NULL, 0), "cannot leave the job");
}
