// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What follows the tree in hwloc's XML: GPU links and memory bandwidths. */
#include <stdlib.h>
#include <string.h>

#include "xml.h"

#define SPACE " \t\r\n"

struct tables {
	struct topo *topo;
	struct indexed *objects;
	size_t count;
};

static int by_index(const void *a, const void *b)
{
	uint64_t left = ((const struct indexed *)a)->index;
	uint64_t right = ((const struct indexed *)b)->index;

	return (left > right) - (left < right);
}

static struct part *find(const struct tables *t, uint64_t index)
{
	struct indexed key = { .index = index };
	const struct indexed *found = bsearch(&key, t->objects, t->count,
					      sizeof(key), by_index);

	return found ? found->part : NULL;
}

/* Exactly @count numbers, from the children called @name; "OSDev:7" is 7. */
static uint64_t *read_list(struct topo *topo, xmlNode *table, const char *name,
			   size_t count)
{
	uint64_t *values = zalloc(count, sizeof(*values));
	size_t found = 0;
	bool good = true;

	for_each_element(child, table) {
		char *text, *rest, *word, *end;

		if (!xml_is(child, name))
			continue;
		text = must_have(xmlNodeGetContent(child));
		for (word = strtok_r(text, SPACE, &rest); word && good;
		     word = strtok_r(NULL, SPACE, &rest)) {
			end = strchr(word, ':');
			good = found < count;
			if (good)
				values[found++] = strtoull(end ? end + 1 : word,
							   &end, 10);
			good = good && !*end;
		}
		xmlFree(text);
	}
	if (!good || found != count)
		xml_fail(topo, table, "<%s> should hold %zu numbers", name,
			 count);
	return values;
}

static void read_gpu_links(const struct tables *t, xmlNode *table)
{
	size_t n = xml_number(t->topo, table, "nbobjs", 10, TOPO_MAX_DEVICES);
	uint64_t *indexes = read_list(t->topo, table, "indexes", n);
	uint64_t *mbps = read_list(t->topo, table, "u64values", n * n);

	for (size_t i = 0; i < n * n && !t->topo->error; i++) {
		struct part *a = find(t, indexes[i / n]);
		struct part *b = find(t, indexes[i % n]);

		if (!a || !b || !mbps[i])
			continue;
		if (b->class == CLASS_NVSWITCH)
			a->to_switches += mbps[i] / 1e3;
		else
			topo_add_gpu_link(t->topo, a, b, mbps[i] / 1e3);
	}
	free(indexes);
	free(mbps);
}

static const char *gpu_fabric(const xmlNode *table)
{
	static const char *const names[][2] = {
		{ "NVLinkBandwidth", "NVLink" },
		{ "XGMIBandwidth", "xGMI" },
		{ "XeLinkBandwidth", "XeLink" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (xml_says(table, "name", names[i][0]))
			return names[i][1];
	return NULL;
}

/* A memory is as fast as it is from the nearest CPUs. */
static void read_bandwidths(const struct tables *t, xmlNode *table)
{
	for_each_element(row, table) {
		uint64_t value = xml_number(t->topo, row, "value", 10, -1);
		struct part *memory = find(t, xml_number(t->topo, row,
							 "target_obj_gp_index",
							 10, -1));

		if (memory && value > memory->bandwidth)
			memory->bandwidth = value;
	}
}

void read_hwloc_tables(struct topo *topo, xmlNode *root,
		       struct indexed *objects, size_t count)
{
	const struct tables t = { topo, objects, count };

	qsort(objects, count, sizeof(*objects), by_index);
	for_each_element(table, root) {
		if (xml_is(table, "memattr")) {
			if (xml_says(table, "name", "Bandwidth") ||
			    xml_says(table, "name", "ReadBandwidth"))
				read_bandwidths(&t, table);
		} else if (!topo->gpu_fabric && gpu_fabric(table)) {
			topo->gpu_fabric = gpu_fabric(table);
			read_gpu_links(&t, table);
		}
	}
}
