// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The counters in Prometheus' text format.  No label holds a process id or an
 * endpoint's, since each job would then add series without end.
 */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../rails.h"
#include "lib/api/counter_names.h"
#include "prometheus.h"

#define BYTES_PER_MBIT 125000ULL

/* What a user's processes of one name hold now. */
enum command_level {
	LEVEL_ENDPOINTS,
	LEVEL_PINNED,
	LEVEL_UNEXPECTED,
	NR_LEVELS,
};

enum rail_figure {
	RAIL_SENT,
	RAIL_RECEIVED,
	RAIL_FAILOVERS,
	RAIL_CONNECTIONS,
	RAIL_READY,
	RAIL_SPEED,
	NR_RAIL_FIGURES,
};

struct metric {
	const char *name;
	const char *help;
};

/* These can fall. */
static bool counter_is_level(enum weft_counter_id id)
{
	return id == WEFT_C_UNEXPECTED_BYTES || id == WEFT_C_CACHE_ENTRIES ||
	       id == WEFT_C_PINNED_BYTES || id == WEFT_C_LANES_OPEN ||
	       id == WEFT_C_RDMA_BUSY_CHANNELS;
}

/* By Prometheus' convention, the name tells the type. */
static void print_header(FILE *out, const struct metric *metric)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
		metric->name,
		strstr(metric->name, "_total") ? "counter" : "gauge");
}

/* @value has been through make_printable(), so it is ASCII and one line. */
static void print_label(FILE *out, const char *name, const char *value)
{
	fprintf(out, "%s=\"", name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			fputc('\\', out);
		fputc(*value, out);
	}
	fputc('"', out);
}

static void print_node(FILE *out, const struct weft_counters *node)
{
	for (int id = 0; id < WEFT_NR_COUNTERS; id++) {
		char *name, *help;

		if (!weft_counter_names[id])
			continue;
		name = format("weft_%s%s", weft_counter_names[id],
			      counter_is_level(id) ? "" : "_total");
		for (char *c = name; (c = strchr(c, '.'));)
			*c = '_';
		help = format("The node's %s.", weft_counter_names[id]);
		print_header(out, &(struct metric){ name, help });
		fprintf(out, "%s %llu\n", name, node->value[id]);
		free(name);
		free(help);
	}
}

static __u64 rail_value(const struct weft_rail_info *rail,
			enum rail_figure figure)
{
	const __u64 values[NR_RAIL_FIGURES] = {
		[RAIL_SENT] = rail->bytes_sent,
		[RAIL_RECEIVED] = rail->bytes_received,
		[RAIL_FAILOVERS] = rail->failovers,
		[RAIL_CONNECTIONS] = rail->connections,
		[RAIL_READY] = rail_is_ready(rail),
		[RAIL_SPEED] = rail->speed * BYTES_PER_MBIT,
	};

	return values[figure];
}

/* A port may be several rails, each with its own address. */
static void print_rail_labels(FILE *out, const struct weft_rail_info *rail)
{
	char address[INET6_ADDRSTRLEN];

	print_label(out, "device", rail->device);
	fprintf(out, ",port=\"%u\",", rail->port);
	print_label(out, "address", rail_address(rail, address) ?: "");
}

static void print_rails(FILE *out, const struct report *report)
{
	static const struct metric metrics[NR_RAIL_FIGURES] = {
		[RAIL_SENT] = { "weft_rail_sent_bytes_total",
				"Bytes that a rail has sent." },
		[RAIL_RECEIVED] = { "weft_rail_received_bytes_total",
				    "Bytes that a rail has received." },
		[RAIL_FAILOVERS] = { "weft_rail_failovers_total",
				     "Connections moved off a rail." },
		[RAIL_CONNECTIONS] = { "weft_rail_connections",
				       "A rail's queue pairs in use." },
		[RAIL_READY] = { "weft_rail_ready",
				 "1 if a rail is up and listens, else 0." },
		[RAIL_SPEED] = { "weft_rail_speed_bytes_per_second",
				 "A rail's speed, or 0 if that is unknown." },
	};

	for (int figure = 0; figure < NR_RAIL_FIGURES; figure++) {
		print_header(out, &metrics[figure]);
		for (int i = 0; i < report->nr_rails; i++) {
			fprintf(out, "%s{", metrics[figure].name);
			print_rail_labels(out, &report->rails[i]);
			fprintf(out, "} %llu\n",
				rail_value(&report->rails[i], figure));
		}
	}
}

static int command_compare(const struct weft_context_info *a,
			   const struct weft_context_info *b)
{
	return ORDER(a->uid, b->uid) ?: strcmp(a->command, b->command);
}

static int context_compare(const void *left, const void *right)
{
	const struct weft_context_info *a = left, *b = right;

	return command_compare(a, b) ?: ORDER(a->pid, b->pid);
}

/* @last is the context before it with the same labels, or NULL. */
static __u64 context_level(const struct weft_context_info *context,
			   const struct weft_context_info *last,
			   enum command_level level)
{
	if (level == LEVEL_ENDPOINTS)
		return context->endpoints;
	if (level == LEVEL_UNEXPECTED)
		return context->counters.value[WEFT_C_UNEXPECTED_BYTES];
	/* Each context of a process gives the pins of the whole process. */
	if (last && last->pid && last->pid == context->pid)
		return 0;
	return context->counters.value[WEFT_C_PINNED_BYTES];
}

/* Two series with the same labels would spoil the file, so add them up. */
static void print_level(FILE *out, const char *name,
			const struct contexts *sorted, enum command_level level)
{
	const struct weft_context_info *last = NULL;
	__u64 sum = 0;

	vector_for_each(context, *sorted) {
		sum += context_level(context, last, level);
		last = context;
		if (context + 1 < sorted->items + sorted->count &&
		    !command_compare(context, context + 1))
			continue;
		fprintf(out, "%s{uid=\"%u\",", name, context->uid);
		print_label(out, "command", context->command);
		fprintf(out, "} %llu\n", sum);
		last = NULL;
		sum = 0;
	}
}

static void print_commands(FILE *out, const struct contexts *contexts)
{
	static const struct metric metrics[NR_LEVELS] = {
		[LEVEL_ENDPOINTS] = { "weft_command_endpoints",
				      "Endpoints that a command has open." },
		[LEVEL_PINNED] = { "weft_command_pinned_bytes",
				   "Memory that a command has pinned." },
		[LEVEL_UNEXPECTED] = { "weft_command_unexpected_bytes",
				       "A command's unmatched messages." },
	};
	struct contexts sorted = {};

	vector_for_each(context, *contexts)
		*vector_add(sorted) = *context;
	vector_sort(sorted, context_compare);
	for (int level = 0; level < NR_LEVELS; level++) {
		print_header(out, &metrics[level]);
		print_level(out, metrics[level].name, &sorted, level);
	}
	free(sorted.items);
}

void prometheus_print(FILE *out, const struct report *report)
{
	print_node(out, &report->node);
	print_rails(out, report);
	print_commands(out, &report->contexts);
}

/* Returns false with errno set.  node_exporter runs as a user of its own. */
static bool file_fill(int fd, const struct report *report)
{
	FILE *out = must_have(fdopen(fd, "w"));
	mode_t mask = umask(0);
	bool filled;

	umask(mask);
	prometheus_print(out, report);
	filled = !fchmod(fd, 0666 & ~mask) && !fflush(out) && !ferror(out);
	return !fclose(out) && filled;
}

/* node_exporter reads only the names that end in ".prom". */
void prometheus_write(const char *path, const struct report *report)
{
	char *draft = format("%s.XXXXXX", path);
	struct stat old;
	int fd, err;

	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		die("cannot replace %s, which is not a plain file", path);
	fd = mkstemp(draft);
	if (fd < 0)
		die("cannot make a file beside %s: %s", path, strerror(errno));
	if (!file_fill(fd, report) || rename(draft, path)) {
		err = errno;
		unlink(draft);
		die("cannot write %s: %s", path, strerror(err));
	}
	free(draft);
}
