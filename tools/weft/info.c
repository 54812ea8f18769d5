// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft info: the node's devices, links, counters and limits. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weft/coll.h>
#include <weft/rma.h>

#include "command.h"
#include "device.h"
#include "memories.h"
#include "output.h"
#include "rails.h"
#include "table.h"
#include "uapi/weft_ring.h"
#include "unusable.h"

#define UNLIMITED UINT64_MAX
#define NR_LIMITS 12

struct limit {
	const char *name;
	uint64_t value;
	const char *meaning;
};

struct info {
	struct weft_node_info node;
	struct weft_rail_info *rails;
	int nr_rails;
	struct weft_unusable_info *unusable;
	int nr_unusable;
	struct limit limits[NR_LIMITS];
};

static uint64_t memlock_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return limit.rlim_cur == RLIM_INFINITY ? UNLIMITED : limit.rlim_cur;
}

static void find_limits(struct info *info)
{
	const struct limit limits[NR_LIMITS] = {
		{ "endpoints", info->node.max_endpoints, "for each user" },
		{ "peers", WEFT_PEERS_MAX, "of a receive context" },
		{ "operations", WEFT_OPS_MAX, "pending in a completion queue" },
		{ "regions", WEFT_REGIONS_MAX, "of a receive context" },
		{ "groups", WEFT_GROUPS_MAX, "of a receive context" },
		{ "lanes", info->node.max_lanes, "direct ones, on the node" },
		{ "segments", WEFT_IOV_MAX, "in a vector" },
		{ "inject_bytes", WEFT_INJECT_MAX,
		  "longer messages move straight between buffers" },
		{ "lookahead_receives", WEFT_LOOKAHEAD_RECEIVES,
		  "the oldest posted, which the kernel can match" },
		{ "cache_bytes", info->node.cache_max_bytes,
		  "kept pinned for each process" },
		{ "cache_entries", info->node.cache_max_entries,
		  "kept pinned for each process" },
		{ "memlock_bytes", memlock_limit(),
		  "pinned at once (ulimit -l)" },
	};

	memcpy(info->limits, limits, sizeof(limits));
}

/* Returns NULL if the RDMA link is ready, or else what it lacks. */
static const char *rdma_obstacle(const struct info *info)
{
	if (!(info->node.flags & WEFT_NODE_HAS_KEY))
		return "no cluster key; run \"weft key\" as root";
	if (!info->nr_rails)
		return info->nr_unusable ? "no RDMA device that weft can use" :
					   "no RDMA device";
	for (int i = 0; i < info->nr_rails; i++)
		if (rail_is_ready(&info->rails[i]))
			return NULL;
	return "no device is up and listening; run \"weft doctor\"";
}

static uint64_t node_counter(const char *name)
{
	uint64_t value;

	check(weft_counter(NULL, name, &value), "cannot read a counter");
	return value;
}

static void print_links(const struct info *info)
{
	const char *obstacle = rdma_obstacle(info);
	struct table *table = table_new("LINK\tSTATE");

	table_row(table, "local\tready");
	if (obstacle)
		table_row(table, "rdma\t%s", obstacle);
	else
		table_row(table, "rdma\tready, on port %u", info->node.port);
	table_print(table);
}

static void print_counters(void)
{
	struct table *table = table_new("COUNTER\t>VALUE");
	const char *name;

	for (unsigned int i = 0; (name = weft_counter_name(i)); i++)
		table_row(table, "%s\t%" PRIu64, name, node_counter(name));
	table_print(table);
}

static void print_limits(const struct info *info)
{
	struct table *table = table_new("LIMIT\t>VALUE");

	for (int i = 0; i < NR_LIMITS; i++) {
		const struct limit *l = &info->limits[i];

		if (l->value == UNLIMITED)
			table_row(table, "%s\tnone\t%s", l->name, l->meaning);
		else if (strstr(l->name, "_bytes"))
			table_row(table, "%s\t%s\t%s", l->name,
				  size_text(l->value), l->meaning);
		else
			table_row(table, "%s\t%" PRIu64 "\t%s", l->name,
				  l->value, l->meaning);
	}
	table_print(table);
}

static void print_text(const struct info *info)
{
	printf("weft %s, ABI %u, node %016llx, %u endpoint%s open\n\n",
	       WEFT_VERSION, info->node.abi, info->node.node,
	       info->node.endpoints, info->node.endpoints == 1 ? "" : "s");
	print_links(info);
	if (!(info->node.flags & WEFT_NODE_HAS_URING))
		printf("\nio_uring: %s\n", weft_strerror(EPROTONOSUPPORT));
	putchar('\n');
	if (info->nr_rails) {
		rails_print(info->rails, info->nr_rails);
		putchar('\n');
	}
	if (info->nr_unusable) {
		unusable_print(info->unusable, info->nr_unusable);
		putchar('\n');
	}
	memories_print();
	putchar('\n');
	print_counters();
	putchar('\n');
	print_limits(info);
}

static void put_link(struct json_object *links, const char *name,
		     const char *obstacle)
{
	struct json_object *link = json_put_object(links, name);

	json_put_bool(link, "ready", !obstacle);
	json_put_string(link, "obstacle", obstacle);
}

static void print_json(const struct info *info)
{
	struct json_object *root = json_root(), *group;
	char *node = format("%016llx", info->node.node);
	const char *name;

	json_put_string(root, "version", WEFT_VERSION);
	json_put_uint(root, "abi", info->node.abi);
	json_put_string(root, "node", node);
	json_put_uint(root, "endpoints", info->node.endpoints);
	json_put_bool(root, "key", info->node.flags & WEFT_NODE_HAS_KEY);
	json_put_bool(root, "io_uring", info->node.flags & WEFT_NODE_HAS_URING);
	json_put_uint(root, "port", info->node.port);

	group = json_put_object(root, "links");
	put_link(group, "local", NULL);
	put_link(group, "rdma", rdma_obstacle(info));
	rails_put(root, info->rails, info->nr_rails);
	unusable_put(root, info->unusable, info->nr_unusable);
	memories_put(root);

	group = json_put_object(root, "counters");
	for (unsigned int i = 0; (name = weft_counter_name(i)); i++)
		json_put_uint(group, name, node_counter(name));

	group = json_put_object(root, "limits");
	for (int i = 0; i < NR_LIMITS; i++) {
		const struct limit *l = &info->limits[i];

		if (l->value == UNLIMITED)
			json_put_string(group, l->name, NULL);
		else
			json_put_uint(group, l->name, l->value);
	}
	json_print(root, true);
	free(node);
}

static int run_info(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	bool json = false;
	struct info info;
	int fd;

	while (next_option(argc, argv, options) == 'j')
		json = true;
	no_more_arguments(argc, argv);

	fd = device_open(&info.node);
	info.nr_rails = rails_read(fd, WEFT_RAIL_QUERY_QOS, &info.rails);
	info.nr_unusable = unusable_read(fd, &info.unusable);
	close(fd);
	find_limits(&info);

	if (json)
		print_json(&info);
	else
		print_text(&info);
	free(info.rails);
	free(info.unusable);
	return EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "show this node's devices, links, counters and limits",
	.help = "usage: weft info [--json]\n"
		"Show this node's links, RDMA devices, memories and limits, and its counters\n"
		"since the module was loaded.\n"
		"\n"
		"  --json  print JSON\n",
	.run = run_info,
};
