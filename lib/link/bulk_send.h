/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The shm link's producer of messages and fragments in the bulk area. */
#ifndef WEFT_LINK_BULK_SEND_H
#define WEFT_LINK_BULK_SEND_H

#include "shm.h"

/*
 * The longest message that goes through the bulk area whole.  The module would
 * copy one of this size at once too, so no overlap is lost.
 */
#define WEFT_MEDIUM_MAX (256U << 10)

extern const struct weft_bulk_ops weft_shm_bulk_ops;

#endif /* WEFT_LINK_BULK_SEND_H */
