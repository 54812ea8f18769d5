// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The start and the end of the job. */
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "layer.h"

#define TEXT(x) #x
#define TEXT_OF(x) TEXT(x)
#define BUILT_FOR "Open MPI v" TEXT_OF(OMPI_MAJOR_VERSION) "."

/* MPICH's, which is longer than that of the header in use */
#define VERSION_MAX 8192

struct wmpi_job wmpi_job;

void wmpi_die(const char *what, const char *why)
{
	fprintf(stderr, "libweft-mpi: %s: %s\n", what, why);
	PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	_exit(EXIT_FAILURE);
}

void *wmpi_alloc(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		wmpi_die("cannot go on", "out of memory");
	return memory;
}

static int count_mpi(struct dl_phdr_info *object, size_t size, void *count)
{
	*(int *)count += strstr(object->dlpi_name, "/libmpi.so") ||
			 strstr(object->dlpi_name, "/libmpich.so");
	return 0;
}

/* Another MPI has other handles, so not even a call to abort would be safe. */
static void check_library(void)
{
	char version[VERSION_MAX];
	int len, libraries = 0;

	dl_iterate_phdr(count_mpi, &libraries);
	PMPI_Get_library_version(version, &len);
	if (libraries <= 1 && !strncmp(version, BUILT_FOR, strlen(BUILT_FOR)))
		return;
	fprintf(stderr,
		"libweft-mpi: built for " BUILT_FOR
		"x, but the program uses another MPI; leave --collectives out of weft env\n");
	_exit(EXIT_FAILURE);
}

static void meet_peers(void)
{
	const int len = sizeof(struct weft_addr);
	struct weft_addr *addrs;
	int size, err = 0;

	PMPI_Comm_size(MPI_COMM_WORLD, &size);
	addrs = wmpi_alloc(size, len);
	wmpi_job.peers = wmpi_alloc(size, sizeof(*wmpi_job.peers));
	PMPI_Allgather(weft_address(wmpi_job.ep), len, MPI_BYTE, addrs, len,
		       MPI_BYTE, MPI_COMM_WORLD);
	for (int rank = 0; rank < size && !err; rank++)
		err = weft_peer_add(wmpi_job.ep, &addrs[rank],
				    &wmpi_job.peers[rank]);
	if (err)
		wmpi_die("cannot add a rank", weft_strerror(err));
	free(addrs);
}

static int start(int result)
{
	struct weft_attr attr = {};
	int level, err;

	if (result != MPI_SUCCESS)
		return result;
	PMPI_Query_thread(&level);
	if (level == MPI_THREAD_MULTIPLE)
		attr.flags = WEFT_THREAD_SAFE;
	err = weft_open(&wmpi_job.ep, &attr);
	if (err)
		wmpi_die("cannot open an endpoint", weft_strerror(err));
	PMPI_Comm_dup(MPI_COMM_SELF, &wmpi_job.quiet);
	meet_peers();
	wmpi_comms_start();
	return MPI_SUCCESS;
}

int MPI_Init(int *argc, char ***argv)
{
	check_library();
	return start(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	check_library();
	return start(PMPI_Init_thread(argc, argv, required, provided));
}

/* What MPI_Finalize() calls back then goes to the MPI, on all ranks alike. */
int MPI_Finalize(void)
{
	struct weft_ep *ep = wmpi_job.ep;

	if (ep) {
		/* A rank that closed early would fail the others' groups. */
		PMPI_Barrier(MPI_COMM_WORLD);
		wmpi_job.ep = NULL;
		wmpi_comms_stop();
		weft_close(ep);
		free(wmpi_job.peers);
		PMPI_Comm_free(&wmpi_job.quiet);
	}
	return PMPI_Finalize();
}
