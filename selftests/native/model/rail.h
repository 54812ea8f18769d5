/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The model's rails. */
#ifndef WEFT_MODEL_RAIL_H
#define WEFT_MODEL_RAIL_H

#include "uapi/weft.h"

int rail_info(struct weft_rail_info *info);

#endif /* WEFT_MODEL_RAIL_H */
