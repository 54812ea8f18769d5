// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft key: make and load the cluster key. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "device.h"
#include "keyfile.h"

static void make_key(const char *path)
{
	int err = 0;

	if (!access(path, F_OK))
		return;
	if (!strcmp(path, KEY_PATH) && mkdir(KEY_FOLDER, 0755) &&
	    errno != EEXIST)
		err = -errno;
	if (!err)
		err = keyfile_create(path);
	if (err == -EEXIST)
		return;
	if (err)
		die("cannot make %s: %s%s", path, strerror(-err),
		    err == -EACCES ? "; run this as root" : "");
	printf("Made a new key in %s.\n"
	       "Copy it to the other nodes, and run \"weft key load\" on each.\n",
	       path);
}

static void load_key(const char *path)
{
	struct weft_node_info node;
	struct weft_key key;
	char *problem;
	int fd, err;

	problem = keyfile_read(path, &key);
	if (problem)
		die("%s", problem);

	fd = device_open(&node);
	err = ioctl(fd, WEFT_IOC_SET_KEY, &key) ? errno : 0;
	explicit_bzero(&key, sizeof(key));
	close(fd);
	if (err == EPERM)
		die("loading a key takes CAP_NET_ADMIN; run this as root");
	if (err == EADDRINUSE)
		die("something else listens on RDMA port %u; load the module with another, on every node: modprobe weft port=N",
		    node.port);
	if (err)
		die("cannot load the key: %s", strerror(err));
}

static int run_key(int argc, char **argv)
{
	static const struct option options[] = {
		{ "file", required_argument, NULL, 'f' },
		{},
	};
	const char *path = KEY_PATH;
	bool only_load;

	while (next_option(argc, argv, options) == 'f')
		path = optarg;
	only_load = optind < argc && !strcmp(argv[optind], "load");
	optind += only_load;
	no_more_arguments(argc, argv);

	if (!only_load)
		make_key(path);
	load_key(path);
	if (!only_load)
		printf("Loaded the key in %s.\n", path);
	return EXIT_SUCCESS;
}

const struct command key_command = {
	.name = "key",
	.summary = "make the cluster key and load it",
	.help = "usage: weft key [load] [--file FILE]\n"
		"Make the cluster key if there is none, and load it into the module.\n"
		"Nodes talk only to nodes that hold the same key. Run this as root.\n"
		"\n"
		"  load         only load the key, silently; never make one\n"
		"  --file FILE  where the key is, in place of " KEY_PATH "\n",
	.run = run_key,
};
