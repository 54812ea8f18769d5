// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The module, and what it needs of this node. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weft.h>

#include "../keyfile.h"
#include "../rails.h"
#include "doctor.h"

/* Below this, large messages move in fewer and smaller windows. */
#define MEMLOCK_ENOUGH (8UL << 20)

static int check_module(struct weft_node_info *node)
{
	int fd = device_try_open(node);

	if (fd >= 0) {
		finding(FINE, "module", "loaded, with ABI %u", node->abi);
		finding(FINE, "rights", "you may use " DEVICE_PATH);
	} else if (fd == -ENODEV && access("/sys/module/weft", F_OK)) {
		finding(FAULT, "module", "it is not loaded");
		remedy("sudo modprobe weft");
	} else if (fd == -ENODEV) {
		finding(FAULT, "module",
			"it is loaded, but there is no " DEVICE_PATH);
		remedy("start the container with --device " DEVICE_PATH
		       ", or: sudo mknod -m 666 " DEVICE_PATH
		       " c $(tr : ' ' </sys/class/misc/weft/dev)");
	} else if (fd == -EACCES) {
		finding(FAULT, "rights", "you may not open " DEVICE_PATH);
		remedy("sudo chmod 666 " DEVICE_PATH);
	} else {
		finding(FAULT, "module", "%s", weft_strerror(fd));
		remedy("sudo modprobe -r weft && sudo modprobe weft");
	}
	return fd;
}

/* A node with no RDMA device has no use for a key. */
static bool check_key(const struct weft_node_info *node, bool needed)
{
	if (node->flags & WEFT_NODE_HAS_KEY) {
		finding(FINE, "key", "loaded");
		return true;
	}
	finding(needed ? FAULT : WARNING, "key",
		"none is loaded, so no other node can be reached");
	if (access(KEY_PATH, F_OK))
		remedy("copy " KEY_PATH
		       " from another node, if one has it; then: sudo weft key");
	else
		remedy("sudo weft key load");
	return false;
}

static void check_memlock(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur >= MEMLOCK_ENOUGH) {
		finding(FINE, "memlock", "%s",
			limit.rlim_cur == RLIM_INFINITY ?
				"no limit" :
				size_text(limit.rlim_cur));
		return;
	}
	finding(WARNING, "memlock", "only %s, so large messages are slow",
		size_text(limit.rlim_cur));
	if (limit.rlim_max >= MEMLOCK_ENOUGH)
		remedy("ulimit -l hard");
	else
		remedy("echo '* - memlock unlimited' | sudo tee /etc/security/limits.d/weft.conf; then log in again");
}

bool check_node(void)
{
	struct weft_rail_info *rails;
	struct weft_node_info node;
	int count, fd = check_module(&node);
	bool networked;

	check_memlock();
	if (fd < 0)
		return false;
	count = rails_read(fd, WEFT_RAIL_QUERY_QOS, &rails);
	networked = check_key(&node, count);
	check_devices(fd, count);
	close(fd);
	networked &= check_rdma(&node, rails, count);
	free(rails);
	return networked;
}
