// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft topo: a machine's GPUs, NICs and memories, and the ways between them. */
#include <stdlib.h>

#include "../command.h"
#include "topo.h"

static int run_topo(int argc, char **argv)
{
	static const struct option options[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "root", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{ "dot", no_argument, NULL, 'd' },
		{},
	};
	const char *file = NULL, *root = NULL;
	int option, output = 0;
	struct topo topo;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'i')
			file = optarg;
		else if (option == 'r')
			root = optarg;
		else if (output && output != option)
			usage_error("choose one of --json and --dot");
		else
			output = option;
	}
	no_more_arguments(argc, argv);

	topo_load(&topo, file, root);
	if (output == 'j')
		topo_print_json(&topo);
	else if (output == 'd')
		topo_print_dot(&topo);
	else
		topo_print_text(&topo);
	topo_free(&topo);
	return EXIT_SUCCESS;
}

const struct command topo_command = {
	.name = "topo",
	.summary = "show the GPUs, NICs and memories, and their distances",
	.help = "usage: weft topo [--input FILE] [--root DIR] [--json | --dot]\n"
		"Show a machine's GPUs, RDMA NICs and memories, the distance and the narrowest\n"
		"link between each two, and each GPU's nearest NICs. Flag slow links.\n"
		"\n"
		"  --input FILE  read hwloc XML or an NCCL topology file, not this machine;\n"
		"                - is standard input\n"
		"  --root DIR    add what DIR/sys says of the devices; / for this machine\n"
		"  --json        print JSON\n"
		"  --dot         print a picture for Graphviz: weft topo --dot | dot -Tsvg\n",
	.run = run_topo,
};
