/* SPDX-License-Identifier: GPL-2.0 */
/* The parameter "rails": which ports and addresses weft may use. */
#ifndef WEFT_RDMA_RAIL_FILTER_H
#define WEFT_RDMA_RAIL_FILTER_H

#include "scan.h"

#define WEFT_RAIL_FILTERED_OUT UINT_MAX

/* With weft_rails_lock: a pass over all ports, to find unmatched entries. */
void weft_rail_filter_begin(void);
unsigned int weft_rail_filter_order(const struct ib_device *ib, u32 port,
				    const struct weft_node_addr *addr);
void weft_rail_filter_end(void);

void weft_rail_filter_unmatched(char *text, size_t size);

#endif /* WEFT_RDMA_RAIL_FILTER_H */
