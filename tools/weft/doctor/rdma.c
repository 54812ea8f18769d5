// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* This node's rails, the administrator's choice of them, and their class. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../rails.h"
#include "doctor.h"

#define PARAMETERS "/sys/module/weft/parameters"
/* The low bits of a traffic class are for ECN, and choose no queue. */
#define ECN_BITS 2

/* The interface of a port with no address, as a word for the shell. */
static char *interface_of(const struct weft_rail_info *rail)
{
	char *path =
		format("/sys/class/infiniband/%s/ports/%u/gid_attrs/ndevs/0",
		       rail->device, rail->port);
	FILE *file = fopen(path, "re");
	char name[32] = "INTERFACE";

	if (file && fgets(name, sizeof(name), file))
		name[strcspn(name, "\n")] = '\0';
	if (file)
		fclose(file);
	free(path);
	return shell_quote(name);
}

static bool lacks_address(const struct weft_rail_info *rail)
{
	return !*rail->interface && !(rail->flags & WEFT_RAIL_EXCLUDED);
}

/* One finding for all, since a node may have hundreds of virtual ports. */
static void check_addresses(const struct weft_rail_info *rails, int count,
			    enum verdict failure)
{
	const struct weft_rail_info *first = NULL;
	char *interface;
	int others = 0;

	for (int i = 0; i < count; i++) {
		if (!lacks_address(&rails[i]))
			continue;
		others += !!first;
		first = first ?: &rails[i];
	}
	if (!first)
		return;
	if (others)
		finding(failure, "rdma",
			"%s/%u has no IP address, like %d more", first->device,
			first->port, others);
	else
		finding(failure, "rdma", "%s/%u has no IP address",
			first->device, first->port);
	interface = interface_of(first);
	remedy("sudo ip address add ADDRESS/PREFIX dev %s", interface);
	free(interface);
}

static void check_rail(const struct weft_node_info *node,
		       const struct weft_rail_info *rail, enum verdict failure)
{
	char text[INET6_ADDRSTRLEN], *interface = shell_quote(rail->interface);
	const char *address = rail_address(rail, text);

	if (rail->flags & WEFT_RAIL_EXCLUDED) {
		finding(FINE, "rdma", "%s/%u is excluded", rail->device,
			rail->port);
	} else if (!(rail->flags & WEFT_RAIL_UP)) {
		finding(failure, "rdma", "%s/%u is down", rail->device,
			rail->port);
		remedy("check its cable, and: sudo ip link set %s up",
		       interface);
	} else if (rail->flags & WEFT_RAIL_SURPLUS) {
		finding(failure, "rdma",
			"%s/%u is not used, since the node has its limit of rails",
			rail->device, rail->port);
		remedy("name those to use: echo LIST | sudo tee %s/rails",
		       PARAMETERS);
	} else if (!rail_is_ready(rail) && (node->flags & WEFT_NODE_HAS_KEY)) {
		finding(failure, "rdma", "%s/%u cannot listen on port %u",
			rail->device, rail->port, node->port);
		remedy("sudo modprobe -r weft && sudo modprobe weft port=%u && sudo weft key load",
		       node->port + 1);
	} else if (rail->flags & WEFT_RAIL_STANDBY) {
		finding(FINE, "rdma",
			"%s/%u is up, at %s, and on standby with its %s",
			rail->device, rail->port, address,
			rail_speed(rail).text);
	} else {
		finding(FINE, "rdma", "%s/%u is up, at %s", rail->device,
			rail->port, address);
	}
	free(interface);
}

static void check_choice(const struct weft_node_info *node,
			 const struct weft_rail_info *rails, int count,
			 enum verdict failure)
{
	int excluded = 0;

	for (int i = 0; i < count; i++)
		excluded += !!(rails[i].flags & WEFT_RAIL_EXCLUDED);
	if (*node->unmatched_rail)
		finding(count ? failure : WARNING, "rails",
			"%s in the parameter \"rails\" matches no RDMA port, nor an address of one",
			node->unmatched_rail);
	else if (count && excluded == count)
		finding(FAULT, "rails",
			"the parameter \"rails\" excludes every port");
	else
		return;
	remedy("compare it with weft info, or allow all: echo | sudo tee %s/rails",
	       PARAMETERS);
}

/* A VLAN may give the default class a priority, which is then the level. */
static bool is_on_lossy_class(const struct weft_rail_info *rail)
{
	return rail_is_ready(rail) && !(rail->flags & WEFT_RAIL_STANDBY) &&
	       !strcmp(rail->transport, "RoCE") &&
	       !(rail->traffic_class >> ECN_BITS) && !rail->service_level;
}

static void check_class(const struct weft_rail_info *rails, int count)
{
	for (int i = 0; i < count; i++) {
		if (!is_on_lossy_class(&rails[i]))
			continue;
		finding(WARNING, "class",
			"RoCE on %s/%u is in the default traffic class, where most switches drop packets under load",
			rails[i].device, rails[i].port);
		remedy("on every node, set the class that the switches keep lossless, such as: echo 106 | sudo tee %s/traffic_class",
		       PARAMETERS);
		return;
	}
}

bool check_rdma(const struct weft_node_info *node,
		const struct weft_rail_info *rails, int count)
{
	enum verdict failure = FAULT;

	for (int i = 0; i < count; i++)
		if (rail_is_ready(&rails[i]))
			failure = WARNING;
	for (int i = 0; i < count; i++)
		if (!lacks_address(&rails[i]))
			check_rail(node, &rails[i], failure);
	check_addresses(rails, count, failure);
	check_choice(node, rails, count, failure);
	check_class(rails, count);
	return failure == WARNING;
}
