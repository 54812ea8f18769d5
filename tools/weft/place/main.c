// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft place: cores, a GPU, NICs and memory for each process. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "../output.h"
#include "../table.h"
#include "place.h"

#define HOST_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_+"

struct request {
	const char *file;
	const char *root;
	const char *gpus;
	const char *hosts;
	int count;
	int output;
};

static void print_table(const struct topo *topo, const struct rank *ranks,
			int count)
{
	struct table *table =
		table_new(">RANK\tCORES\tCPUS\tMEMORY\tGPU\tNICS");

	for (int i = 0; i < count; i++) {
		const struct rank *r = &ranks[i];
		const struct part *fast = topo_fast_memory(topo, r->home);
		char *cores = cpus_text(r->cores), *cpus = cpus_text(r->cpus);
		char *memory = fast ? format("%d (high-bandwidth %d)",
					     r->home->number, fast->number) :
				      format("%d", r->home->number);
		char *nics = nics_text(&r->nics);

		table_row(table, "%d\t%s\t%s\t%s\t%s\t%s", i,
			  topo->cores_are_cpus ? "-" : cores,
			  *cpus ? cpus : "-", memory,
			  r->gpu ? r->gpu->pci : "-", nics);
		free(nics);
		free(memory);
		free(cpus);
		free(cores);
	}
	table_print(table);
}

static void put_rank(struct json_object *out, const struct topo *topo,
		     const struct rank *r)
{
	const struct part *fast = topo_fast_memory(topo, r->home);
	char *cores = cpus_text(r->cores), *cpus = cpus_text(r->cpus);
	struct json_object *nics;

	json_put_string(out, "cores", topo->cores_are_cpus ? NULL : cores);
	json_put_string(out, "cpus", *cpus ? cpus : NULL);
	json_put_int(out, "numa_node", r->home->number);
	if (fast)
		json_put_int(out, "high_bandwidth_node", fast->number);
	else
		json_put_string(out, "high_bandwidth_node", NULL);
	json_put_string(out, "gpu", r->gpu ? r->gpu->pci : NULL);
	nics = json_put_array(out, "nics");
	for_each_part(nic, &r->nics)
		json_put_string(nics, NULL, *nic->pci ? nic->pci : nic->name);
	free(cpus);
	free(cores);
}

static void print_json(const struct topo *topo, const struct rank *ranks,
		       int count)
{
	struct json_object *root = json_root();
	struct json_object *list = json_put_array(root, "ranks");

	for (int i = 0; i < count; i++) {
		struct json_object *out = json_put_object(list, NULL);

		json_put_int(out, "rank", i);
		put_rank(out, topo, &ranks[i]);
	}
	json_print(root, true);
}

static void print_rankfile(const struct topo *topo, const struct rank *ranks,
			   int count, const char *hosts)
{
	char *copy = format("%s", hosts), *rest = copy;
	long number = 0;

	if (topo->cores_are_cpus)
		complain(
			"this rankfile numbers CPUs; give mpirun --mca rmaps_rank_file_physical 1");
	while (rest) {
		const char *host = strsep(&rest, ",");

		for (const struct rank *r = ranks; r < ranks + count; r++) {
			char *slot = cpus_text(topo->cores_are_cpus ? r->cpus :
								      r->cores);

			printf("rank %ld=%s slot=%s\n", number++, host, slot);
			free(slot);
		}
	}
	free(copy);
}

static const char *parse_hosts(const char *list)
{
	for (const char *at = list;; at++) {
		size_t len = strspn(at, HOST_LETTERS);

		at += len;
		if (!len || (*at && *at != ','))
			usage_error(
				"--host takes names such as node0,node1, not '%s'",
				list);
		if (!*at)
			return list;
	}
}

static struct request parse(int argc, char **argv)
{
	static const struct option options[] = {
		{ "np", required_argument, NULL, 'n' },
		{ "input", required_argument, NULL, 'i' },
		{ "root", required_argument, NULL, 'r' },
		{ "gpus", required_argument, NULL, 'g' },
		{ "host", required_argument, NULL, 'H' },
		{ "json", no_argument, NULL, 'j' },
		{ "rankfile", no_argument, NULL, 'f' },
		{},
	};
	struct request req = {};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'n')
			req.count = parse_count("-n", optarg, 1,
						PLACE_MAX_RANKS);
		else if (option == 'i')
			req.file = optarg;
		else if (option == 'r')
			req.root = optarg;
		else if (option == 'g')
			req.gpus = optarg;
		else if (option == 'H')
			req.hosts = parse_hosts(optarg);
		else if (req.output && req.output != option)
			usage_error("choose one of --json and --rankfile");
		else
			req.output = option;
	}
	no_more_arguments(argc, argv);
	if (!req.count)
		usage_error("say how many processes a node has, with -n");
	if (req.hosts && req.output != 'f')
		usage_error("--host is for --rankfile");
	return req;
}

static const char *source_name(const struct request *req)
{
	return req->file ?: "hwloc's view of this machine";
}

static void remark_on_cpus(const struct topo *topo, const struct request *req)
{
	if (!topo_names_cpus(topo)) {
		if (req->output == 'f')
			die("%s names no CPUs, and a rankfile needs them",
			    source_name(req));
		complain("%s names no CPUs, so the processes are given none",
			 source_name(req));
		return;
	}
	if (topo->siblings_unknown)
		complain(
			"%s names CPUs but no cores, so two processes may get threads of one core",
			source_name(req));
	if (req->count > topo->cores.count)
		complain("%d processes share %d %s", req->count,
			 topo->cores.count,
			 topo->siblings_unknown ? "CPUs" : "cores");
}

static int run_place(int argc, char **argv)
{
	struct request req = parse(argc, argv);
	struct rank *ranks;
	struct parts gpus;
	struct topo topo;

	topo_load(&topo, req.file, req.root);
	gpus = visible_gpus(&topo, req.gpus);
	ranks = place_ranks(&topo, &gpus, req.count);
	if (!ranks)
		die("%s: it has no CPU that may be used", source_name(&req));
	for (int i = 0; i < topo.nr_warnings; i++)
		complain("%s", topo.warnings[i]);
	if (!req.gpus && gpus.count < topo.gpus.count)
		complain(
			"only %d of %d GPUs are visible here; --gpus chooses others",
			gpus.count, topo.gpus.count);
	remark_on_cpus(&topo, &req);

	if (req.output == 'j')
		print_json(&topo, ranks, req.count);
	else if (req.output == 'f')
		print_rankfile(&topo, ranks, req.count,
			       req.hosts ?: "localhost");
	else
		print_table(&topo, ranks, req.count);
	place_free(ranks, req.count);
	free(gpus.at);
	topo_free(&topo);
	return EXIT_SUCCESS;
}

const struct command place_command = {
	.name = "place",
	.summary = "give each process its cores, GPU, NICs and memory",
	.help = "usage: weft place -n N [OPTION...]\n"
		"Divide a node's cores, GPUs, NICs and memory among N processes, so that each\n"
		"has what is nearest to its GPU and none has more than its share.\n"
		"\n"
		"  -n, --np N    processes on each node\n"
		"  --input FILE  read hwloc XML or an NCCL topology file, not this machine\n"
		"  --root DIR    add what DIR/sys says of the devices; / for this machine\n"
		"  --gpus LIST   use these GPUs, by PCI address or by number in weft topo;\n"
		"                without it, those that are visible to this process\n"
		"  --rankfile    print a rankfile for Open MPI\n"
		"  --host LIST   the rankfile's nodes, which are all alike (localhost)\n"
		"  --json        print JSON\n",
	.short_options = "n:",
	.run = run_place,
};
