/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copying part of a message out of a send or into a receive, of any kind. */
#ifndef WEFT_CORE_OP_COPY_H
#define WEFT_CORE_OP_COPY_H

#include "op.h"

void weft_iov_scatter(const struct iovec *iov, size_t offset, const void *from,
		      size_t len);
void weft_iov_read(const struct iovec *iov, size_t offset, void *to,
		   size_t len);
ssize_t weft_op_read(struct weft_op *op, size_t offset, void *to, size_t max);
int weft_op_write(struct weft_cq *cq, struct weft_op *op, size_t offset,
		  const void *from, size_t len);

#endif /* WEFT_CORE_OP_COPY_H */
