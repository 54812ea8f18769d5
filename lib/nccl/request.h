/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A send, or one buffer of a grouped receive. */
#ifndef WEFT_NCCL_REQUEST_H
#define WEFT_NCCL_REQUEST_H

#include <limits.h>
#include <stdatomic.h>
#include <weft.h>

#define REQUEST_PENDING INT_MIN

/**
 * struct request - one operation of weft's
 * @result: REQUEST_PENDING; then the message's length, or a negative errno.
 *	Whichever thread polls the endpoint sets it, and touches nothing else
 * @conn: its connection
 * @next: the next buffer of its group, or the next free request
 * @dest: NCCL's buffer, if the message goes to @staging first; or NULL
 * @staging: kept for the next receive
 * @staging_size: of that
 */
struct request {
	atomic_int result;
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

/* The result of @request, after polling @ep once if it was pending. */
static inline int request_poll(struct request *request, struct weft_ep *ep)
{
	struct weft_completion done[16];
	int count, result = request_result(request);

	if (result != REQUEST_PENDING)
		return result;
	count = weft_poll(ep, done, sizeof(done) / sizeof(*done));
	for (int i = 0; i < count; i++)
		request_set(done[i].context,
			    done[i].status ?: (int)done[i].len);
	return count < 0 ? count : request_result(request);
}

#endif /* WEFT_NCCL_REQUEST_H */
