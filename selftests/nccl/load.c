// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: load nccl|rccl
 *
 * Find and start the plug-in that the environment names, as that library does.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/nccl/net.h"

static void log_to_stderr(int level, unsigned long subsystems, const char *file,
			  int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
}

int main(int argc, char **argv)
{
	const struct nccl_net_v8 *net;
	char name[128];
	void *plugin;

	snprintf(name, sizeof(name), "lib%s-net-%s.so", argv[1],
		 getenv("NCCL_NET_PLUGIN"));
	plugin = dlopen(name, RTLD_NOW | RTLD_LOCAL);
	net = plugin ? dlsym(plugin, "ncclNetPlugin_v8") : NULL;
	if (!net) {
		fprintf(stderr, "%s\n", dlerror());
		return EXIT_FAILURE;
	}
	puts(net->name);
	return net->init(log_to_stderr);
}
