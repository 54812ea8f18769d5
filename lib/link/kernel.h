/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel link, to peers on other nodes. */
#ifndef WEFT_LINK_KERNEL_H
#define WEFT_LINK_KERNEL_H

#include "../dev/device.h"

struct weft_dev_link *weft_kernel_link_create(void);

#endif /* WEFT_LINK_KERNEL_H */
