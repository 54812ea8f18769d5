// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The node's memories, as weft_mem_alloc() knows them. */
#include <inttypes.h>
#include <stdlib.h>
#include <weft/mem.h>

#include "memories.h"
#include "table.h"

static struct weft_memory *list_memories(int *count)
{
	struct weft_memory *list;

	*count = check(weft_mem_list(NULL, 0), "cannot list the memories");
	list = zalloc(*count + 1, sizeof(*list));
	weft_mem_list(list, *count);
	return list;
}

void memories_print(void)
{
	struct table *table = table_new(
		"MEMORY\tKIND\tPATH\t>SIZE\t>BANDWIDTH\tNEAREST CPUS");
	int count;
	struct weft_memory *list = list_memories(&count);

	for (const struct weft_memory *m = list; count--; m++) {
		char *speed = m->bandwidth ? format("%" PRIu64 " MiB/s",
						    m->bandwidth) :
					     format("unknown");

		table_row(table, "%s\t%s\t%s\t%s\t%s\t%s", m->name, m->kind,
			  m->path, size_text(m->size), speed, m->cpus);
		free(speed);
	}
	table_print(table);
	free(list);
}

void memories_put(struct json_object *in)
{
	struct json_object *array = json_put_array(in, "memories");
	int count;
	struct weft_memory *list = list_memories(&count);

	for (const struct weft_memory *m = list; count--; m++) {
		struct json_object *out = json_put_object(array, NULL);

		json_put_string(out, "name", m->name);
		json_put_string(out, "kind", m->kind);
		json_put_string(out, "path", m->path);
		json_put_uint(out, "bytes", m->size);
		if (m->bandwidth)
			json_put_uint(out, "mib_per_s", m->bandwidth);
		else
			json_put_string(out, "mib_per_s", NULL);
		json_put_string(out, "cpus", m->cpus);
	}
	free(list);
}
