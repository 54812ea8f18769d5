/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Each operation as one call with plain arguments, which costs Python far less
 * than filling in a structure.  Those with an @op return as pyweft_posted().
 */
#ifndef WEFT_PYTHON_POST_H
#define WEFT_PYTHON_POST_H

#include <weft/coll.h>
#include <weft/rma.h>
#include <weft/service.h>

#include "queue.h"

/* The status of a collective that would overwrite what it has yet to read. */
enum {
	PYWEFT_OVERLAP = -4096
};

int pyweft_try_send(struct pyweft_queue *queue, weft_peer_t peer,
		    const void *buf, size_t len, uint64_t tag);
int pyweft_send(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		weft_peer_t peer, const void *buf, size_t len, uint64_t tag,
		uint32_t flags);
int pyweft_recv(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		weft_peer_t peer, void *buf, size_t len, uint64_t tag,
		uint64_t ignore);
int pyweft_resolve(struct pyweft_queue *queue, struct pyweft_op *op,
		   int wait_ms, const struct weft_service *service);
int pyweft_access(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  weft_peer_t peer, void *buf, size_t len, uint64_t key,
		  uint64_t offset, uint64_t data, uint32_t flags);
int pyweft_access_list(struct pyweft_queue *queue, struct pyweft_op *op,
		       int wait_ms, weft_peer_t peer,
		       struct weft_range_list *list, uint64_t data,
		       uint32_t flags);
int pyweft_atomic(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  struct weft_rma *rma);

size_t pyweft_fill_ranges(struct weft_range *ranges, void *buf, size_t len,
			  uint64_t key, const void *local, const void *remote,
			  const void *sizes, size_t count);

/* @group points to NULL once the group has been left. */
int pyweft_join(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		const struct weft_set *members,
		const struct weft_group_attr *attr, struct weft_group **group);
int pyweft_split(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		 struct weft_group **group, uint32_t colour, int32_t order,
		 struct weft_group **part);
int pyweft_leave(struct pyweft_queue *queue, struct weft_group **group);
int pyweft_collective(struct pyweft_queue *queue, struct pyweft_op *op,
		      int wait_ms, struct weft_group **group, uint32_t kind,
		      uint32_t type, uint32_t reduce, uint32_t root,
		      size_t count, const char *in, size_t in_len,
		      const struct weft_block *in_blocks, char *out,
		      size_t out_len, const struct weft_block *out_blocks);
int pyweft_uniform(struct pyweft_queue *queue, struct pyweft_op *op,
		   int wait_ms, struct weft_group **group, uint32_t kind,
		   uint32_t type, uint32_t reduce, uint32_t root,
		   const char *in, char *out, size_t len);

#endif /* WEFT_PYTHON_POST_H */
