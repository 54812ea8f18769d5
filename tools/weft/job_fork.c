// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job on this node, forked by its rank 0. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"

static void put(int sock, const void *buf, size_t len)
{
	if (send(sock, buf, len, MSG_NOSIGNAL) != len)
		die("a process of the job did not start");
}

static void get(int sock, void *buf, size_t len)
{
	if (recv(sock, buf, len, MSG_WAITALL) != len)
		die("a process of the job did not start");
}

/* Returns a socket to the other side, in both parent and child. */
static int fork_rank(struct job *job, int rank)
{
	pid_t parent = getpid(), child;
	int socks[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socks))
		die("cannot make a socket: %s", strerror(errno));
	child = fork();
	if (child < 0)
		die("cannot start a process: %s", strerror(errno));
	if (child) {
		job->children[rank] = child;
	} else {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != parent)
			_exit(EXIT_FAILURE);
		job->rank = rank;
	}
	close(socks[!child]);
	return socks[!!child];
}

static void open_endpoint(struct job *job, const struct weft_attr *attr)
{
	check(weft_open(&job->ep, attr), "cannot open an endpoint");
	job->addresses[job->rank] = *weft_address(job->ep);
}

void job_start_forked(struct job *job, int size, const struct weft_attr *attr)
{
	size_t one = sizeof(*job->addresses);
	int *socks = zalloc(size, sizeof(*socks));

	job->size = size;
	job->addresses = zalloc(size, one);
	job->children = zalloc(size, sizeof(*job->children));
	/* First, so that one process alone says why weft is out of reach. */
	open_endpoint(job, attr);

	fflush(NULL);
	for (int rank = 1; rank < size && !job->rank; rank++)
		socks[rank] = fork_rank(job, rank);

	if (job->rank) {
		open_endpoint(job, attr);
		put(socks[job->rank], &job->addresses[job->rank], one);
		get(socks[job->rank], job->addresses, size * one);
	} else {
		for (int rank = 1; rank < size; rank++)
			get(socks[rank], &job->addresses[rank], one);
		for (int rank = 1; rank < size; rank++)
			put(socks[rank], job->addresses, size * one);
	}

	for (int rank = 1; rank <= (job->rank ?: size - 1); rank++)
		close(socks[rank]);
	free(socks);
}

bool job_end_forked(struct job *job)
{
	bool well = true;
	int status;

	for (int rank = 1; job->children && !job->rank && rank < job->size;
	     rank++)
		if (waitpid(job->children[rank], &status, 0) > 0 && status)
			well = false;
	free(job->children);
	return well;
}
