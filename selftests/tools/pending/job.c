// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Three ranks on the model, in this process, with much that is pending. */
#include <sys/syscall.h>
#include <unistd.h>
#include <weft/rma.h>

#include "job.h"
#include "lib/api/inspect.h"
#include "selftests/native/endpoints.h"

/* Enough for all that can move to have moved. */
#define POLLS 1000

struct stuck_rank ranks[RANKS];
static char buffer[LARGE], region[4096];

/* Returns the number of completions. */
static int job_poll(void)
{
	struct weft_completion done;
	int count = 0;

	for (int i = 0; i < POLLS * RANKS; i++) {
		if (!weft_poll(ranks[i % RANKS].ep, &done, 1))
			continue;
		CHECK_EQ(done.status, 0);
		count++;
	}
	return count;
}

static void rank_join(int rank)
{
	struct weft_group_attr attr = { .flags = WEFT_ATTENDED };
	struct stuck_rank *self = &ranks[rank];
	weft_peer_t peers[RANKS];

	CHECK_EQ(weft_describe_rank(self->ep, "job", rank, RANKS), 0);
	for (int other = 0; other < RANKS; other++) {
		peers[other] = add_peer(self->ep, ranks[other].ep);
		CHECK_EQ(weft_describe_peer(self->ep, peers[other], other,
					    other < 2 ? "near" : "far",
					    100 + other),
			 0);
	}
	CHECK_EQ(weft_group_join(self->ep, &(struct weft_set){ peers, RANKS },
				 &attr, &self->group, NULL),
		 0);
	self->comm = (struct weft_note){
		.kind = WEFT_NOTE_COMM,
		.flags = WEFT_NOTE_SIGNED_TAGS,
		.comm = COMM_ID,
		.tag = COMM_TAG,
		.ignore = UINT32_MAX,
		.name = "world",
		.size = RANKS,
		.groups = { self->group },
	};
	self->lock = (struct weft_note){
		.kind = WEFT_NOTE_LOCK,
		.comm = COMM_ID,
		.tag = 9,
		.size = sizeof(self->holds_lock),
		.peer = 2,
		.state = &self->holds_lock,
		.held_from = 1,
	};
	CHECK_EQ(weft_note_add(self->ep, &self->comm), 0);
	CHECK_EQ(weft_note_add(self->ep, &self->lock), 0);
}

static void rank_start_allreduce(struct stuck_rank *self)
{
	struct weft_coll coll = { WEFT_ALLREDUCE, WEFT_FP64, WEFT_SUM,
				  .count = 2, .out = self->sum };

	CHECK_EQ(weft_collective(self->group, &coll, WEFT_ATTENDED), 0);
}

void job_get_stuck(void)
{
	struct weft_ep *first;
	uint64_t key;

	for (int rank = 0; rank < RANKS; rank++)
		ranks[rank].ep = open_on(rank / 2, NULL);
	for (int rank = 0; rank < RANKS; rank++)
		rank_join(rank);
	CHECK_EQ(job_poll(), RANKS);

	first = ranks[0].ep;
	CHECK_EQ(weft_recv(first, 1, buffer, 100, COMM_TAG | 42, NULL), 0);
	CHECK_EQ(weft_inject(ranks[1].ep, 0, buffer, 4, COMM_TAG | 43), 0);
	CHECK_EQ(weft_send(ranks[1].ep, 2, buffer, LARGE, COMM_TAG | 7, NULL),
		 0);
	rank_start_allreduce(&ranks[0]);
	rank_start_allreduce(&ranks[1]);
	ranks[0].holds_lock = 1;
	CHECK_EQ(weft_register(ranks[2].ep, region, sizeof(region),
			       WEFT_GET | WEFT_PUT, &key),
		 0);
	CHECK_EQ(job_poll(), 0);

	model_pause(true);
	CHECK_EQ(weft_put(first, 2, buffer, 1000, key, 64, NULL), 0);
	CHECK_EQ(weft_get(first, 2, buffer + 1000, 2000, key, 2048, NULL), 0);
}

void job_close(void)
{
	model_pause(false);
	for (int rank = 0; rank < RANKS; rank++)
		weft_close(ranks[rank].ep);
}

/* The bare system call, since the sanitizer would object to a stray address. */
int own_memory_read(struct memory *memory, void *to, const void *from,
		    size_t len)
{
	return syscall(SYS_process_vm_readv, getpid(),
		       &(struct iovec){ to, len }, 1L,
		       &(struct iovec){ (void *)from, len }, 1L, 0L) == len ?
		       0 :
		       EFAULT;
}

void rank_read(struct memory *memory, int rank, struct snapshot *snapshot)
{
	struct process process = {
		.info = { .pid = 100 + rank, .rank = NO_RANK, .host = "here" }
	};

	context_read(memory,
		     (uintptr_t)weft_device_of(ranks[rank].ep->rx)->shared,
		     &process, snapshot);
	if (process.endpoints.count)
		*vector_add(snapshot->processes) = process;
	else
		process_free(&process);
}
