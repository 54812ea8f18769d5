/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A send, or one buffer of a grouped receive. */
#ifndef WEFT_NCCL_REQUEST_H
#define WEFT_NCCL_REQUEST_H

#include <limits.h>
#include <stdatomic.h>
#include <weft.h>

#define REQUEST_PENDING INT_MIN
/* The most completions that one poll takes. */
#define REQUEST_BATCH 16

/**
 * struct request - one operation of weft's
 * @result: REQUEST_PENDING; then the message's length, or a negative errno.
 *	Whichever thread polls the endpoint sets it, and touches nothing else
 * @mr: of its buffer; the thread that deregisters reads it too
 * @conn: its connection
 * @next: the next buffer of its group, or the next free request
 * @dest: NCCL's buffer, if the message goes to @staging first; or NULL
 * @staging: kept for the next receive
 * @staging_size: of that
 */
struct request {
	atomic_int result;
	const struct mr *_Atomic mr;
	struct conn *conn;
	struct request *next;
	void *dest;
	void *staging;
	size_t staging_size;
};

static inline int request_result(const struct request *request)
{
	return atomic_load_explicit(&request->result, memory_order_acquire);
}

static inline void request_set(struct request *request, int result)
{
	atomic_store_explicit(&request->result, result, memory_order_release);
}

static inline void request_begin(struct request *request, const struct mr *mr)
{
	atomic_store_explicit(&request->mr, mr, memory_order_relaxed);
	request_set(request, REQUEST_PENDING);
}

/* Give completions to their requests.  Returns @request's result. */
int request_dispatch(struct request *request,
		     const struct weft_completion *done, int count);
/* The result of @request, after polling @ep once if it was pending. */
int request_poll(struct request *request, struct weft_ep *ep);

#endif /* WEFT_NCCL_REQUEST_H */
