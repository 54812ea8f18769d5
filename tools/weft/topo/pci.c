// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PCI addresses, classes and links. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "topo.h"

#define VENDOR_AMD 0x1002
#define VENDOR_NVIDIA 0x10de
/* The management display of many older servers. */
#define DEVICE_ES1000 0x515e

/* By generation: transfers a second, and the share of them that is data. */
static const struct {
	double gigatransfers;
	double efficiency;
} generations[] = {
	[1] = { 2.5, 8 / 10.0 },   [2] = { 5, 8 / 10.0 },
	[3] = { 8, 128 / 130.0 },  [4] = { 16, 128 / 130.0 },
	[5] = { 32, 128 / 130.0 }, [6] = { 64, 242 / 256.0 },
};

/* Writes it as sysfs does.  nvidia-smi's has capitals and a longer domain. */
bool pci_parse_address(const char *text, char pci[20])
{
	static const unsigned long max[] = { 0xffffffff, 0xff, 0x1f, 7 };
	unsigned long field[4];
	char *end;

	for (int i = 0; i < 4; i++, text = end + 1) {
		if (!isxdigit((unsigned char)*text))
			return false;
		field[i] = strtoul(text, &end, 16);
		if (field[i] > max[i] || *end != "::."[i])
			return false;
	}
	snprintf(pci, 20, "%04x:%02x:%02x.%x", (uint32_t)field[0],
		 (uint8_t)field[1], (uint8_t)field[2], (uint8_t)field[3]);
	return true;
}

/* Not the display of a management controller or of a hypervisor. */
bool pci_is_gpu(const struct part *part)
{
	switch (part->class) {
	case 0x0300: /* VGA */
		return part->vendor == VENDOR_NVIDIA ||
		       (part->vendor == VENDOR_AMD &&
			part->device != DEVICE_ES1000);
	case 0x0380: /* other display */
		return part->vendor == VENDOR_AMD || part->vendor == 0x8086;
	case 0x0302: /* 3D */
	case 0x1200: /* accelerator */
		return true;
	default:
		return false;
	}
}

struct pcie pcie_from_lanes(double gigatransfers, int width)
{
	/* Devices without a link report a width of 0 or 255. */
	if (width < 1 || width > 32)
		return (struct pcie){};
	for (size_t i = 1; i < ARRAY_SIZE(generations); i++) {
		double gbps = gigatransfers * generations[i].efficiency / 8;

		if (gigatransfers == generations[i].gigatransfers)
			return (struct pcie){ i, width, width * gbps };
	}
	return (struct pcie){};
}

/* Returns how many links have this speed, and the widest of them. */
static int links_of_speed(double gbps, struct pcie *widest)
{
	int count = 0;

	for (int width = 1; width <= 16; width *= 2) {
		for (size_t i = 1; i < ARRAY_SIZE(generations); i++) {
			struct pcie link = pcie_from_lanes(
				generations[i].gigatransfers, width);

			if (fabs(link.gbps - gbps) < 0.001) {
				*widest = link;
				count++;
			}
		}
	}
	return count;
}

/* hwloc keeps only the product, and Gen3 x16 is as fast as Gen4 x8. */
struct pcie pcie_from_speed(double gbps)
{
	struct pcie link;

	if (links_of_speed(gbps, &link) == 1)
		return link;
	return (struct pcie){ .gbps = gbps };
}

struct short_text pcie_describe(struct pcie link)
{
	struct short_text out = { "unknown" };
	bool exact = link.generation;

	if (exact || links_of_speed(link.gbps, &link))
		snprintf(out.text, sizeof(out.text), "%.3g GB/s, %sGen%d x%d",
			 link.gbps, exact ? "" : "as ", link.generation,
			 link.width);
	else if (link.gbps)
		snprintf(out.text, sizeof(out.text), "%.3g GB/s", link.gbps);
	return out;
}

/* A file does not say what a device could do, but others of its model do. */
static struct pcie best_of_model(const struct parts *parts,
				 const struct part *part)
{
	struct pcie best = part->link;

	for_each_part(other, parts)
		if (other->class == part->class &&
		    other->vendor == part->vendor &&
		    other->device == part->device &&
		    other->link.gbps > best.gbps)
			best = other->link;
	return best;
}

static void check_link(struct topo *topo, struct part *part, struct pcie able)
{
	struct pcie slot = part->parent->able;
	const char *cause = "";

	if (part->slow || !part->link.gbps ||
	    part->link.gbps > able.gbps * 0.99)
		return;
	part->slow = true;
	if (part->parent->kind == PART_PORT && slot.gbps &&
	    slot.gbps < part->link.gbps * 1.01)
		cause = "; its slot can do no more";
	else if (part->kind == PART_GPU && part->link.width == able.width)
		cause = "; an idle GPU slows it, so look again under load";
	topo_warn(topo, "the link of %s is trained at %s, but %s %s%s",
		  part->pci, pcie_text(part->link),
		  part->able.gbps ? "it can do" : "another like it has",
		  pcie_text(able), cause);
}

static void check_devices(struct topo *topo, const struct parts *devices)
{
	/* A port tells of the link below it. */
	for_each_part(device, devices)
		if (!device->link.gbps && device->parent->kind == PART_PORT)
			device->link = device->parent->link;
	for_each_part(device, devices) {
		check_link(topo, device,
			   device->able.gbps ? device->able :
					       best_of_model(devices, device));
		for (struct part *up = device; up; up = up->parent)
			if (up->kind == PART_SWITCH)
				check_link(topo, up, up->able);
	}
}

void topo_check_links(struct topo *topo)
{
	check_devices(topo, &topo->gpus);
	check_devices(topo, &topo->nics);
}
