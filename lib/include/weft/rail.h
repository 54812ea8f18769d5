/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The node's rails, for a program that places its traffic itself. */
#ifndef WEFT_RAIL_H
#define WEFT_RAIL_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* For each node. */
#define WEFT_RAILS_MAX 16

/**
 * struct weft_rail - a port of an RDMA device
 * @device: the device's name, such as "mlx5_0"
 * @pci: its address, such as "0000:41:00.0", or empty
 * @transport: "InfiniBand", "RoCE" or "iWARP"
 * @port: from 1
 * @speed: in Mb/s, or 0 if the port does not say
 * @standby: it is idle while a rail of twice its speed works
 * @copies: the CPU moves its bytes: it is a software device, or behind bounce
 *	buffers
 */
struct weft_rail {
	char device[64];
	char pci[20];
	char transport[16];
	uint32_t port;
	uint32_t speed;
	bool standby;
	bool copies;
};

/**
 * weft_rail_list() - list the rails that can carry traffic now
 * @list: gets them; give one to weft_open() as attr.rail
 * @max: room in @list
 *
 * Return: how many there are, which may be more than @max; ENOKEY if the node
 * has no cluster key; or as weft_open().
 */
int weft_rail_list(struct weft_rail *list, int max);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_RAIL_H */
