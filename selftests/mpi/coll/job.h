/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cases of the collectives component share. */
#ifndef MPI_COLL_JOB_H
#define MPI_COLL_JOB_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "../cases.h"
#include "spy.h"

#define MAX_RANKS 8

/* Make a call, and check that weft got so many collectives from it. */
#define TAKES(count, call)                                     \
	do {                                                   \
		int before_ = spy_collectives();               \
                                                               \
		call;                                          \
		CHECK(spy_collectives() - before_ == (count)); \
	} while (0)

/* Call @name, or @iname and wait for it. */
#define EITHER(blocks, name, iname, ...)                \
	do {                                            \
		MPI_Request request_;                   \
                                                        \
		if (blocks) {                           \
			name(__VA_ARGS__);              \
			break;                          \
		}                                       \
		iname(__VA_ARGS__, &request_);          \
		MPI_Wait(&request_, MPI_STATUS_IGNORE); \
	} while (0)

/* Elements that stand for many. */
extern int large;

#endif /* MPI_COLL_JOB_H */
