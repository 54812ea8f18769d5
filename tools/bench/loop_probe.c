// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * loop_probe - batches of small sends from rank 0 to rank 1, under mpirun.
 *
 *	loop_probe doorbell|uring|poller
 *
 * Prints messages a second, and the sender's doorbells for each message.
 */
#include <stdio.h>
#include <string.h>
#include <weft/uring.h>

#include "tools/weft/job.h"

#define BATCH 32
#define ROUNDS 100
#define SIZE 256

static char buf[BATCH][SIZE];
static struct io_uring ring;
static struct job job;

static void send_by_library(void)
{
	for (int i = 0; i < BATCH; i++) {
		struct weft_msg msg = { &(struct iovec){ buf[i], SIZE }, 1,
					.peer = job.peers[1] };

		check(weft_sendmsg(job.ep, &msg, i + 1 < BATCH ? WEFT_MORE : 0),
		      "cannot send");
	}
	job_wait(&job, BATCH);
}

static void send_by_uring(void)
{
	struct io_uring_cqe *cqe;

	for (int i = 0; i < BATCH; i++)
		check(weft_uring_prep_send(io_uring_get_sqe(&ring), job.ep,
					   job.peers[1], buf[i], SIZE, 0),
		      "cannot send");
	check(io_uring_submit_and_wait(&ring, BATCH), "cannot submit");
	for (int i = 0; i < BATCH; i++) {
		check(io_uring_wait_cqe(&ring, &cqe), "cannot wait");
		check(cqe->res, "a send failed");
		io_uring_cqe_seen(&ring, cqe);
	}
}

static void receive(void)
{
	for (int i = 0; i < BATCH; i++)
		check(weft_recv(job.ep, job.peers[0], buf[i], SIZE, 0, NULL),
		      "cannot receive");
	job_wait(&job, BATCH);
}

static uint64_t doorbells(void)
{
	uint64_t count;

	check(weft_counter(job.ep, "doorbells", &count), "cannot count");
	return count;
}

int main(int argc, char **argv)
{
	const char *way = argc == 2 ? argv[1] : "";
	void (*batch)(void) = strcmp(way, "uring") ? send_by_library :
						     send_by_uring;
	struct weft_attr attr = {};
	uint64_t rung;
	double start;

	if (!strcmp(way, "poller"))
		attr.flags = WEFT_KERNEL_POLL;
	job_start(&job, 2, &attr);
	check(io_uring_queue_init(BATCH, &ring, IORING_SETUP_SQE128),
	      "cannot make a ring");
	if (job.rank)
		batch = receive;
	batch();
	job_barrier(&job);

	rung = doorbells();
	start = now();
	for (int i = 0; i < ROUNDS; i++)
		batch();
	rung = doorbells() - rung;
	job_barrier(&job);
	if (!job.rank)
		printf("rate %g\ndoorbells %g\n",
		       BATCH * ROUNDS / (now() - start),
		       (double)rung / (BATCH * ROUNDS));
	return !job_end(&job);
}
