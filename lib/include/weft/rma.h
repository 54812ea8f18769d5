/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One-sided access: put, get and atomics on memory that a peer has registered.
 * The target's kernel or NIC does the work, so its program may be busy.
 *
 * An operation completes when it has taken effect at the target.  Besides the
 * errors of a send, it may complete with EKEYREVOKED for a key that is wrong or
 * whose region is gone, ERANGE outside the region, EOPNOTSUPP without the
 * right, and EINVAL for a misaligned atomic.  None of these affects any other.
 */
#ifndef WEFT_RMA_H
#define WEFT_RMA_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* For each receive context. */
#define WEFT_REGIONS_MAX (1U << 18)
/* For each list: its ranges, and the regions or imports that they lie in. */
#define WEFT_RANGES_MAX (1U << 20)
#define WEFT_LIST_REGIONS_MAX 4096

/* Rights to a region, and what a completion is of. */
#define WEFT_GET (1U << 20)
#define WEFT_PUT (1U << 21)
#define WEFT_ATOMIC (1U << 22)
/*
 * Completion: a peer's put with WEFT_DATA has landed.  Its tag is the key, and
 * its context the oldest endpoint of the receive context that was addressed,
 * which may have been closed since.
 */
#define WEFT_WRITTEN (1U << 23)
/* Completion: likewise, a peer's get with WEFT_DATA has read all its bytes. */
#define WEFT_FETCHED (1U << 19)

/**
 * weft_register() - let peers reach some memory
 * @ep: any endpoint; the region ends with its receive context at the latest
 * @buf: the memory, which must be mapped
 * @len: its size
 * @rights: any of WEFT_GET, WEFT_PUT and WEFT_ATOMIC
 * @key: gets the region's key, which cannot be guessed
 *
 * A peer needs the key and the address of any endpoint of this process.  This
 * pins nothing.  Unmapping or moving any part of the memory ends the region.
 *
 * Return: 0; EFAULT if the memory is not mapped with the rights given, EINVAL,
 * ENOSPC past WEFT_REGIONS_MAX.
 */
int weft_register(struct weft_ep *ep, void *buf, size_t len, uint32_t rights,
		  uint64_t *key);

/**
 * weft_deregister() - withdraw a region
 * @ep: an endpoint of the receive context that registered it
 * @key: its key
 *
 * Operations under way are cut short.  On return no peer touches the memory.
 *
 * Return: 0, or EKEYREVOKED if there is no such region.
 */
int weft_deregister(struct weft_ep *ep, uint64_t key);

/**
 * struct weft_access_counts - the operations that have succeeded on a region
 * @gets: by all peers
 * @puts: by all peers; the bytes of those counted are in place
 * @atomics: by all peers
 */
struct weft_access_counts {
	uint64_t gets;
	uint64_t puts;
	uint64_t atomics;
};

/**
 * weft_region_counts() - count what peers have done to a region
 * @ep: an endpoint of the receive context that registered it
 * @key: its key
 * @counts: gets the counts
 *
 * From the first call on, the region is not leased, since a NIC counts nothing.
 * That call waits up to 5 s for the peers that had leases to report.
 *
 * Return: 0, or EKEYREVOKED if there is no such region.
 */
int weft_region_counts(struct weft_ep *ep, uint64_t key,
		       struct weft_access_counts *counts);

/**
 * struct weft_count - counts operations as a poll or wait finds them ended
 * @done: those that succeeded
 * @failed: the others
 * @notify_at: the operation that takes their sum here makes a completion even
 *	with WEFT_SILENT, so one weft_wait() covers a batch
 */
struct weft_count {
	uint64_t done;
	uint64_t failed;
	uint64_t notify_at;
};

enum weft_atomic_op {
	WEFT_FETCH_ADD,
	WEFT_SWAP,
	WEFT_COMPARE_SWAP,
	WEFT_FETCH_AND,
	WEFT_FETCH_OR,
	WEFT_FETCH_XOR,
	/* Only reads the word, so the right WEFT_GET is enough. */
	WEFT_LOAD,
};

/*
 * Or-ed into any other atomic: it gives no old value and takes no buffer, so
 * the right WEFT_PUT is enough.
 */
#define WEFT_NO_FETCH 0x80

/**
 * struct weft_rma - an operation in full; free again when the call returns
 * @iov: this side's buffer; for an atomic, none, or room for the old value
 * @iov_count: up to WEFT_IOV_MAX
 * @peer: the target
 * @key: of its region
 * @offset: from the region's start
 * @data: for WEFT_DATA; or an atomic's operand
 * @compare: for WEFT_COMPARE_SWAP
 * @count: to count the operation in, or NULL
 * @context: comes back in the completion
 * @label: comes back too
 * @op: an atomic's enum weft_atomic_op, perhaps with WEFT_NO_FETCH
 * @size: of an atomic's word: 4 or 8 bytes, and aligned to that
 */
struct weft_rma {
	const struct iovec *iov;
	uint32_t iov_count;
	weft_peer_t peer;
	uint64_t key;
	uint64_t offset;
	uint64_t data;
	uint64_t compare;
	struct weft_count *count;
	void *context;
	uint32_t label;
	uint16_t op;
	uint16_t size;
};

/**
 * weft_put() - start to write to a peer's region
 * @ep: the endpoint
 * @peer: the target
 * @buf: the bytes
 * @len: how many
 * @key: of the region
 * @offset: from its start
 * @context: comes back in the completion
 *
 * Puts and gets take effect in any order, unless WEFT_FENCE parts them.
 *
 * Return: as weft_send().
 */
int weft_put(struct weft_ep *ep, weft_peer_t peer, const void *buf, size_t len,
	     uint64_t key, uint64_t offset, void *context);

/**
 * weft_get() - start to read from a peer's region
 * @ep: the endpoint
 * @peer: the target
 * @buf: where the bytes go
 * @len: how many
 * @key: of the region
 * @offset: from its start
 * @context: comes back in the completion
 *
 * Return: as weft_send().
 */
int weft_get(struct weft_ep *ep, weft_peer_t peer, void *buf, size_t len,
	     uint64_t key, uint64_t offset, void *context);

/**
 * weft_rmamsg() - start a put, get or atomic, with every option
 * @ep: the endpoint
 * @rma: the operation
 * @flags: one of WEFT_PUT, WEFT_GET and WEFT_ATOMIC; any of WEFT_FENCE,
 *	WEFT_SILENT, WEFT_NOWAIT and WEFT_MORE; for a put, WEFT_INJECT; and for
 *	a put or get, WEFT_DATA, which gives the target a completion with
 *	WEFT_WRITTEN or WEFT_FETCHED
 *
 * An atomic's completion has the word's old value as its data.  Atomics are
 * atomic against each other, from all peers, and against those of the target's
 * CPUs.  Those from one endpoint to one peer take effect in order.
 *
 * Return: as weft_sendmsg().
 */
int weft_rmamsg(struct weft_ep *ep, const struct weft_rma *rma, uint32_t flags);

/**
 * struct weft_range - some bytes here, and as many in a peer's region
 * @buf: this side's, in the process's memory or in an import
 * @key: of the region
 * @offset: from the region's start
 * @len: how many; a range with none is left out
 */
struct weft_range {
	void *buf;
	uint64_t key;
	uint64_t offset;
	uint64_t len;
};

struct weft_range_list;

/* In the data of a list's failed completion: no one range is the cause. */
#define WEFT_NO_RANGE UINT64_MAX

/**
 * weft_range_list_create() - prepare ranges for any number of puts and gets
 * @list: gets the list
 * @ranges: free again when the call returns
 * @count: from 1 to WEFT_RANGES_MAX
 *
 * A range that starts where the one before it ends is merged with it, on each
 * side by itself.  This makes no call to the module, and pins nothing.  A list
 * never changes, so any endpoints and threads may post it at once.
 *
 * Return: 0; EINVAL for the count, or for more than SSIZE_MAX bytes in all;
 * EFAULT for a null buffer; ENOMEM.  weft_error_detail() names the range.
 */
int weft_range_list_create(struct weft_range_list **list,
			   const struct weft_range *ranges, size_t count);

/**
 * weft_range_list_free() - let go of a list
 * @list: from weft_range_list_create(), or NULL
 *
 * Operations that were posted with it go on.
 */
void weft_range_list_free(struct weft_range_list *list);

/**
 * weft_rma_list() - start one put or get of all the ranges in a list
 * @ep: the endpoint
 * @list: the ranges, which move in any order
 * @rma: its peer, data, count, context and label are used
 * @flags: WEFT_PUT or WEFT_GET; any of WEFT_DATA, WEFT_FENCE, WEFT_SILENT,
 *	WEFT_NOWAIT and WEFT_MORE
 *
 * There is one completion, and with WEFT_DATA one at the target if all went
 * well.  Each has the bytes in all as its length, and as its tag the key of the
 * first range that is not empty.
 *
 * A bad range fails the operation, with EKEYREVOKED, ERANGE, EOPNOTSUPP, EFAULT
 * or EREMOTEIO.  The completion's data is then its index in the array that the
 * list was made from; after any other error it is WEFT_NO_RANGE.  Keys, bounds
 * and rights are all checked before a byte moves.
 *
 * Return: as weft_sendmsg().
 */
int weft_rma_list(struct weft_ep *ep, struct weft_range_list *list,
		  const struct weft_rma *rma, uint32_t flags);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_RMA_H */
