// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What Linux knows and hwloc does not keep: how each link is trained, each
 * device's own NUMA node, where a software RDMA device is, and which GPUs this
 * process may open.
 */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "topo.h"

#define MINOR_FIELD "Device Minor:"

struct contents {
	char text[1024];
};

/* Empty if the file cannot be read. */
static struct contents read_in(const char *folder, const char *name)
{
	char *path = format("%s/%s", folder, name);
	FILE *file = fopen(path, "re");
	struct contents out = {};

	if (file) {
		out.text[fread(out.text, 1, sizeof(out.text) - 1, file)] = '\0';
		fclose(file);
	}
	free(path);
	return out;
}

static long number_in(const char *folder, const char *name)
{
	return strtol(read_in(folder, name).text, NULL, 0);
}

static void read_link(struct pcie *link, const char *folder, const char *speed,
		      const char *width)
{
	struct pcie found =
		pcie_from_lanes(strtod(read_in(folder, speed).text, NULL),
				number_in(folder, width));

	if (found.gbps)
		*link = found;
}

/* A container or a device cgroup hides a GPU by its device node. */
static bool is_hidden(const char *root, const char *folder, const char *pci)
{
	char *nvidia = format("%s/proc/driver/nvidia/gpus/%s", root, pci);
	char *pattern = format("%s/drm/renderD*", folder), *node = NULL;
	struct contents about = read_in(nvidia, "information");
	const char *minor = strstr(about.text, MINOR_FIELD);
	glob_t found = {};
	bool hidden;

	if (minor)
		node = format("%s/dev/nvidia%ld", root,
			      strtol(minor + strlen(MINOR_FIELD), NULL, 10));
	else if (!glob(pattern, 0, NULL, &found))
		node = format("%s/dev/dri/%s", root,
			      basename(found.gl_pathv[0]));
	hidden = node && access(node, R_OK);
	globfree(&found);
	free(node);
	free(pattern);
	free(nvidia);
	return hidden;
}

/*
 * hwloc puts a whole PCI bus on one NUMA node, but a virtual machine may have
 * devices of several nodes on one bus.
 */
static const struct part *read_home(const struct topo *topo, const char *folder)
{
	struct contents node = read_in(folder, "numa_node");
	long number = *node.text ? strtol(node.text, NULL, 10) : -1;

	for_each_part(part, &topo->parts)
		if (part->kind == PART_MEMORY && part->number == number)
			return part;
	return NULL;
}

static void read_device(const struct topo *topo, struct part *part,
			const char *root)
{
	char *folder = format("%s/sys/bus/pci/devices/%s", root, part->pci);

	if (part->kind == PART_DEVICE && !part->class) {
		part->class = number_in(folder, "class") >> 8;
		part->vendor = number_in(folder, "vendor");
		part->device = number_in(folder, "device");
		if (pci_is_gpu(part))
			part->kind = PART_GPU;
	}
	read_link(&part->link, folder, "current_link_speed",
		  "current_link_width");
	read_link(&part->able, folder, "max_link_speed", "max_link_width");
	if (part->kind == PART_GPU || part->kind == PART_NIC)
		part->home = read_home(topo, folder);
	if (part->kind == PART_GPU)
		part->hidden = is_hidden(root, folder, part->pci);
	free(folder);
}

/* The last PCI address in the path that @folder's device link leads to. */
static bool address_of(const char *folder, char pci[20])
{
	char *link = format("%s/device", folder);
	char *path = realpath(link, NULL), *rest = path;
	bool found = false;

	while (rest)
		found |= pci_parse_address(strsep(&rest, "/"), pci);
	free(path);
	free(link);
	return found;
}

/* Soft-RoCE and siw are where their network device is. */
static void locate(const char *root, const char *folder, char pci[20])
{
	struct contents name;
	char *netdev;

	if (address_of(folder, pci))
		return;
	name = read_in(folder, "ports/1/gid_attrs/ndevs/0");
	netdev = format("%s/sys/class/net/%.*s", root,
			(int)strcspn(name.text, "\n"), name.text);
	address_of(netdev, pci);
	free(netdev);
}

static void add_rdma_device(struct topo *topo, const char *root,
			    const char *folder)
{
	const char *name = basename(folder);
	struct part *nic = NULL;
	char pci[20] = "";

	locate(root, folder, pci);
	for_each_part(part, &topo->parts)
		if ((*pci && !strcmp(part->pci, pci)) ||
		    (part->name && !strcmp(part->name, name)))
			nic = part;
	if (!nic) {
		nic = topo_add(topo, topo->parts.at[0], PART_NIC);
		memcpy(nic->pci, pci, sizeof(pci));
	}
	if (nic->kind != PART_DEVICE && nic->kind != PART_NIC)
		return;
	nic->kind = PART_NIC;
	if (!nic->name)
		part_set_name(nic, name);
}

void topo_read_sysfs(struct topo *topo, const char *root)
{
	char *sys = format("%s/sys", root);
	char *pattern = format("%s/class/infiniband/*", sys);
	glob_t found = {};

	if (access(sys, X_OK))
		die("%s: %s", sys, strerror(errno));
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_rdma_device(topo, root, found.gl_pathv[i]);
	for_each_part(part, &topo->parts)
		if (*part->pci)
			read_device(topo, part, root);
	globfree(&found);
	free(pattern);
	free(sys);
}
