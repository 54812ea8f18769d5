// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A topology for Graphviz: GPUs, NICs, memories, and what joins them. */
#include <stdio.h>
#include <stdlib.h>

#include "topo.h"

static const struct {
	const char *title;
	const char *colour;
} looks[] = {
	[PART_CPUS] = { "CPUs", "gray85" },
	[PART_HOST_BRIDGE] = { "host bridge", "white" },
	[PART_SWITCH] = { "PCIe switch", "white" },
	[PART_GPU] = { NULL, "palegreen" },
	[PART_NIC] = { NULL, "lightskyblue" },
	[PART_MEMORY] = { NULL, "khaki" },
};

/* Another line of a label.  Graphviz reads escapes and entities in one. */
static void print_line(const char *text)
{
	if (!text || !*text)
		return;
	fputs("\\n", stdout);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putchar('\\');
		putchar(*text);
		if (*text == '&')
			fputs("amp;", stdout);
	}
}

/* Ports, and sets of CPUs that add nothing to their parent, are not drawn. */
static bool is_drawn(const struct part *part)
{
	if (part->kind == PART_CPUS && part->parent)
		return !hwloc_bitmap_isequal(part_cpus(part),
					     part_cpus(part->parent));
	return part->kind != PART_PORT && part->kind != PART_DEVICE;
}

static void print_part(const struct part *part)
{
	const struct part *parent = part->parent;

	printf("\tp%d [fillcolor=%s, label=\"%s", part->id,
	       looks[part->kind].colour,
	       looks[part->kind].title ?: label_of(part));
	if (part->kind == PART_CPUS) {
		char *cpus = cpus_text(part->cpus);

		print_line(cpus);
		free(cpus);
	}
	if (part->kind == PART_MEMORY)
		print_line(memory_kind_name(part));
	if (part->bytes)
		print_line(size_text(part->bytes));
	print_line(part->pci);
	print_line(part->name);
	puts("\"];");
	if (!parent)
		return;
	while (!is_drawn(parent))
		parent = parent->parent;
	printf("\tp%d -- p%d [label=\"%s\"%s];\n", parent->id, part->id,
	       part->link.gbps ? pcie_text(part->link) : "",
	       part->slow ? ", color=red, fontcolor=red" : "");
}

static void print_gpu_links(const struct topo *topo)
{
	bool switched = false;

	puts("\tedge [color=darkgreen, fontcolor=darkgreen];");
	for (int i = 0; i < topo->nr_gpu_links; i++)
		printf("\tp%d -- p%d [constraint=false, label=\"%s %.4g GB/s\"];\n",
		       topo->gpu_links[i].a->id, topo->gpu_links[i].b->id,
		       topo->gpu_fabric, topo->gpu_links[i].gbps);
	for_each_part(gpu, &topo->gpus) {
		if (!gpu->to_switches)
			continue;
		printf("\tp%d -- switches [label=\"%.4g GB/s\"];\n", gpu->id,
		       gpu->to_switches);
		switched = true;
	}
	if (switched)
		printf("\tswitches [fillcolor=white, label=\"%s switches\"];\n",
		       topo->gpu_fabric);
}

void topo_print_dot(const struct topo *topo)
{
	bool *needed = zalloc(topo->parts.count, sizeof(*needed));

	for (int i = topo->parts.count; i--;) {
		const struct part *part = topo->parts.at[i];

		needed[i] |= part->kind > PART_DEVICE;
		if (needed[i] && part->parent)
			needed[part->parent->id] = true;
	}
	puts("graph topology {\n"
	     "\trankdir=LR;\n"
	     "\tnode [shape=box, style=\"rounded,filled\", fontname=Helvetica];\n"
	     "\tedge [fontname=Helvetica, fontsize=10];");
	for_each_part(part, &topo->parts)
		if (needed[part->id] && is_drawn(part))
			print_part(part);
	print_gpu_links(topo);
	puts("}");
	free(needed);
}
