// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Building the tree. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "topo.h"

#define MAX_WARNINGS 1000

/* Makes room for one more in an array that doubles. */
static void *grow(void *array, int count, size_t size)
{
	if (count & (count - 1))
		return array;
	return must_have(reallocarray(array, count ? 2 * count : 1, size));
}

void parts_add(struct parts *parts, struct part *part)
{
	parts->at = grow(parts->at, parts->count, sizeof(struct part *));
	parts->at[parts->count++] = part;
}

struct part *topo_add(struct topo *topo, struct part *parent,
		      enum part_kind kind)
{
	struct part *part = zalloc(1, sizeof(*part));

	part->kind = kind;
	part->parent = parent;
	part->depth = parent ? parent->depth + 1 : 0;
	part->id = topo->parts.count;
	if (kind == PART_CPUS || kind == PART_MEMORY)
		part->cpus = must_have(hwloc_bitmap_alloc());
	parts_add(&topo->parts, part);
	return part;
}

/* For a description that names no cores. */
void topo_take_cpus_as_cores(struct topo *topo, hwloc_const_bitmap_t cpus)
{
	topo->siblings_unknown = true;
	topo->cores_are_cpus = true;
	for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;) {
		struct part *core = topo_add(topo, topo->parts.at[0],
					     PART_CPUS);

		hwloc_bitmap_set(core->cpus, cpu);
		parts_add(&topo->cores, core);
	}
}

bool topo_names_cpus(const struct topo *topo)
{
	return !hwloc_bitmap_iszero(topo->parts.at[0]->cpus);
}

void topo_add_gpu_link(struct topo *topo, struct part *a, struct part *b,
		       double gbps)
{
	if (a->kind != PART_GPU || b->kind != PART_GPU || a->id >= b->id)
		return;
	topo->gpu_links = grow(topo->gpu_links, topo->nr_gpu_links,
			       sizeof(*topo->gpu_links));
	topo->gpu_links[topo->nr_gpu_links++] = (struct gpu_link){ a, b, gbps };
}

void topo_warn(struct topo *topo, const char *fmt, ...)
{
	va_list args;

	if (topo->nr_warnings == MAX_WARNINGS)
		return;
	topo->warnings = grow(topo->warnings, topo->nr_warnings,
			      sizeof(*topo->warnings));
	va_start(args, fmt);
	topo->warnings[topo->nr_warnings++] = vformat(fmt, args);
	va_end(args);
}

void topo_fail(struct topo *topo, const char *fmt, ...)
{
	va_list args;

	if (topo->error)
		return;
	va_start(args, fmt);
	topo->error = vformat(fmt, args);
	va_end(args);
	make_printable(topo->error);
}

void part_set_name(struct part *part, const char *name)
{
	free(part->name);
	part->name = format("%.63s", name);
	make_printable(part->name);
}

struct short_text part_label(const struct part *part)
{
	static const char *const prefixes[] = {
		[PART_GPU] = "GPU",
		[PART_NIC] = "NIC",
		[PART_MEMORY] = "MEM",
	};
	struct short_text out;

	if (prefixes[part->kind])
		snprintf(out.text, sizeof(out.text), "%s%d",
			 prefixes[part->kind], part->number);
	else
		snprintf(out.text, sizeof(out.text), "%s", part->pci);
	return out;
}

/* A longer address has a larger domain. */
static int by_address(const void *left, const void *right)
{
	const struct part *a = *(struct part **)left;
	const struct part *b = *(struct part **)right;

	return (int)strlen(a->pci) - (int)strlen(b->pci) ?:
		       strcmp(a->pci, b->pci)		 ?:
		       a->number - b->number		 ?:
							   a->id - b->id;
}

static void sort(struct topo *topo, struct parts *parts)
{
	if (parts->count)
		qsort(parts->at, parts->count, sizeof(struct part *),
		      by_address);
	for (int i = 0; i < parts->count; i++) {
		struct part *part = parts->at[i];
		const struct part *last = i ? parts->at[i - 1] : NULL;

		if (part->kind != PART_MEMORY)
			part->number = i;
		else if (last && last->number == part->number)
			topo_fail(topo, "NUMA node %d appears twice",
				  part->number);
		if (last && *part->pci && !strcmp(last->pci, part->pci))
			topo_fail(topo, "device %s appears twice", part->pci);
	}
}

/* Works out all that follows from what the readers found. */
void topo_finish(struct topo *topo)
{
	for_each_part(part, &topo->parts) {
		if (part->kind == PART_GPU)
			parts_add(&topo->gpus, part);
		else if (part->kind == PART_NIC)
			parts_add(&topo->nics, part);
		else if (part->kind == PART_MEMORY)
			parts_add(&topo->memories, part);
		else if (part->kind == PART_DEVICE && part->class == 0x0207)
			topo_warn(
				topo,
				"%s is an InfiniBand card with no RDMA device; is its driver loaded?",
				part->pci);
		else if (part->kind == PART_DEVICE && !part->class &&
			 !part->vendor)
			topo_warn(
				topo,
				"%s has no class, and is left out; on that machine, add --root /",
				part->pci);
	}
	if (topo->gpus.count + topo->nics.count > TOPO_MAX_DEVICES)
		topo_fail(topo, "more than %d GPUs and NICs", TOPO_MAX_DEVICES);
	if (topo->memories.count > TOPO_MAX_MEMORIES)
		topo_fail(topo, "more than %d NUMA nodes", TOPO_MAX_MEMORIES);
	if (!topo->memories.count)
		topo_fail(topo, "it describes no NUMA node");
	sort(topo, &topo->gpus);
	sort(topo, &topo->nics);
	sort(topo, &topo->memories);
	if (topo->error)
		return;
	topo_classify_memories(topo);
	topo_check_links(topo);
}

void topo_free(struct topo *topo)
{
	for_each_part(part, &topo->parts) {
		hwloc_bitmap_free(part->cpus);
		free(part->name);
		free(part->uuid);
		free(part);
	}
	for (int i = 0; i < topo->nr_warnings; i++)
		free(topo->warnings[i]);
	free(topo->parts.at);
	free(topo->gpus.at);
	free(topo->nics.at);
	free(topo->memories.at);
	free(topo->cores.at);
	free(topo->gpu_links);
	free(topo->warnings);
	free(topo->error);
}
