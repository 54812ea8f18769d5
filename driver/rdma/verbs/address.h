/* SPDX-License-Identifier: GPL-2.0 */
/* IP addresses, as rdma_cm takes them and as endpoint addresses hold them. */
#ifndef WEFT_RDMA_ADDRESS_H
#define WEFT_RDMA_ADDRESS_H

#include <linux/in6.h>
#include <linux/socket.h>
#include <rdma/rdma_cm.h>

struct weft_address;

struct sockaddr *weft_sockaddr(struct sockaddr_storage *storage,
			       const struct in6_addr *ip, u16 port);
void weft_sockaddr_ip(const struct sockaddr_storage *storage,
		      struct in6_addr *ip);
struct rdma_cm_id *weft_bind_id(rdma_cm_event_handler handler, void *context,
				const struct in6_addr *ip, u16 port);
void weft_address_set_ips(struct weft_address *addr);
int weft_address_get_ips(const struct weft_address *addr, struct in6_addr *ips);

#endif /* WEFT_RDMA_ADDRESS_H */
