// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ports of RDMA devices that the module uses. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "rails.h"
#include "table.h"

/* The NUMA node that has all the CPUs, or -1 if several have some. */
static int only_cpu_node(void)
{
	FILE *file = fopen("/sys/devices/system/node/has_cpu", "re");
	char list[16] = "", *end;
	int node;

	/* A kernel without NUMA has node 0 alone. */
	if (!file)
		return 0;
	list[fread(list, 1, sizeof(list) - 1, file)] = '\0';
	fclose(file);
	node = strtol(list, &end, 10);
	return *end == '\n' ? node : -1;
}

int rails_read(int fd, uint32_t query, struct weft_rail_info **rails)
{
	*rails = NULL;
	for (int count = 0;; count++) {
		struct weft_rail_info rail = { .index = count, .query = query };

		if (ioctl(fd, WEFT_IOC_RAIL_INFO, &rail)) {
			if (errno != ENOENT)
				die("cannot list the devices: %s",
				    strerror(errno));
			return count;
		}
		make_printable(rail.device);
		make_printable(rail.interface);
		/* Firmware seldom names the node where there is only one. */
		if (rail.numa_node < 0)
			rail.numa_node = only_cpu_node();
		*rails = must_have(
			reallocarray(*rails, count + 1, sizeof(rail)));
		(*rails)[count] = rail;
	}
}

bool rail_is_ready(const struct weft_rail_info *rail)
{
	return (rail->flags & WEFT_RAIL_UP) &&
	       (rail->flags & WEFT_RAIL_LISTENING);
}

static const char *rail_state(const struct weft_rail_info *rail)
{
	if (rail->flags & WEFT_RAIL_EXCLUDED)
		return "excluded";
	if (!(rail->flags & WEFT_RAIL_UP))
		return "down";
	if (rail->flags & WEFT_RAIL_SURPLUS)
		return "surplus";
	if (!rail_is_ready(rail))
		return "up";
	return rail->flags & WEFT_RAIL_STANDBY ? "standby" : "listening";
}

struct short_text rail_speed(const struct weft_rail_info *rail)
{
	struct short_text speed = { "unknown" };

	if (rail->speed)
		snprintf(speed.text, sizeof(speed.text), "%g Gb/s",
			 rail->speed / 1000.0);
	return speed;
}

/* The traffic class, and the service level unless that is 0 or unknown. */
static struct short_text rail_class(const struct weft_rail_info *rail)
{
	struct short_text class = { "-" };
	size_t len = 1;

	if (rail->traffic_class >= 0)
		len = snprintf(class.text, sizeof(class.text), "%d",
			       rail->traffic_class);
	if (rail->service_level > 0)
		snprintf(class.text + len, sizeof(class.text) - len, "/SL%d",
			 rail->service_level);
	return class;
}

const char *ip_text(const uint8_t *bytes, char text[INET6_ADDRSTRLEN])
{
	struct in6_addr ip;

	memcpy(&ip, bytes, sizeof(ip));
	if (IN6_IS_ADDR_UNSPECIFIED(&ip))
		return NULL;
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		return inet_ntop(AF_INET, &ip.s6_addr32[3], text,
				 INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &ip, text, INET6_ADDRSTRLEN);
}

const char *rail_address(const struct weft_rail_info *rail,
			 char text[INET6_ADDRSTRLEN])
{
	return ip_text(rail->ip, text);
}

void rails_print(const struct weft_rail_info *rails, int count)
{
	struct table *table = table_new(
		"RAIL\tTRANSPORT\tINTERFACE\tADDRESS\t>SPEED\tCLASS\tPCI\tNUMA\tSTATE\t>CONNECTIONS\t>SENT\t>RECEIVED\t>FAILOVERS");
	char text[INET6_ADDRSTRLEN], node[16];

	for (const struct weft_rail_info *r = rails; count--; r++) {
		snprintf(node, sizeof(node), "%d", r->numa_node);
		table_row(
			table,
			"%s/%u\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%u\t%s\t%s\t%llu",
			r->device, r->port, r->transport,
			*r->interface ? r->interface : "-",
			rail_address(r, text) ?: "-", rail_speed(r).text,
			rail_class(r).text, *r->pci ? r->pci : "-",
			r->numa_node < 0 ? "unknown" : node, rail_state(r),
			r->connections, size_text(r->bytes_sent),
			size_text(r->bytes_received), r->failovers);
	}
	table_print(table);
}

/* A negative number is unknown, and becomes null. */
static void put_if_known(struct json_object *in, const char *key, int64_t value)
{
	if (value < 0)
		json_put_string(in, key, NULL);
	else
		json_put_uint(in, key, value);
}

void rails_put(struct json_object *in, const struct weft_rail_info *rails,
	       int count)
{
	struct json_object *list = json_put_array(in, "rails");
	char text[INET6_ADDRSTRLEN];

	for (const struct weft_rail_info *r = rails; count--; r++) {
		struct json_object *out = json_put_object(list, NULL);

		json_put_string(out, "device", r->device);
		json_put_uint(out, "port", r->port);
		json_put_string(out, "transport", r->transport);
		json_put_string(out, "address", rail_address(r, text));
		json_put_string(out, "pci", *r->pci ? r->pci : NULL);
		put_if_known(out, "numa_node", r->numa_node);
		json_put_string(out, "interface",
				*r->interface ? r->interface : NULL);
		put_if_known(out, "speed_mbps", (int64_t)r->speed ?: -1);
		put_if_known(out, "traffic_class", r->traffic_class);
		put_if_known(out, "service_level", r->service_level);
		json_put_string(out, "state", rail_state(r));
		json_put_uint(out, "connections", r->connections);
		json_put_uint(out, "bytes_sent", r->bytes_sent);
		json_put_uint(out, "bytes_received", r->bytes_received);
		json_put_uint(out, "failovers", r->failovers);
	}
}
