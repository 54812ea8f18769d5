/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA transport, as the module's entry points see it. */
#ifndef WEFT_RDMA_TRANSPORT_H
#define WEFT_RDMA_TRANSPORT_H

#include "../../uapi/weft_service.h"
#include "../core/transport.h"

extern const struct weft_transport weft_rdma_transport;

/* Its part of the ioctls that need no context. */
int weft_rdma_set_key(const u8 *key);
int weft_rdma_rail_info(struct weft_rail_info *info);
int weft_rdma_unusable_info(struct weft_unusable_info *info);
int weft_rdma_lookup(struct weft_lookup *arg, kuid_t owner);
int weft_rdma_probe(struct weft_path_probe *arg);
void weft_rdma_node_info(struct weft_node_info *info);

#endif /* WEFT_RDMA_TRANSPORT_H */
