/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A communicator's group, which is joined on first need. */
#ifndef WEFT_OMPI_COLL_GROUP_H
#define WEFT_OMPI_COLL_GROUP_H

#include <pthread.h>
#include <sys/queue.h>
#include <weft/coll.h>

#include "../endpoint.h"

/**
 * struct coll_waiter - a non-blocking call that waits for its group's join
 * @link: in the group's queue
 * @post: is called once the join has ended, well or not
 */
struct coll_waiter {
	STAILQ_ENTRY(coll_waiter) link;
	void (*post)(struct coll_waiter *waiter);
};

STAILQ_HEAD(coll_waiter_queue, coll_waiter);

/**
 * struct coll_group - weft's group for one sequence of a communicator's calls
 * @group: NULL until the join has started
 * @is_settled: the join has ended, and @waiters have been posted
 * @error: why the join failed, as an MPI error class; or 0
 * @comm: the communicator
 * @owner: the module that this is part of
 * @attr: for the join
 * @joined: receives the join's completion
 * @lock: guards @waiters, and the start and the end of the join
 * @waiters: in the order of their calls
 */
struct coll_group {
	struct weft_group *group;
	bool is_settled;
	int error;
	ompi_communicator_t *comm;
	opal_object_t *owner;
	struct weft_group_attr attr;
	struct weft_ompi_op joined;
	pthread_mutex_t lock;
	struct coll_waiter_queue waiters;
};

void weft_ompi_group_init(struct coll_group *group, ompi_communicator_t *comm,
			  opal_object_t *owner,
			  const struct weft_group_attr *attr);
void weft_ompi_group_leave(struct coll_group *group);
void weft_ompi_group_submit(struct coll_group *group,
			    struct coll_waiter *waiter);
int weft_ompi_group_await(struct coll_group *group);
void weft_ompi_group_idle(void *unused);
int weft_ompi_group_error(struct coll_group *group, int status);

static inline bool coll_group_is_settled(const struct coll_group *group)
{
	return __atomic_load_n(&group->is_settled, __ATOMIC_ACQUIRE);
}

#endif /* WEFT_OMPI_COLL_GROUP_H */
