/* SPDX-License-Identifier: GPL-2.0 */
/* Quality of service: the traffic class and the service level. */
#ifndef WEFT_RDMA_QOS_H
#define WEFT_RDMA_QOS_H

#include <rdma/rdma_cm.h>

/* Either is -1 to leave it to rdma_cm and the fabric. */
struct weft_qos {
	s16 traffic_class;
	s16 service_level;
};

static inline bool weft_qos_equal(struct weft_qos a, struct weft_qos b)
{
	return a.traffic_class == b.traffic_class &&
	       a.service_level == b.service_level;
}

struct weft_qos weft_qos_wanted(void);
void weft_qos_set_class(struct rdma_cm_id *id, struct weft_qos qos);
void weft_qos_set_level(struct rdma_cm_id *id, struct weft_qos qos);
void weft_qos_resolve_roce(struct weft_qos *qos, const struct in6_addr *ip);

#endif /* WEFT_RDMA_QOS_H */
