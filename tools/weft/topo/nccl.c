// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * NCCL's topology files, as clouds write them and as NCCL and RCCL dump them.
 */
#include <stdlib.h>
#include <string.h>

#include "xml.h"

/* The file counts links, and gives no speed.  This is one link, one way. */
#define GPU_LINK_GBPS 25.0
#define MAX_LINKS (64 * TOPO_MAX_DEVICES)

/* A link's target may come later in the file, so links are read last. */
struct reader {
	struct topo *topo;
	struct parts gpus;
	xmlNode *elements[TOPO_MAX_DEVICES];
};

static xmlNode *child_called(xmlNode *node, const char *name)
{
	for_each_element(child, node)
		if (xml_is(child, name))
			return child;
	return NULL;
}

/* The speed is sysfs's text: "16 GT/s", "16.0 GT/s PCIe" or "Unknown". */
static struct pcie read_link(struct topo *topo, const xmlNode *node)
{
	const char *text = xml_text(node, "link_speed");
	char *end;
	double speed = strtod(text, &end);

	if (*text && strncmp(text, "Unknown", 7) != 0 &&
	    (!(speed > 0) || (*end && !strchr(" G", *end))))
		xml_bad(topo, node, "link_speed", "a speed such as 16 GT/s");
	return pcie_from_lanes(speed,
			       xml_number(topo, node, "link_width", 10, 255));
}

static void name_nic(struct part *part, xmlNode *nic)
{
	xmlNode *net = nic ? child_called(nic, "net") : NULL;

	part->kind = PART_NIC;
	if (net && *xml_text(net, "name"))
		part_set_name(part, xml_text(net, "name"));
}

static void add_gpu(struct reader *r, struct part *part, xmlNode *gpu)
{
	part->kind = PART_GPU;
	if (!gpu || r->gpus.count == TOPO_MAX_DEVICES)
		return;
	r->elements[r->gpus.count] = gpu;
	parts_add(&r->gpus, part);
}

/*
 * Ports are left out, and only devices that NCCL would use are listed.
 * libxml2 bounds the depth.
 */
static void read_pci(struct reader *r, xmlNode *node, struct part *parent)
{
	struct part *part = topo_add(r->topo, parent, PART_DEVICE);
	xmlNode *gpu = child_called(node, "gpu");
	xmlNode *nic = child_called(node, "nic");

	xml_address(r->topo, node, "busid", part->pci);
	part->class = xml_number(r->topo, node, "class", 16, 0xffffff) >> 8;
	part->vendor = xml_number(r->topo, node, "vendor", 16, 0xffff);
	part->device = xml_number(r->topo, node, "device", 16, 0xffff);
	part->link = read_link(r->topo, node);
	if (child_called(node, "pci"))
		part->kind = PART_SWITCH;
	else if (gpu || part->class >> 8 == 3 || pci_is_gpu(part))
		add_gpu(r, part, gpu);
	else if (nic || part->class >> 8 == 2)
		name_nic(part, nic);
	for_each_element(child, node)
		if (xml_is(child, "pci"))
			read_pci(r, child, part);
}

static void read_cpu(struct reader *r, xmlNode *node, struct part *machine)
{
	struct topo *topo = r->topo;
	struct part *cpus = machine, *memory, *bridge;

	/* Devices whose node is unknown are listed under this one. */
	if (!xml_says(node, "numaid", "-1")) {
		cpus = topo_add(topo, machine, PART_CPUS);
		xml_cpus(topo, node, "affinity", cpus->cpus);
		hwloc_bitmap_or(machine->cpus, machine->cpus, cpus->cpus);
		memory = topo_add(topo, cpus, PART_MEMORY);
		memory->number = xml_number(topo, node, "numaid", 10,
					    INT16_MAX);
		hwloc_bitmap_copy(memory->cpus, cpus->cpus);
	}
	for_each_element(child, node) {
		if (xml_is(child, "nic"))
			name_nic(topo_add(topo, cpus, PART_NIC), child);
		if (!xml_is(child, "pci"))
			continue;
		bridge = topo_add(topo, cpus, PART_HOST_BRIDGE);
		read_pci(r, child, bridge);
	}
}

static void read_gpu_link(struct reader *r, struct part *gpu, xmlNode *link)
{
	struct topo *topo = r->topo;
	double gbps = GPU_LINK_GBPS * xml_number(topo, link, "count", 10, 1024);
	char target[20] = "";

	topo->gpu_fabric = xml_is(link, "xgmi") ? "xGMI" : "NVLink";
	if (xml_number(topo, link, "tclass", 16, 0xffffff) >> 8 ==
	    CLASS_NVSWITCH) {
		gpu->to_switches += gbps;
		return;
	}
	xml_address(topo, link, "target", target);
	for_each_part(other, &r->gpus)
		if (!strcmp(other->pci, target))
			topo_add_gpu_link(topo, gpu, other, gbps);
	if (topo->nr_gpu_links > MAX_LINKS)
		xml_fail(topo, link, "more than %d links", MAX_LINKS);
}

/*
 * A NUMA node with no affinity would pass for one with no CPUs, and its devices
 * for those of another node.  The tree alone gives the right places.
 */
static void drop_partial_affinity(struct topo *topo, xmlNode *root)
{
	for_each_element(child, root) {
		if (!xml_is(child, "cpu") || xml_says(child, "numaid", "-1") ||
		    *xml_text(child, "affinity") || !topo_names_cpus(topo))
			continue;
		topo_warn(
			topo,
			"a <cpu> has no affinity, so that of the others is ignored");
		for_each_part(part, &topo->parts)
			if (part->cpus)
				hwloc_bitmap_zero(part->cpus);
	}
}

void read_nccl(struct topo *topo, xmlNode *root)
{
	struct part *machine = topo_add(topo, NULL, PART_CPUS);
	struct reader r = { .topo = topo };

	for_each_element(child, root)
		if (xml_is(child, "cpu") && !topo->error)
			read_cpu(&r, child, machine);
	for (int i = 0; i < r.gpus.count; i++)
		for_each_element(link, r.elements[i])
			if (!topo->error &&
			    (xml_is(link, "nvlink") || xml_is(link, "xgmi")))
				read_gpu_link(&r, r.gpus.at[i], link);
	free(r.gpus.at);
	drop_partial_affinity(topo, root);
	topo_take_cpus_as_cores(topo, machine->cpus);
}
