/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stream: two peers that send each other numbered messages of mixed sizes,
 * for as long as the test likes.  A wrong byte, a lost or doubled message, or
 * an error that the test did not cause fails it.
 */
#ifndef HARNESS_STREAM_H
#define HARNESS_STREAM_H

#include "peer.h"

/**
 * struct stream - as the test sees it
 * @sides: the two peers
 * @nodes: where they run
 * @uid: as whom
 * @seed: for the sizes
 * @mixed: the sides also make one-sided accesses and allreduces
 * @paced: they send only a few messages for each check or burst
 * @cgroup: that the sides on node 0 join, or NULL
 * @received: by both, as of the last stream_check()
 */
struct stream {
	struct peer sides[2];
	int nodes[2];
	uid_t uid;
	uint32_t seed;
	bool mixed;
	bool paced;
	const char *cgroup;
	uint64_t received;
};

/* The nodes, the user and the seed are set. */
void stream_start(struct stream *stream);
/* Set more traffic going, and do not wait for it. */
void stream_burst(struct stream *stream);
/* Wait until more messages have arrived on both sides. */
void stream_check(struct stream *stream);
/* The same in two halves, to wait for several streams at once. */
void stream_check_begin(struct stream *stream);
void stream_check_end(struct stream *stream);
/* Have one side replace the pages of each buffer before its next use. */
void stream_remap(struct stream *stream, int side);
/* Have one side fork, with transfers under way. */
void stream_fork(struct stream *stream, int side);
/* Have one side of a mixed stream lose the lease of its region, if any. */
void stream_revoke(struct stream *stream, int side);
/* End it by killing one side.  The other must notice. */
void stream_kill(struct stream *stream, int side);
/* End it after the reset of one side's node.  The other must have noticed. */
void stream_end_after_reset(struct stream *stream, int side);

#endif /* HARNESS_STREAM_H */
