// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft stat --pending: what a process waits for, and what it has not taken. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#include "../device.h"
#include "../output.h"
#include "../table.h"
#include "stat.h"

#define ID "%016" PRIx64
#define TAG "0x%" PRIx64

static void print_queue(const char *title, const struct queue *queue)
{
	struct table *table;

	printf("\n%s: %zu\n", title, queue->count);
	if (!queue->count)
		return;
	table = table_new("KIND\tFROM\t>TAG\t>IGNORED\t>BYTES");
	for (size_t i = 0; i < queue->count; i++) {
		const struct entry *e = &queue->entries[i];
		char *from = e->peer == WEFT_ANY_PEER ?
				     format("any peer") :
				     format("peer %u, " ID, e->peer,
					    e->endpoint);

		table_row(table, "%s\t%s\t" TAG "\t" TAG "\t%" PRIu64, e->kind,
			  from, e->tag, e->ignore, e->bytes);
		free(from);
	}
	table_print(table);
}

/* Readers of JSON keep only 53 bits of a number. */
static void put_hex(struct json_object *in, const char *key, bool id,
		    uint64_t value)
{
	char *text = id ? format(ID, value) : format(TAG, value);

	json_put_string(in, key, text);
	free(text);
}

static void put_queue(struct json_object *in, const char *key,
		      const struct queue *queue)
{
	struct json_object *list = json_put_array(in, key);

	for (size_t i = 0; i < queue->count; i++) {
		struct json_object *out = json_put_object(list, NULL);
		const struct entry *e = &queue->entries[i];

		json_put_string(out, "kind", e->kind);
		if (e->peer == WEFT_ANY_PEER) {
			json_put_string(out, "peer", NULL);
			json_put_string(out, "endpoint", NULL);
		} else {
			json_put_uint(out, "peer", e->peer);
			put_hex(out, "endpoint", true, e->endpoint);
		}
		put_hex(out, "tag", false, e->tag);
		put_hex(out, "ignore", false, e->ignore);
		json_put_uint(out, "bytes", e->bytes);
	}
}

static void report(pid_t pid, uintptr_t mapping, struct json_object *list)
{
	struct queues queues;

	queues_read(pid, mapping, &queues);
	if (list) {
		struct json_object *out = json_put_object(list, NULL);

		put_hex(out, "endpoint", true, queues.endpoint);
		put_queue(out, "posted", &queues.posted);
		put_queue(out, "unmatched", &queues.unmatched);
	} else {
		printf("Endpoint " ID " of process %d\n", queues.endpoint, pid);
		print_queue("Posted receives", &queues.posted);
		print_queue("Unmatched messages", &queues.unmatched);
	}
	queues_free(&queues);
}

static FILE *open_maps(pid_t pid)
{
	char *path = format("/proc/%d/maps", pid);
	FILE *maps = fopen(path, "re");

	if (!maps && errno == ENOENT)
		die("there is no process %d", pid);
	if (!maps)
		die("cannot read %s: %s; run this as that process's user, or as root",
		    path, strerror(errno));
	free(path);
	return maps;
}

void stat_pending(pid_t pid, bool json)
{
	struct json_object *root = json ? json_root() : NULL;
	struct json_object *list = json ? json_put_array(root, "endpoints") :
					  NULL;
	FILE *maps = open_maps(pid);
	char *line = NULL;
	size_t room = 0;
	int found = 0;

	while (getline(&line, &room, maps) > 0) {
		uintptr_t start, offset;

		if (!strstr(line, DEVICE_PATH "\n") ||
		    sscanf(line, "%" SCNxPTR "-%*x %*s %" SCNxPTR, &start,
			   &offset) != 2 ||
		    offset)
			continue;
		if (found++ && !json)
			putchar('\n');
		report(pid, start, list);
	}
	free(line);
	fclose(maps);
	if (!found)
		die("process %d has no endpoint open", pid);
	if (json)
		json_print(root, true);
}
