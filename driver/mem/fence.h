/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for an import's device. */
#ifndef WEFT_MEM_FENCE_H
#define WEFT_MEM_FENCE_H

#include "window.h"

/*
 * Returns -EAGAIN, having queued @waiter, while a device is still to finish
 * with the buffer.  Whatever touches it sooner sleeps instead.
 */
int weft_buf_ready(const struct weft_buf *buf, bool write,
		   struct weft_window_waiter *waiter);

void weft_import_fences_init(struct weft_import *import);
void weft_import_fences_exit(struct weft_import *import);
bool weft_import_await_move(struct weft_import *import);
int weft_import_await_fences(const struct weft_buf *buf, bool write);

/* A buffer that is open is held, and the CPU or a NIC may copy it. */
int weft_import_open(const struct weft_buf *buf, bool write);
void weft_import_close(const struct weft_buf *buf, bool write);

#endif /* WEFT_MEM_FENCE_H */
