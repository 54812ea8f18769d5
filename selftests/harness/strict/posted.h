/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_POSTED_H
#define STRICT_POSTED_H

#include "device.h"

/* Each takes a physical range within one page.  -EFAULT if nothing is there. */
bool strict_is_device_memory(phys_addr_t phys);
int strict_post_write(struct strict_dev *dev, phys_addr_t phys,
		      const void *data, u32 len);
int strict_read_device(struct strict_dev *dev, phys_addr_t phys, void *data,
		       u32 len);

void strict_land_writes(struct strict_dev *dev);

#endif /* STRICT_POSTED_H */
