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
 * - The module copies in order into a dma-buf that is in the host's RAM.
 * - A local peer's copy, a software NIC and iWARP may split a line.  Then a
 *   message for host memory goes to a staging buffer, and the test copies it in
 *   order.  A node with such a rail offers NCCL no GPU memory.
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

/* weft refuses every request once a failed proxy has removed its peers. */
static noinline int request_refused(struct request *request, int err)
{
	request_set(request, err);
	return conn_fail(request->conn, err);
}

static noinline int transfer_too_long(size_t size)
{
	return log_error(-EINVAL, "a transfer of %zu bytes is longer than %lu",
			 size, TRANSFER_MAX);
}

static __always_inline int send_post(struct conn *conn, void *data, size_t size,
				     int tag, void *mr, void **requestp)
{
	struct request *request = conn->free;
	int err;

	if (unlikely(size > TRANSFER_MAX))
		return transfer_too_long(size);
	*requestp = request;
	if (unlikely(!request))
		return NCCL_SUCCESS;
	conn->free = request->next;
	request->next = NULL;
	request_begin(request, mr);
	err = weft_send(conn->ep, conn->msg.peer, mr_address(mr, data), size,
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

/* Point @iov to the request's staging buffer.  False without memory. */
static noinline bool request_stage(struct request *request, struct iovec *iov)
{
	size_t size = iov->iov_len ?: 1;

	if (size > request->staging_size) {
		free(request->staging);
		request->staging = malloc(size);
		request->staging_size = request->staging ? size : 0;
	}
	request->dest = iov->iov_base;
	iov->iov_base = request->staging;
	return request->staging;
}

/* Post the connection's first free request, which must exist. */
static __always_inline int recv_post(struct conn *conn, void *data, size_t size,
				     int tag, const struct mr *mr)
{
	struct request *request = conn->free;
	int err;

	if (unlikely(size > TRANSFER_MAX))
		return transfer_too_long(size);
	conn->iov = (struct iovec){ mr_address(mr, data), size };
	conn->msg.tag = conn->tag | (uint32_t)tag;
	conn->msg.context = request;
	if (unlikely(conn->staged) && !mr_is_import(mr) &&
	    !request_stage(request, &conn->iov))
		return conn_fail(conn, -ENOMEM);
	conn->free = request->next;
	request_begin(request, mr);
	err = weft_recvmsg(conn->ep, &conn->msg, WEFT_ORDERED);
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
static void group_finish(struct request *first, int *sizes)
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
}

/* For a request that is pending, or has failed. */
static noinline int request_unfinished(struct request *request, int result,
				       int *done)
{
	int err = request->conn->proxy->error;

	*done = 0;
	if (result != REQUEST_PENDING)
		return conn_fail(request->conn, result);
	return err ? result_of(err) : NCCL_SUCCESS;
}

static noinline int group_test(struct request *first, int *done, int *sizes)
{
	for (struct request *at = first; at; at = at->next) {
		int result = request_poll(at, first->conn->ep);

		if (result < 0)
			return request_unfinished(at, result, done);
	}
	group_finish(first, sizes);
	*done = 1;
	return NCCL_SUCCESS;
}

int transfer_test(void *arg, int *done, int *sizes)
{
	struct weft_completion got[REQUEST_BATCH];
	struct request *request = arg;
	int count, size;

	if (unlikely((uintptr_t)request->next | (uintptr_t)request->dest))
		return group_test(request, done, sizes);
	size = request_result(request);
	if (size == REQUEST_PENDING) {
		count = weft_poll(request->conn->ep, got, REQUEST_BATCH);
		/* Mostly a poll brings just the request that is tested. */
		if (count == 1 && got->context == request && !got->status) {
			size = (int)got->len;
			request_set(request, size);
		} else {
			size = request_dispatch(request, got, count);
		}
	}
	if (size < 0)
		return request_unfinished(request, size, done);
	*done = 1;
	if (sizes)
		*sizes = size;
	request->next = request->conn->free;
	request->conn->free = request;
	return NCCL_SUCCESS;
}
