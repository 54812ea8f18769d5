// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Joining a communicator's group without blocking, and its errors. */
#include <errno.h>

#include "group.h"

#include <opal/runtime/opal_progress.h>

#define DISAGREEMENT \
	"the ranks' arguments disagree, as when a receive count differs from the amount sent. `--mca coll_weft_check 1` compares them. `weft env --collectives=off` keeps Open MPI's collectives, which accept some such calls"

/* Turns a collective's status into an MPI error class, and prints its cause. */
int weft_ompi_group_error(struct coll_group *group, int status)
{
	struct weft_group_info info = {};

	if (likely(!status))
		return MPI_SUCCESS;
	weft_group_query(group->group, &info);
	if (status != -EDOM)
		return weft_ompi_error(group->comm,
				       info.status == status ?
					       (int)info.culprit :
					       MPI_ANY_SOURCE,
				       status);
	opal_output(0, "weft: a collective failed on %s: %s",
		    *group->comm->c_name ? group->comm->c_name :
					   "a communicator",
		    group->attr.flags & WEFT_GROUP_CHECK ? info.reason :
							   DISAGREEMENT);
	return MPI_ERR_NOT_SAME;
}

/* The group is locked. */
static void group_settle(struct coll_group *group, int error)
{
	struct coll_waiter *waiter;

	group->error = error;
	while ((waiter = STAILQ_FIRST(&group->waiters))) {
		STAILQ_REMOVE_HEAD(&group->waiters, link);
		waiter->post(waiter);
	}
	__atomic_store_n(&group->is_settled, true, __ATOMIC_RELEASE);
}

static void group_on_joined(struct weft_ompi_op *op,
			    const struct weft_completion *done)
{
	struct coll_group *group = container_of(op, struct coll_group, joined);
	opal_object_t *owner = group->owner;

	pthread_mutex_lock(&group->lock);
	group_settle(group, weft_ompi_group_error(group, done->status));
	pthread_mutex_unlock(&group->lock);
	OBJ_RELEASE(owner);
}

/* The group is locked. */
static int group_start_join(struct coll_group *group)
{
	struct weft_set members = { .count = ompi_comm_size(group->comm) };
	int err = MPI_SUCCESS;

	members.peers = calloc(members.count, sizeof(*members.peers));
	if (!members.peers)
		return MPI_ERR_NO_MEM;
	for (uint32_t rank = 0; !err && rank < members.count; rank++)
		err = weft_ompi_peer(group->comm, rank, &members.peers[rank]);
	if (!err && weft_group_join(weft_ompi_ep, &members, &group->attr,
				    &group->group, &group->joined)) {
		opal_output(0, "weft: cannot form a group: %s",
			    weft_error_detail());
		err = MPI_ERR_OTHER;
	}
	free(members.peers);
	if (err)
		return err;
	/* A communicator's two groups have consecutive keys. */
	weft_ompi_comm(group->comm)->note.groups[group->attr.key % 2] =
		group->group;
	/* A thread may free the communicator while the join settles. */
	OBJ_RETAIN(group->owner);
	return MPI_SUCCESS;
}

/* Post @waiter now, or else when the join ends.  NULL only starts the join. */
void weft_ompi_group_submit(struct coll_group *group,
			    struct coll_waiter *waiter)
{
	if (!coll_group_is_settled(group)) {
		pthread_mutex_lock(&group->lock);
		if (!group->group && !group->is_settled) {
			int err = group_start_join(group);

			if (err)
				group_settle(group, err);
		}
		if (waiter && !group->is_settled) {
			STAILQ_INSERT_TAIL(&group->waiters, waiter, link);
			waiter = NULL;
		}
		pthread_mutex_unlock(&group->lock);
	}
	if (waiter)
		waiter->post(waiter);
}

/* Join, if this is the first call.  Returns an MPI error class. */
int weft_ompi_group_await(struct coll_group *group)
{
	weft_ompi_group_submit(group, NULL);
	weft_ompi_wait(&group->is_settled);
	return group->error;
}

/* Other ranks may need this one's other traffic to move before they arrive. */
void weft_ompi_group_idle(void *unused)
{
	opal_progress();
}

void weft_ompi_group_init(struct coll_group *group, ompi_communicator_t *comm,
			  opal_object_t *owner,
			  const struct weft_group_attr *attr)
{
	*group = (struct coll_group){
		.comm = comm,
		.owner = owner,
		.attr = *attr,
		.joined = { group_on_joined },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	STAILQ_INIT(&group->waiters);
}

void weft_ompi_group_leave(struct coll_group *group)
{
	/* Groups end with their endpoint. */
	if (weft_ompi_ep)
		weft_group_leave(group->group);
}
