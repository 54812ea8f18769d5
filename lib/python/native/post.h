/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Each operation as one call with plain arguments, which costs Python far less
 * than filling in a structure.  Those with an @op return as pyweft_posted().
 */
#ifndef WEFT_PYTHON_POST_H
#define WEFT_PYTHON_POST_H

#include <weft/coll.h>
#include <weft/rma.h>

#include "queue.h"

int pyweft_try_send(struct pyweft_queue *queue, weft_peer_t peer,
		    const void *buf, size_t len, uint64_t tag);
int pyweft_send(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		weft_peer_t peer, const void *buf, size_t len, uint64_t tag,
		uint32_t flags);
int pyweft_recv(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		weft_peer_t peer, void *buf, size_t len, uint64_t tag,
		uint64_t ignore);
int pyweft_access(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  weft_peer_t peer, void *buf, size_t len, uint64_t key,
		  uint64_t offset, uint64_t data, uint32_t flags);
int pyweft_atomic(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  struct weft_rma *rma);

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
		      size_t count, const void *in, void *out,
		      const struct weft_block *in_blocks,
		      const struct weft_block *out_blocks);

#endif /* WEFT_PYTHON_POST_H */
