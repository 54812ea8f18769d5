/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * libweft-mpi.so: MPI's barrier and reductions on weft's collectives, through
 * the profiling interface.  Whether a call is taken depends only on what MPI
 * makes all ranks agree on, so all take the same path.
 */
#ifndef WEFT_MPI_LAYER_H
#define WEFT_MPI_LAYER_H

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <weft/coll.h>

/**
 * struct wmpi_comm - the group behind a communicator, kept as its attribute
 * @group: weft's
 * @users: the attribute, and each request that is under way
 * @rank: this process's
 * @size: of the communicator
 */
struct wmpi_comm {
	struct weft_group *group;
	atomic_uint users;
	int rank;
	int size;
};

/**
 * struct wmpi_call - the context of an operation in weft
 * @comm: held until it ends, if it has @request
 * @request: a generalised request, which frees it; or MPI_REQUEST_NULL
 * @status: weft's
 * @done: @status is valid
 */
struct wmpi_call {
	struct wmpi_comm *comm;
	MPI_Request request;
	int status;
	atomic_bool done;
};

/**
 * struct wmpi_job - set by MPI_Init()
 * @ep: NULL if MPI was started some other way, and then no call is taken
 * @peers: by rank in MPI_COMM_WORLD
 * @quiet: carries nothing; probing it makes MPI progress
 */
struct wmpi_job {
	struct weft_ep *ep;
	weft_peer_t *peers;
	MPI_Comm quiet;
};

/* job.c */
extern struct wmpi_job wmpi_job;
void wmpi_die(const char *what, const char *why) __attribute__((noreturn));
void *wmpi_alloc(size_t count, size_t size);

/* comm.c */
void wmpi_comms_start(void);
void wmpi_comms_stop(void);
struct wmpi_comm *wmpi_comm_find(MPI_Comm comm, bool may_block);
void wmpi_comm_put(struct wmpi_comm *comm);

/* request.c */
int wmpi_finish(struct wmpi_call *call);
int wmpi_run(MPI_Comm handle, struct wmpi_comm *comm, struct weft_coll *coll);
int wmpi_start(MPI_Comm handle, struct wmpi_comm *comm, struct weft_coll *coll,
	       MPI_Request *request);
bool wmpi_progress(void);

#endif /* WEFT_MPI_LAYER_H */
