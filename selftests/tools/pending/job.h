/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Three ranks on the model, in this process, with much that is pending. */
#ifndef PENDING_JOB_H
#define PENDING_JOB_H

#include <weft/coll.h>

#include "tools/weft/inspect/context.h"

#define RANKS 3
#define COMM_ID 77
#define COMM_TAG (5ULL << 32)
#define LARGE (1 << 20)

/* Ranks 0 and 1 share a node.  A peer's number is its rank. */
struct stuck_rank {
	struct weft_ep *ep;
	struct weft_group *group;
	struct weft_note comm;
	struct weft_note lock;
	uint8_t holds_lock;
	double sum[2];
};

extern struct stuck_rank ranks[RANKS];

/*
 * Rank 0 receives tag 42 from rank 1, which has sent tag 43.  Rank 1 sends
 * LARGE bytes to rank 2 with tag 7.  Both are in an allreduce, and rank 2 not.
 * Rank 0 also holds lock 9 of rank 2, and has a put and a get under way there.
 */
void job_get_stuck(void);
void job_close(void);

/* As struct memory's read(), from this process. */
int own_memory_read(struct memory *memory, void *to, const void *from,
		    size_t len);
/* Adds @rank, with the process id 100 + @rank. */
void rank_read(struct memory *memory, int rank, struct snapshot *snapshot);

#endif /* PENDING_JOB_H */
