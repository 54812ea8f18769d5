// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sends and receives.  Each buffer is one message of weft's, and NCCL's tag is
 * part of its tag, so weft's matching finds the place in a grouped receive.
 *
 * In the protocols LL and LL128, the GPU does not wait for a completion.  It
 * polls a flag at the end of every 8 or 128 bytes, and then trusts the bytes
 * before it.  NCCL does not reliably say when it uses them, so every receive
 * keeps their rule:
 *
 * - A NIC writes whole aligned lines, as under NCCL's own transport.
 * - The library copies an eager message in order, for WEFT_ORDERED.
 * - Where the kernel's CPU would write host memory, the message goes to a
 *   staging buffer, and the test copies it in order.
 *
 * A failover may write a line again after the GPU has read it.  That does no
 * harm.  The bytes are the same, since the send has not completed; and NCCL
 * gives the place to no other message before the receive has.
 */
#include <errno.h>
#include <stdlib.h>

#include "conn.h"
#include "log.h"
#include "mr.h"
#include "transfer.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define noinline __attribute__((__noinline__))

static inline int conn_error(const struct conn *conn)
{
	return atomic_load_explicit(&conn->proxy->error, memory_order_relaxed);
}

/* A request that weft has not taken must not be waited for. */
static noinline int request_refused(struct request *request, int err)
{
	request_set(request, err);
	return conn_fail(request->conn, err);
}

static noinline int transfer_refuse(struct conn *conn, size_t size)
{
	if (conn_error(conn))
		return result_of(conn_error(conn));
	return log_error(-EINVAL, "a transfer of %zu bytes is longer than %lu",
			 size, TRANSFER_MAX);
}

static __always_inline int send_post(struct conn *conn, void *data, size_t size,
				     int tag, void *mr, void **requestp)
{
	struct request *request = conn->free;
	int err;

	if (unlikely(conn_error(conn) || size > TRANSFER_MAX))
		return transfer_refuse(conn, size);
	*requestp = request;
	if (unlikely(!request))
		return NCCL_SUCCESS;
	conn->free = request->next;
	request->next = NULL;
	request_set(request, REQUEST_PENDING);
	err = weft_send(conn->ep, conn->peer, mr_address(mr, data), size,
			conn->tag | (uint32_t)tag, request);
	return unlikely(err) ? request_refused(request, err) : NCCL_SUCCESS;
}

int transfer_send(void *conn, void *data, size_t size, int tag, void *mr,
		  void *profile, void **request)
{
	return send_post(conn, data, size, tag, mr, request);
}

int transfer_send_v8(void *conn, void *data, int size, int tag, void *mr,
		     void **request)
{
	return send_post(conn, data, size, tag, mr, request);
}

/* Returns the staging buffer for @dest, or NULL. */
static noinline void *request_stage(struct request *request, void *dest,
				    size_t size)
{
	if (size >= request->staging_size) {
		free(request->staging);
		request->staging = malloc(size + 1);
		request->staging_size = request->staging ? size + 1 : 0;
	}
	request->dest = dest;
	return request->staging;
}

/* Post the connection's first free request, which must exist. */
static __always_inline int recv_post(struct conn *conn, void *data, size_t size,
				     int tag, const struct mr *mr)
{
	struct request *request = conn->free;
	struct iovec iov = { mr_address(mr, data), size };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.peer = conn->peer,
				.tag = conn->tag | (uint32_t)tag,
				.context = request };
	int err;

	if (unlikely(conn_error(conn) || size > TRANSFER_MAX))
		return transfer_refuse(conn, size);
	if (unlikely(conn->staged) && !mr_is_import(mr)) {
		iov.iov_base = request_stage(request, data, size);
		if (!iov.iov_base)
			return conn_fail(conn, -ENOMEM);
	}
	conn->free = request->next;
	request_set(request, REQUEST_PENDING);
	err = weft_recvmsg(conn->ep, &msg, WEFT_ORDERED);
	return unlikely(err) ? request_refused(request, err) : NCCL_SUCCESS;
}

/* A group takes the first requests of the free list, in that list's order. */
static noinline int recv_post_group(struct conn *conn, int count, void **data,
				    const size_t *sizes, const int *tags,
				    void **mrs, void **requestp)
{
	struct request *first = conn->free, *last = first;
	int result = NCCL_SUCCESS;

	*requestp = NULL;
	if (count < 1 || count > NCCL_GROUP_MAX)
		return log_error(-EINVAL,
				 "a receive has %d buffers, and not 1 to %d",
				 count, NCCL_GROUP_MAX);
	for (int i = 1; last && i < count; i++)
		last = last->next;
	if (!last)
		return NCCL_SUCCESS;
	for (int i = 0; !result && i < count; i++)
		result = recv_post(conn, data[i], sizes[i], tags[i], mrs[i]);
	if (result)
		return result;
	last->next = NULL;
	*requestp = first;
	return NCCL_SUCCESS;
}

static __always_inline int recv_post_one(struct conn *conn, void *data,
					 size_t size, int tag, void *mr,
					 void **requestp)
{
	struct request *request = conn->free;
	int result;

	*requestp = request;
	if (unlikely(!request))
		return NCCL_SUCCESS;
	result = recv_post(conn, data, size, tag, mr);
	if (!unlikely(result))
		request->next = NULL;
	return result;
}

int transfer_recv(void *conn, int count, void **data, size_t *sizes, int *tags,
		  void **mrs, void **profiles, void **request)
{
	if (count != 1)
		return recv_post_group(conn, count, data, sizes, tags, mrs,
				       request);
	return recv_post_one(conn, *data, *sizes, *tags, *mrs, request);
}

static noinline int recv_post_group_v8(struct conn *conn, int count,
				       void **data, const int *sizes,
				       const int *tags, void **mrs,
				       void **request)
{
	size_t wide[NCCL_GROUP_MAX];

	for (int i = 0; i < count && i < NCCL_GROUP_MAX; i++)
		wide[i] = sizes[i];
	return recv_post_group(conn, count, data, wide, tags, mrs, request);
}

int transfer_recv_v8(void *conn, int count, void **data, int *sizes, int *tags,
		     void **mrs, void **request)
{
	if (count != 1)
		return recv_post_group_v8(conn, count, data, sizes, tags, mrs,
					  request);
	return recv_post_one(conn, *data, *sizes, *tags, *mrs, request);
}

/* weft completes a receive only once the GPU can see its bytes. */
int transfer_flush(void *conn, int count, void **data, int *sizes, void **mrs,
		   void **request)
{
	*request = NULL;
	return NCCL_SUCCESS;
}

/* Report a group whose messages have all come, and free its requests. */
static noinline int group_finish(struct request *first, int *sizes)
{
	struct request *request = first;

	for (;; request = request->next) {
		int size = request_result(request);

		if (request->dest)
			weft_copy_ordered(request->dest, request->staging,
					  size);
		request->dest = NULL;
		if (sizes)
			*sizes++ = size;
		if (!request->next)
			break;
	}
	request->next = first->conn->free;
	first->conn->free = first;
	return NCCL_SUCCESS;
}

static noinline int group_test(struct request *first, int *done, int *sizes)
{
	struct conn *conn = first->conn;

	*done = 0;
	for (struct request *at = first; at; at = at->next) {
		int result = request_poll(at, conn->ep);

		if (result == REQUEST_PENDING)
			return conn_error(conn) ? result_of(conn_error(conn)) :
						  NCCL_SUCCESS;
		if (unlikely(result < 0))
			return conn_fail(conn, result);
	}
	*done = 1;
	return group_finish(first, sizes);
}

int transfer_test(void *arg, int *done, int *sizes)
{
	struct request *request = arg;
	int size = request_result(request);

	if (size < 0 || request->next || request->dest)
		return group_test(request, done, sizes);
	*done = 1;
	if (sizes)
		*sizes = size;
	request->next = request->conn->free;
	request->conn->free = request;
	return NCCL_SUCCESS;
}
