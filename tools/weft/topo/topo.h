/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A machine as a tree, from its CPUs down to its GPUs and NICs. */
#ifndef TOOL_TOPO_H
#define TOOL_TOPO_H

#include <hwloc.h>

#include "../util.h"

#define TOPO_MAX_FILE (64U << 20)
#define TOPO_MAX_CPUS 16384
#define TOPO_MAX_MEMORIES 1024
#define TOPO_MAX_DEVICES 512

#define CLASS_NVSWITCH 0x0680

enum part_kind {
	/* The machine, a package, or any other set of CPUs. */
	PART_CPUS,
	PART_HOST_BRIDGE,
	/* A root port, or a switch's downstream port. */
	PART_PORT,
	PART_SWITCH,
	PART_DEVICE,
	PART_GPU,
	PART_NIC,
	PART_MEMORY,
};

enum memory_kind {
	MEMORY_ORDINARY,
	MEMORY_FAST,
	MEMORY_GPU,
	MEMORY_OTHER,
};

/* A PCIe link.  What is not known is 0. */
struct pcie {
	int generation;
	int width;
	double gbps;
};

/**
 * struct part - a node of the tree
 * @kind: what it is, which says which other fields hold
 * @parent: NULL for the machine
 * @depth: 0 for the machine
 * @id: its index in the topology's parts
 * @number: a memory's NUMA node; a GPU's or NIC's place in order of address
 * @name: a NIC's RDMA device, a GPU's model or a memory's label, or NULL
 * @uuid: a GPU's, or NULL
 * @cpus: its own, or the nearest; only down to the host bridges, and memories
 * @home: a GPU's or NIC's NUMA node, if sysfs gives it; that overrides the tree
 * @pci: its address, or ""
 * @class: PCI class and subclass
 * @vendor: PCI vendor
 * @device: PCI device
 * @link: to its parent, as trained
 * @able: what it could do
 * @slow: the link is below that
 * @hidden: a GPU that this process may not open
 * @to_switches: a GPU's links to NVSwitches, in GB/s
 * @memory: a memory's kind
 * @bytes: a memory's size
 * @bandwidth: a memory's, in MiB/s, or 0
 * @cpuless: a memory that is known to have no CPUs
 */
struct part {
	enum part_kind kind;
	struct part *parent;
	int depth;
	int id;
	int number;
	char *name;
	char *uuid;
	hwloc_bitmap_t cpus;
	const struct part *home;

	char pci[20];
	unsigned int class;
	unsigned int vendor;
	unsigned int device;
	struct pcie link;
	struct pcie able;
	bool slow;
	bool hidden;
	double to_switches;

	enum memory_kind memory;
	uint64_t bytes;
	uint64_t bandwidth;
	bool cpuless;
};

struct parts {
	struct part **at;
	int count;
};

#define for_each_part(p, list)                                               \
	for (struct part **at_##p = (list)->at, *p;                          \
	     at_##p && at_##p < (list)->at + (list)->count && (p = *at_##p); \
	     at_##p++)

/* A direct link between two GPUs. */
struct gpu_link {
	struct part *a;
	struct part *b;
	double gbps;
};

/**
 * struct topo - a machine
 * @parts: all of them, each after its parent
 * @gpus: in order of address
 * @nics: those with RDMA, in order of address
 * @memories: in order of number
 * @cores: those that may be used, in hwloc's logical order
 * @siblings_unknown: the source does not say which CPUs share a core
 * @cores_are_cpus: nor does it give them logical numbers
 * @gpu_fabric: "NVLink", "xGMI" or "XeLink", or NULL
 * @gpu_links: of that fabric
 * @nr_gpu_links: how many
 * @warnings: about the machine or its description
 * @nr_warnings: how many
 * @error: the first thing that was wrong with the description
 */
struct topo {
	struct parts parts;
	struct parts gpus;
	struct parts nics;
	struct parts memories;
	struct parts cores;
	bool siblings_unknown;
	bool cores_are_cpus;
	const char *gpu_fabric;
	struct gpu_link *gpu_links;
	int nr_gpu_links;
	char **warnings;
	int nr_warnings;
	char *error;
};

/* From near to far.  The short names are those of nvidia-smi. */
enum distance {
	DISTANCE_PIX,
	DISTANCE_PXB,
	DISTANCE_PHB,
	DISTANCE_NODE,
	DISTANCE_SYS,
};

/**
 * struct path - the way between two GPUs, NICs or memories
 * @distance: the widest boundary that it crosses
 * @narrowest: the part whose link is the slowest known, or NULL
 * @all_known: the speed of every link is
 * @direct_gbps: of the GPUs' own fabric, or 0
 */
struct path {
	enum distance distance;
	const struct part *narrowest;
	bool all_known;
	double direct_gbps;
};

/* tree.c */
void parts_add(struct parts *parts, struct part *part);
struct part *topo_add(struct topo *topo, struct part *parent,
		      enum part_kind kind);
void topo_take_cpus_as_cores(struct topo *topo, hwloc_const_bitmap_t cpus);
bool topo_names_cpus(const struct topo *topo);
void topo_add_gpu_link(struct topo *topo, struct part *a, struct part *b,
		       double gbps);
void topo_warn(struct topo *topo, const char *fmt, ...) __printf(2, 3);
void topo_fail(struct topo *topo, const char *fmt, ...) __printf(2, 3);
void topo_finish(struct topo *topo);
void topo_free(struct topo *topo);
void part_set_name(struct part *part, const char *name);
struct short_text part_label(const struct part *part);
#define label_of(part) (part_label(part).text)

/* xml.c: reads either format.  Then call topo_finish(). */
void topo_parse(struct topo *topo, const char *text, size_t len);

/* load.c: ends the program on an error.  Either argument may be NULL. */
void topo_load(struct topo *topo, const char *file, const char *root);

/* sysfs.c */
void topo_read_sysfs(struct topo *topo, const char *root);

/* pci.c */
bool pci_parse_address(const char *text, char pci[20]);
bool pci_is_gpu(const struct part *part);
struct pcie pcie_from_lanes(double gigatransfers, int width);
struct pcie pcie_from_speed(double gbps);
struct short_text pcie_describe(struct pcie link);
#define pcie_text(link) (pcie_describe(link).text)
void topo_check_links(struct topo *topo);

/* memory.c */
void topo_classify_memories(struct topo *topo);
const char *memory_kind_name(const struct part *memory);
hwloc_const_bitmap_t part_cpus(const struct part *part);
bool memory_is_near(const struct part *memory, const struct part *part);
const struct part *topo_home(const struct topo *topo, const struct part *part);
const struct part *topo_fast_memory(const struct topo *topo,
				    const struct part *home);

/* path.c */
struct path topo_path(const struct topo *topo, const struct part *a,
		      const struct part *b);
struct parts topo_nearest_nics(const struct topo *topo, const struct part *to);
double topo_nic_gbps(const struct part *nic, const struct part *to);
const char *distance_name(enum distance distance);
const char *distance_shared_at(enum distance distance);

/* text.c, json.c and dot.c */
char *cpus_text(hwloc_const_bitmap_t cpus);
char *nics_text(const struct parts *nics);
void topo_print_text(const struct topo *topo);
void topo_print_json(const struct topo *topo);
void topo_print_dot(const struct topo *topo);

#endif /* TOOL_TOPO_H */
