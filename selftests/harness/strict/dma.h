/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_DMA_H
#define STRICT_DMA_H

#include "device.h"

struct device *strict_dma_device(struct ib_device *ib);
int strict_dma(struct strict_dev *dev, u64 address, void *data, u32 len,
	       bool write);

#endif /* STRICT_DMA_H */
