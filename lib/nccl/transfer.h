/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sends and receives: NCCL's calls, with its arguments and results. */
#ifndef WEFT_NCCL_TRANSFER_H
#define WEFT_NCCL_TRANSFER_H

#include <stddef.h>

/* A test reports lengths as ints.  NCCL divides longer transfers itself. */
#define TRANSFER_MAX (1UL << 30)

int transfer_send(void *conn, void *data, size_t size, int tag, void *mr,
		  void *profile, void **request);
int transfer_send_v8(void *conn, void *data, int size, int tag, void *mr,
		     void **request);
int transfer_recv(void *conn, int count, void **data, size_t *sizes, int *tags,
		  void **mrs, void **profiles, void **request);
int transfer_recv_v8(void *conn, int count, void **data, int *sizes, int *tags,
		     void **mrs, void **request);
int transfer_flush(void *conn, int count, void **data, int *sizes, void **mrs,
		   void **request);
int transfer_test(void *request, int *done, int *sizes);

#endif /* WEFT_NCCL_TRANSFER_H */
