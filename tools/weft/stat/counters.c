// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The counters of endpoints and rails. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../device.h"
#include "../rails.h"
#include "../table.h"
#include "counters.h"
#include "lib/api/counter_names.h"

void report_gather(struct report *report)
{
	struct weft_node_info node;
	int fd = device_open(&node);

	*report = (struct report){};
	contexts_list(&report->contexts);
	if (ioctl(fd, WEFT_IOC_COUNTERS, &report->node))
		die("cannot read the counters: %s", strerror(errno));
	report->nr_rails = rails_read(fd, WEFT_RAIL_QUERY_QOS, &report->rails);
	close(fd);
}

void report_free(struct report *report)
{
	free(report->contexts.items);
	free(report->rails);
}

static void print_endpoints(const struct report *report)
{
	struct table *table = table_new(
		"ENDPOINT\t>PID\tCOMMAND\t>LOOK-AHEAD\t>UNEXPECTED\t>STALLS\t>CACHE HITS\t>MISSES\t>PINNED");

	vector_for_each(c, report->contexts) {
		const __u64 *n = c->counters.value;

		table_row(table,
			  "%016llx\t%u\t%s\t%llu\t%llu\t%llu\t%llu\t%llu\t%s",
			  c->endpoint, c->pid, c->command,
			  n[WEFT_C_LOOKAHEAD_HITS],
			  n[WEFT_C_UNEXPECTED_MESSAGES], n[WEFT_C_SEND_STALLS],
			  n[WEFT_C_CACHE_HITS], n[WEFT_C_CACHE_MISSES],
			  size_text(n[WEFT_C_PINNED_BYTES]));
	}
	table_print(table);
}

/* A link's four counters follow each other, from @sent. */
static void add_link(struct table *table, const struct weft_context_info *c,
		     const char *link, const __u64 *sent, __u64 copied,
		     __u64 direct, __u64 by_lane)
{
	table_row(table, "%016llx\t%s\t%llu\t%s\t%llu\t%s\t%s\t%s\t%llu",
		  c->endpoint, link, sent[0], size_text(sent[1]), sent[2],
		  size_text(sent[3]), size_text(copied), size_text(direct),
		  by_lane);
}

static void print_links(const struct report *report)
{
	struct table *table = table_new(
		"ENDPOINT\tLINK\t>SENT\t>BYTES\t>RECEIVED\t>BYTES\t>COPIED\t>DIRECT\t>BY LANE");

	vector_for_each(c, report->contexts) {
		const __u64 *n = c->counters.value;

		add_link(table, c, "local", &n[WEFT_C_LOCAL_MESSAGES_SENT],
			 n[WEFT_C_LOCAL_BYTES_COPIED], 0, 0);
		add_link(table, c, "rdma", &n[WEFT_C_RDMA_MESSAGES_SENT],
			 n[WEFT_C_RDMA_BYTES_COPIED],
			 n[WEFT_C_RDMA_BYTES_DIRECT],
			 n[WEFT_C_LANE_MESSAGES_SENT] +
				 n[WEFT_C_LANE_MESSAGES_RECEIVED]);
	}
	table_print(table);
}

void report_print_text(const struct report *report)
{
	const __u64 *n = report->node.value;

	if (report->contexts.count) {
		print_endpoints(report);
		putchar('\n');
		print_links(report);
	} else {
		puts("You have no endpoint open.");
	}
	if (!report->nr_rails)
		return;
	putchar('\n');
	rails_print(report->rails, report->nr_rails);
	printf("\nSessions %llu, lanes %llu, retries %llu, reconnects %llu, failovers %llu\n",
	       n[WEFT_C_RDMA_SESSIONS], n[WEFT_C_LANES_OPEN],
	       n[WEFT_C_RDMA_RETRIES], n[WEFT_C_RDMA_RECONNECTS],
	       n[WEFT_C_RDMA_FAILOVERS]);
}

static void put_counters(struct json_object *in,
			 const struct weft_counters *counters)
{
	struct json_object *out = json_put_object(in, "counters");

	for (int id = 0; id < WEFT_NR_COUNTERS; id++)
		if (weft_counter_names[id])
			json_put_uint(out, weft_counter_names[id],
				      counters->value[id]);
}

void report_print_json(const struct report *report, bool pretty)
{
	struct json_object *root = json_root();
	struct json_object *list = json_put_array(root, "endpoints");

	vector_for_each(c, report->contexts) {
		struct json_object *out = json_put_object(list, NULL);
		char *id = format("%016llx", c->endpoint);

		json_put_string(out, "endpoint", id);
		json_put_uint(out, "sharing", c->endpoints);
		json_put_uint(out, "pid", c->pid);
		json_put_uint(out, "uid", c->uid);
		json_put_string(out, "command", c->command);
		put_counters(out, &c->counters);
		free(id);
	}
	rails_put(root, report->rails, report->nr_rails);
	put_counters(root, &report->node);
	json_print(root, pretty);
}
