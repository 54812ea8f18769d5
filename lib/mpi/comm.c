// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A group for each communicator.  Joining blocks, so it happens where the usual
 * calls make a communicator, or else in its first blocking collective.
 */
#include "layer.h"

/* The attribute of a communicator whose collectives stay with the MPI */
static struct wmpi_comm declined;
static struct wmpi_comm *world;
static int keyval;
static atomic_uint nr_groups, nr_joins;

void wmpi_comm_put(struct wmpi_comm *comm)
{
	if (--comm->users)
		return;
	/* Groups end with their endpoint. */
	if (wmpi_job.ep)
		weft_group_leave(comm->group);
	nr_groups--;
	free(comm);
}

static int forget(MPI_Comm handle, int key, void *comm, void *unused)
{
	if (comm != &declined)
		wmpi_comm_put(comm);
	return MPI_SUCCESS;
}

/* False if some member is of another job, which then finds the same. */
static bool list_members(MPI_Comm handle, struct weft_set *members)
{
	int size = members->count, *ranks = wmpi_alloc(size, 2 * sizeof(int));
	MPI_Group ours, all;
	int i;

	for (i = 0; i < size; i++)
		ranks[i] = i;
	PMPI_Comm_group(handle, &ours);
	PMPI_Comm_group(MPI_COMM_WORLD, &all);
	PMPI_Group_translate_ranks(ours, size, ranks, all, ranks + size);
	PMPI_Group_free(&ours);
	PMPI_Group_free(&all);
	for (i = 0; i < size && ranks[size + i] != MPI_UNDEFINED; i++)
		members->peers[i] = wmpi_job.peers[ranks[size + i]];
	free(ranks);
	return i == size;
}

/* Rank 0's count of joins tells this one apart.  0 if some rank has no room. */
static uint64_t agree_on_key(MPI_Comm handle, int rank)
{
	uint64_t votes[2] = { rank ? 0 : ++nr_joins,
			      ++nr_groups > WEFT_GROUPS_MAX / 2 };

	PMPI_Allreduce(MPI_IN_PLACE, votes, 2, MPI_UINT64_T, MPI_MAX, handle);
	if (!votes[1])
		return votes[0];
	nr_groups--;
	return 0;
}

static struct wmpi_comm *join(const struct weft_set *members, uint64_t key,
			      int rank)
{
	struct wmpi_comm *comm = wmpi_alloc(1, sizeof(*comm));
	struct wmpi_call call = { .request = MPI_REQUEST_NULL };
	struct weft_group_attr attr = { .key = key };

	comm->users = 1;
	comm->rank = rank;
	comm->size = members->count;
	if (weft_group_join(wmpi_job.ep, members, &attr, &comm->group, &call))
		wmpi_die("cannot form a group", weft_error_detail());
	if (wmpi_finish(&call))
		wmpi_die("cannot form a group", weft_strerror(call.status));
	return comm;
}

static struct wmpi_comm *adopt(MPI_Comm handle)
{
	struct wmpi_comm *comm = &declined;
	struct weft_set members;
	int inter, rank, size;
	uint64_t key = 0;

	PMPI_Comm_test_inter(handle, &inter);
	PMPI_Comm_rank(handle, &rank);
	PMPI_Comm_size(handle, &size);
	members.count = size;
	members.peers = wmpi_alloc(size, sizeof(*members.peers));
	if (!inter && size > 1 && list_members(handle, &members))
		key = agree_on_key(handle, rank);
	if (key)
		comm = join(&members, key, rank);
	free(members.peers);
	PMPI_Comm_set_attr(handle, keyval, comm);
	return comm;
}

/* NULL if the call is for the MPI. */
struct wmpi_comm *wmpi_comm_find(MPI_Comm handle, bool may_block)
{
	struct wmpi_comm *comm = world;
	int found = 1;

	if (!wmpi_job.ep || handle == MPI_COMM_NULL)
		return NULL;
	if (handle != MPI_COMM_WORLD &&
	    PMPI_Comm_get_attr(handle, keyval, &comm, &found))
		return NULL;
	if (!found)
		comm = may_block ? adopt(handle) : &declined;
	return comm == &declined ? NULL : comm;
}

void wmpi_comms_start(void)
{
	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL);
	world = adopt(MPI_COMM_WORLD);
}

void wmpi_comms_stop(void)
{
	PMPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
	PMPI_Comm_free_keyval(&keyval);
}

static int made(int result, const MPI_Comm *fresh)
{
	if (result == MPI_SUCCESS)
		wmpi_comm_find(*fresh, true);
	return result;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *fresh)
{
	return made(PMPI_Comm_dup(comm, fresh), fresh);
}

int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm *fresh)
{
	return made(PMPI_Comm_split(comm, colour, key, fresh), fresh);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info,
			MPI_Comm *fresh)
{
	return made(PMPI_Comm_split_type(comm, type, key, info, fresh), fresh);
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *fresh)
{
	return made(PMPI_Comm_create(comm, group, fresh), fresh);
}

int MPI_Cart_create(MPI_Comm comm, int nr_dims, const int dims[],
		    const int periods[], int reorder, MPI_Comm *fresh)
{
	return made(PMPI_Cart_create(comm, nr_dims, dims, periods, reorder,
				     fresh),
		    fresh);
}
