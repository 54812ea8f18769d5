/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The shm link's consumer of messages and fragments in the bulk area. */
#ifndef WEFT_LINK_BULK_RECV_H
#define WEFT_LINK_BULK_RECV_H

#include "shm.h"

int weft_bulk_read(struct weft_shm *shm, uint32_t pos,
		   struct weft_arrival *arrival);
int weft_bulk_arrive(struct weft_shm *shm, uint32_t pos, bool may_hold);
void weft_bulk_start(struct weft_chan *chan, uint32_t handle,
		     struct weft_op *op);
void weft_bulk_end(struct weft_shm *shm, int error);

#endif /* WEFT_LINK_BULK_RECV_H */
