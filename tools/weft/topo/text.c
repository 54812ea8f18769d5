// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A topology as tables. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../table.h"
#include "topo.h"

/* A row and column of the matrices: one part, or NICs that sit side by side. */
struct heading {
	const struct part *part;
	const struct part *last;
	char text[48];
};

struct matrix {
	const struct topo *topo;
	struct heading *headings;
	int count;
	int nr_devices;
};

char *cpus_text(hwloc_const_bitmap_t cpus)
{
	char *text;

	return must_have(hwloc_bitmap_list_asprintf(&text, cpus) < 0 ? NULL :
								       text);
}

char *nics_text(const struct parts *nics)
{
	char *text = zalloc(nics->count + 1, 65), *end = text;

	for_each_part(nic, nics)
		end = stpcpy(stpcpy(end, end == text ? "" : ","),
			     nic->name ?: nic->pci);
	if (!*text)
		*text = '-';
	return text;
}

static struct short_text home_text(const struct topo *topo,
				   const struct part *part)
{
	const struct part *home = topo_home(topo, part);
	struct short_text out = { "unknown" };

	if (home)
		snprintf(out.text, sizeof(out.text), "%d", home->number);
	return out;
}

static void add_devices(struct table *table, const struct topo *topo,
			const struct parts *devices)
{
	for_each_part(part, devices)
		table_row(table, "%s\t%s\t%s\t%s%s\t%s", label_of(part),
			  *part->pci ? part->pci : "-",
			  home_text(topo, part).text, pcie_text(part->link),
			  part->slow ? " (slow)" : "", part->name ?: "-");
}

static void print_memories(const struct topo *topo)
{
	struct table *table =
		table_new("MEMORY\tKIND\t>SIZE\tCPUS\tHIGH-BANDWIDTH");

	for_each_part(memory, &topo->memories) {
		const struct part *fast = memory->memory == MEMORY_ORDINARY ?
						  topo_fast_memory(topo,
								   memory) :
						  NULL;
		char *cpus = cpus_text(memory->cpus);

		table_row(table, "%s\t%s%s%s\t%s\t%s\t%s", label_of(memory),
			  memory_kind_name(memory), memory->name ? ", " : "",
			  memory->name ?: "",
			  memory->bytes ? size_text(memory->bytes) : "-",
			  memory->cpuless || !*cpus ? "-" : cpus,
			  fast ? label_of(fast) : "-");
		free(cpus);
	}
	table_print(table);
}

static void print_nearest(const struct topo *topo)
{
	struct table *table = table_new("GPU\tPCI\tSHARED AT\tNEAREST NICS");

	for_each_part(gpu, &topo->gpus) {
		struct parts nics = topo_nearest_nics(topo, gpu);
		struct path path = topo_path(topo, gpu, nics.at[0]);
		char *names = nics_text(&nics);

		table_row(table, "%s\t%s\t%s\t%s", label_of(gpu), gpu->pci,
			  distance_shared_at(path.distance), names);
		free(names);
		free(nics.at);
	}
	table_print(table);
}

static const struct part *above_port(const struct part *part)
{
	return part->parent->kind == PART_PORT ? part->parent->parent :
						 part->parent;
}

static void add_headings(struct matrix *m, const struct parts *parts)
{
	struct heading *last = NULL;

	for_each_part(part, parts) {
		if (last && part->kind == PART_NIC &&
		    above_port(part) == above_port(last->part) &&
		    part->link.gbps == last->part->link.gbps) {
			snprintf(last->text, sizeof(last->text), "%s-%d",
				 label_of(last->part), part->number);
		} else {
			last = &m->headings[m->count++];
			last->part = part;
			snprintf(last->text, sizeof(last->text), "%s",
				 label_of(part));
		}
		last->last = part;
	}
}

static struct short_text cell(const struct matrix *m, int row, int column,
			      bool speed)
{
	const struct part *a = m->headings[row].part;
	const struct part *b = m->headings[column].last;
	struct path path = topo_path(m->topo, a, b);
	struct short_text out = { "?" };
	size_t size = sizeof(out.text);

	if (a == b)
		snprintf(out.text, size, "X");
	else if (!speed)
		snprintf(out.text, size, "%s",
			 path.direct_gbps ? m->topo->gpu_fabric :
					    distance_name(path.distance));
	else if (path.direct_gbps)
		snprintf(out.text, size, "%.4g", path.direct_gbps);
	else if (path.narrowest)
		snprintf(out.text, size, "%s%.3g",
			 path.all_known ? "" : "<=", path.narrowest->link.gbps);
	return out;
}

static void print_matrix(const struct matrix *m, const char *title, bool speed)
{
	int width = 6;

	for (int i = 0; i < m->count; i++)
		if (width < strlen(m->headings[i].text))
			width = strlen(m->headings[i].text);
	printf("\n%s\n%*s", title, width, "");
	for (int i = 0; i < m->count; i++)
		printf(" %*s", width, m->headings[i].text);
	for (int row = 0; row < m->nr_devices; row++) {
		printf("\n%-*s", width, m->headings[row].text);
		for (int i = 0; i < m->count; i++)
			printf(" %*s", width, cell(m, row, i, speed).text);
	}
	putchar('\n');
}

static void print_matrices(const struct topo *topo)
{
	struct matrix m = { .topo = topo,
			    .headings =
				    zalloc(TOPO_MAX_DEVICES + TOPO_MAX_MEMORIES,
					   sizeof(*m.headings)) };

	add_headings(&m, &topo->gpus);
	add_headings(&m, &topo->nics);
	m.nr_devices = m.count;
	add_headings(&m, &topo->memories);
	print_matrix(&m, "Distance", false);
	puts("PIX: one PCIe switch. PXB: several. PHB: a host bridge. NODE: a NUMA node.\n"
	     "SYS: across NUMA nodes, or a device's node is unknown.");
	print_matrix(&m, "Narrowest link, GB/s each way", true);
	free(m.headings);
}

void topo_print_text(const struct topo *topo)
{
	struct table *table;

	print_memories(topo);
	if (topo->gpus.count + topo->nics.count) {
		putchar('\n');
		table = table_new("DEVICE\tPCI\tNUMA\tLINK\tNAME");
		add_devices(table, topo, &topo->gpus);
		add_devices(table, topo, &topo->nics);
		table_print(table);
		print_matrices(topo);
	}
	putchar('\n');
	if (topo->gpus.count && topo->nics.count)
		print_nearest(topo);
	if (!topo->gpus.count)
		puts("There is no GPU.");
	if (!topo->nics.count)
		puts("There is no RDMA NIC.");
	for (int i = 0; i < topo->nr_warnings; i++)
		printf("%sWarning: %s\n", i ? "" : "\n", topo->warnings[i]);
}
