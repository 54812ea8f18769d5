// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The work that the module does in the background, other than copies.  Each
 * process has its own jobs, and runs them all before it drops the lock.
 */
#include "internal.h"

/* How far into the queue model_step() chooses. */
#define REACH 16

static TAILQ_HEAD(, job) jobs = TAILQ_HEAD_INITIALIZER(jobs);
static bool is_paused;

struct job *job_add(struct chan *chan, const void *queue,
		    void (*run)(struct job *job))
{
	struct job *job = obj_new(sizeof(*job), OBJ_PLAIN);

	job->run = run;
	job->queue = queue ?: job;
	job->chan = chan ? obj_get(chan) : NULL;
	TAILQ_INSERT_TAIL(&jobs, job, node);
	return job;
}

static bool run_one(u32 pick)
{
	struct job *job = TAILQ_FIRST(&jobs), *chosen = job;

	if (!job)
		return false;
	for (pick %= REACH; pick; pick--)
		chosen = TAILQ_NEXT(chosen, node) ?: job;
	while (job->queue != chosen->queue)
		job = TAILQ_NEXT(job, node);
	TAILQ_REMOVE(&jobs, job, node);
	job->run(job);
	obj_put(job->chan);
	obj_put(job);
	return true;
}

void job_run_all(void)
{
	while (!is_paused && run_one(0))
		;
}

void model_pause(bool paused)
{
	model_lock();
	is_paused = paused;
	model_unlock();
}

bool model_step(uint32_t pick)
{
	bool ran;

	model_lock();
	ran = run_one(pick);
	model_unlock();
	return ran;
}
