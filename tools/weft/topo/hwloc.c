// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * hwloc's XML, versions 1 to 3.  libhwloc's own reader knows no version newer
 * than itself, names no line, and aborts on some broken files.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "xml.h"

/* In version 3, osdev_type is a mask. */
#define V2_OPENFABRICS 3
#define V3_OPENFABRICS 32

struct reader {
	struct topo *topo;
	int version;
	hwloc_bitmap_t allowed;
	struct indexed *objects;
	size_t nr_objects;
	size_t room;
};

static const char *info(xmlNode *node, const char *name)
{
	for_each_element(child, node)
		if (xml_is(child, "info") && xml_says(child, "name", name))
			return xml_text(child, "value");
	return "";
}

static struct part *add_memory(struct reader *r, xmlNode *node,
			       struct part *parent)
{
	struct part *memory = topo_add(r->topo, parent, PART_MEMORY);
	const char *label = xml_text(node, "subtype");

	memory->number = xml_number(r->topo, node, "os_index", 10, INT16_MAX);
	memory->bytes = xml_number(r->topo, node, "local_memory", 10, -1);
	xml_cpus(r->topo, node, "cpuset", memory->cpus);
	label = *label ? label : info(node, "Type");
	if (*label)
		part_set_name(memory, label);
	return memory;
}

static struct part *add_cpus(struct reader *r, xmlNode *node,
			     struct part *parent)
{
	struct part *part = topo_add(r->topo, parent, PART_CPUS);
	bool is_lone_cpu = xml_says(node, "type", "PU") &&
			   !xml_says(node->parent, "type", "Core");
	bool is_core = is_lone_cpu || xml_says(node, "type", "Core");

	if (!*xml_text(node, "cpuset"))
		xml_fail(r->topo, node, "the object has no cpuset");
	xml_cpus(r->topo, node, "cpuset", part->cpus);
	if (is_core && hwloc_bitmap_intersects(part->cpus, r->allowed)) {
		hwloc_bitmap_and(part->cpus, part->cpus, r->allowed);
		parts_add(&r->topo->cores, part);
		r->topo->siblings_unknown |= is_lone_cpu;
	}
	if (r->topo->cores.count > TOPO_MAX_CPUS)
		xml_fail(r->topo, node, "more than %d cores", TOPO_MAX_CPUS);
	return part;
}

/* As in "0302 [10de:20b0] [10de:134f] a1". */
static bool parse_type(const char *text, struct part *part)
{
	char *end;

	part->class = strtoul(text, &end, 16);
	if (strncmp(end, " [", 2) != 0)
		return false;
	part->vendor = strtoul(end + 2, &end, 16);
	if (*end != ':')
		return false;
	part->device = strtoul(end + 1, &end, 16);
	return *end == ']';
}

static struct part *add_pci(struct reader *r, xmlNode *node,
			    struct part *parent, enum part_kind kind)
{
	struct part *part = topo_add(r->topo, parent, kind);
	char *end;
	double gbps = strtod(xml_text(node, "pci_link_speed"), &end);

	xml_address(r->topo, node, "pci_busid", part->pci);
	if (!parse_type(xml_text(node, "pci_type"), part))
		xml_bad(r->topo, node, "pci_type", "a class and a vendor");
	/* hwloc learns this from NVML, even if it cannot read the class. */
	if (xml_says(node, "subtype", "NVSwitch"))
		part->class = CLASS_NVSWITCH;
	if (*end || !(gbps >= 0 && gbps < 1e6))
		xml_bad(r->topo, node, "pci_link_speed", "a speed in GB/s");
	else
		part->link = pcie_from_speed(gbps);
	if (kind == PART_DEVICE && pci_is_gpu(part))
		part->kind = PART_GPU;
	if (part->kind == PART_GPU && *info(node, "PCIDevice"))
		part_set_name(part, info(node, "PCIDevice"));
	return part;
}

/* Below a host bridge, ports and switches alternate. */
static struct part *add_bridge(struct reader *r, xmlNode *node,
			       struct part *parent)
{
	if (!*xml_text(node, "pci_busid"))
		return topo_add(r->topo, parent, PART_HOST_BRIDGE);
	return add_pci(r, node, parent,
		       parent->kind == PART_PORT ? PART_SWITCH : PART_PORT);
}

/* Whether an OS device shows a GPU that its PCI @class alone does not. */
static bool shows_gpu(const xmlNode *node, unsigned int class)
{
	if (xml_says(node, "subtype", "LevelZero"))
		return !class || class >> 8 == 3;
	return !class && (xml_says(node, "subtype", "CUDA") ||
			  xml_says(node, "subtype", "NVML") ||
			  xml_says(node, "subtype", "RSMI"));
}

/* What the operating system calls @part, which may also be a set of CPUs. */
static void note_os_device(struct reader *r, xmlNode *node, struct part *part)
{
	uint64_t type = xml_number(r->topo, node, "osdev_type", 10, -1);
	const char *uuid = info(node, "NVIDIAUUID");

	if (r->version < 3 ? type == V2_OPENFABRICS : type & V3_OPENFABRICS) {
		if (part->kind == PART_CPUS)
			part = topo_add(r->topo, part, PART_DEVICE);
		if (part->kind == PART_DEVICE) {
			part->kind = PART_NIC;
			part_set_name(part, xml_text(node, "name"));
		}
	}
	if (part->kind == PART_DEVICE && shows_gpu(node, part->class))
		part->kind = PART_GPU;
	if (part->kind == PART_GPU && *info(node, "GPUModel"))
		part_set_name(part, info(node, "GPUModel"));
	if (part->kind == PART_GPU && *uuid && !part->uuid)
		part->uuid = format("%s", uuid);
}

static void remember(struct reader *r, xmlNode *node, struct part *part)
{
	if (r->nr_objects == r->room) {
		r->room = 2 * r->room + 64;
		r->objects = must_have(
			reallocarray(r->objects, r->room, sizeof(*r->objects)));
	}
	r->objects[r->nr_objects++] = (struct indexed){
		xml_number(r->topo, node, "gp_index", 10, -1), part
	};
}

/* libxml2 bounds the depth. */
static void read_object(struct reader *r, xmlNode *node, struct part *parent)
{
	const char *type = xml_text(node, "type");
	struct part *part = parent;

	if (!*type) {
		xml_fail(r->topo, node, "the object has no type");
	} else if (!strcmp(type, "NUMANode")) {
		/* In version 1 it holds its CPUs; later, it is beside them. */
		if (r->version == 1)
			parent = add_cpus(r, node, parent);
		remember(r, node, add_memory(r, node, parent));
		part = parent;
	} else if (!strcmp(type, "Bridge")) {
		part = add_bridge(r, node, parent);
	} else if (!strcmp(type, "PCIDev")) {
		part = add_pci(r, node, parent, PART_DEVICE);
		remember(r, node, part);
	} else if (!strcmp(type, "OSDev")) {
		note_os_device(r, node, part);
		remember(r, node, part);
	} else if (strcmp(type, "Misc") != 0 && strcmp(type, "MemCache") != 0) {
		part = add_cpus(r, node, parent);
	}
	for_each_element(child, node)
		if (xml_is(child, "object") && !r->topo->error)
			read_object(r, child, part);
}

static bool has_memory(const struct topo *topo)
{
	for_each_part(part, &topo->parts)
		if (part->kind == PART_MEMORY)
			return true;
	return false;
}

static void read_machine(struct reader *r, xmlNode *node)
{
	bool restricted = *xml_text(node, "allowed_cpuset");
	struct part *machine = add_cpus(r, node, NULL);

	xml_cpus(r->topo, node, restricted ? "allowed_cpuset" : "cpuset",
		 r->allowed);
	for_each_element(child, node)
		if (xml_is(child, "object") && !r->topo->error)
			read_object(r, child, machine);
	if (!r->topo->cores.count)
		topo_take_cpus_as_cores(r->topo, r->allowed);
	/* Version 1 leaves the only node out. */
	if (r->version == 1 && !has_memory(r->topo))
		add_memory(r, node, machine);
}

void read_hwloc(struct topo *topo, xmlNode *root)
{
	const char *version = xml_text(root, "version");
	struct reader r = { .topo = topo,
			    .version = *version ? *version - '0' : 1 };
	xmlNode *machine = xmlFirstElementChild(root);

	if (r.version < 1 || r.version > 3 ||
	    (*version && version[1] && version[1] != '.')) {
		xml_bad(topo, root, "version",
			"hwloc XML 1, 2 or 3; save it with lstopo --export-xml-flags v2");
		return;
	}
	if (r.version > HWLOC_API_VERSION >> 16)
		topo_warn(
			topo,
			"this is hwloc XML version %d; weft reads it, but this machine's hwloc %d refuses it as too new",
			r.version, HWLOC_API_VERSION >> 16);
	while (machine && !xml_is(machine, "object"))
		machine = xmlNextElementSibling(machine);
	if (!machine) {
		xml_fail(topo, root, "<topology> holds no <object>");
		return;
	}
	r.allowed = must_have(hwloc_bitmap_alloc());
	read_machine(&r, machine);
	if (!topo->error && r.nr_objects)
		read_hwloc_tables(topo, root, r.objects, r.nr_objects);
	hwloc_bitmap_free(r.allowed);
	free(r.objects);
}
