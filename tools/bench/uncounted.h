/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Put before each file of the library, to measure it without its counters. */
#include "lib/dev/device.h"

#define weft_device_count(dev, ...) ((void)(dev))
#define weft_device_count_message(dev, ...) ((void)(dev))
#define weft_rx_count(rx, ...) ((void)(rx))
