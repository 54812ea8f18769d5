// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A topology as JSON.  What is unknown is null. */
#include <math.h>
#include <stdlib.h>

#include "../output.h"
#include "topo.h"

/* 0 stands for unknown. */
static void put_known(struct json_object *in, const char *key, double value)
{
	json_put_double(in, key, value ?: NAN);
}

static void put_node(struct json_object *in, const char *key,
		     const struct part *memory)
{
	json_put_double(in, key, memory ? (double)memory->number : NAN);
}

static struct json_object *put_link(struct json_object *in, const char *key,
				    struct pcie link)
{
	struct json_object *out = json_put_object(in, key);

	put_known(out, "generation", link.generation);
	put_known(out, "width", link.width);
	put_known(out, "gb_per_s", link.gbps);
	return out;
}

static struct json_object *put_device(struct json_object *list,
				      const struct topo *topo,
				      const struct part *part)
{
	struct json_object *out = json_put_object(list, NULL), *link;

	json_put_string(out, "id", label_of(part));
	json_put_string(out, "pci", *part->pci ? part->pci : NULL);
	json_put_string(out, "name", part->name);
	put_node(out, "numa_node", topo_home(topo, part));
	link = put_link(out, "link", part->link);
	put_link(link, "able", part->able);
	json_put_bool(link, "slow", part->slow);
	return out;
}

static void put_gpu(struct json_object *list, const struct topo *topo,
		    const struct part *gpu)
{
	struct json_object *out = put_device(list, topo, gpu);
	struct json_object *addresses = json_put_array(out, "nics");
	struct parts nics = topo_nearest_nics(topo, gpu);
	const char *shared_at = NULL;

	for_each_part(nic, &nics) {
		json_put_string(addresses, NULL,
				*nic->pci ? nic->pci : nic->name);
		shared_at =
			distance_shared_at(topo_path(topo, gpu, nic).distance);
	}
	json_put_string(out, "shared_at", shared_at);
	free(nics.at);
}

static void put_memory(struct json_object *list, const struct topo *topo,
		       const struct part *memory)
{
	struct json_object *out = json_put_object(list, NULL);
	char *cpus = cpus_text(memory->cpus);

	json_put_string(out, "id", label_of(memory));
	json_put_int(out, "node", memory->number);
	json_put_string(out, "kind", memory_kind_name(memory));
	json_put_string(out, "label", memory->name);
	if (memory->bytes)
		json_put_uint(out, "bytes", memory->bytes);
	else
		json_put_string(out, "bytes", NULL);
	json_put_string(out, "cpus", memory->cpuless ? "" : cpus);
	put_node(out, "high_bandwidth_node",
		 memory->memory == MEMORY_ORDINARY ?
			 topo_fast_memory(topo, memory) :
			 NULL);
	free(cpus);
}

static void put_path(struct json_object *list, const struct topo *topo,
		     const struct part *a, const struct part *b)
{
	struct json_object *out = json_put_object(list, NULL), *link;
	struct path path = topo_path(topo, a, b);

	json_put_string(out, "from", label_of(a));
	json_put_string(out, "to", label_of(b));
	json_put_string(out, "distance", distance_name(path.distance));
	if (path.narrowest) {
		link = put_link(out, "narrowest", path.narrowest->link);
		json_put_string(link, "pci", path.narrowest->pci);
		json_put_bool(link, "all_links_known", path.all_known);
	} else {
		json_put_string(out, "narrowest", NULL);
	}
	if (path.direct_gbps) {
		link = json_put_object(out, "direct");
		json_put_string(link, "fabric", topo->gpu_fabric);
		json_put_double(link, "gb_per_s", path.direct_gbps);
	}
}

/* Each pair once. */
static void put_paths(struct json_object *list, const struct topo *topo,
		      const struct parts *from, const struct parts *to)
{
	for_each_part(a, from)
		for_each_part(b, to)
			if (from != to || a->number < b->number)
				put_path(list, topo, a, b);
}

void topo_print_json(const struct topo *topo)
{
	struct json_object *root = json_root(), *list;

	list = json_put_array(root, "gpus");
	for_each_part(gpu, &topo->gpus)
		put_gpu(list, topo, gpu);
	list = json_put_array(root, "nics");
	for_each_part(nic, &topo->nics)
		put_device(list, topo, nic);
	list = json_put_array(root, "memories");
	for_each_part(memory, &topo->memories)
		put_memory(list, topo, memory);

	list = json_put_array(root, "paths");
	put_paths(list, topo, &topo->gpus, &topo->gpus);
	put_paths(list, topo, &topo->gpus, &topo->nics);
	put_paths(list, topo, &topo->gpus, &topo->memories);
	put_paths(list, topo, &topo->nics, &topo->nics);
	put_paths(list, topo, &topo->nics, &topo->memories);

	list = json_put_array(root, "warnings");
	for (int i = 0; i < topo->nr_warnings; i++)
		json_put_string(list, NULL, topo->warnings[i]);
	json_print(root, true);
}
