/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that peers may reach with a key. */
#ifndef WEFT_CORE_REGION_H
#define WEFT_CORE_REGION_H

#include "xfer.h"

int weft_region_add(struct weft_ctx *ctx, struct weft_register *arg);
int weft_region_remove(struct weft_ctx *ctx, u64 key);
int weft_region_remove_all(struct weft_ctx *ctx, bool wait);
int weft_region_info(struct weft_ctx *ctx, struct weft_region_info *info);
struct weft_region *weft_region_enter(const struct weft_mem *mem,
				      const struct weft_rma_desc *desc,
				      struct weft_buf *whole);
void weft_region_leave(struct weft_region *region, u8 op, bool success);
struct weft_region *weft_region_begin_lease(struct weft_mem *mem, u64 key,
					    u64 offset, u32 len,
					    struct weft_buf *part, u32 *rights);
void weft_region_end_lease(struct weft_region *region, u64 gets, u64 puts);

#endif /* WEFT_CORE_REGION_H */
