// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Run a command on a node of the virtual cluster. Its arguments arrive as they
 * are, with no shell between; its input, output and status are relayed.
 *
 * With -p, which is how the host reaches a guest, NODE names a pair of FIFOs,
 * NODE.in and NODE.out, that QEMU joins to a serial port.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "frame.h"

static int to_server, from_server;

static int open_fifo(const char *name, const char *suffix)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s.%s", name, suffix);
	/* Open for both directions, so as not to wait for QEMU. */
	fd = open(path, O_RDWR);
	if (fd < 0)
		err(RSH_FAILED, "%s", path);
	return fd;
}

static int connect_to(const char *node)
{
	struct addrinfo hints = { .ai_family = AF_INET }, *found;
	struct sockaddr_in addr;
	int fd, ret, on = 1;

	ret = getaddrinfo(node, NULL, &hints, &found);
	if (ret)
		errx(RSH_FAILED, "%s: no such node: %s", node,
		     gai_strerror(ret));
	memcpy(&addr, found->ai_addr, sizeof(addr));
	freeaddrinfo(found);
	addr.sin_port = htons(RSH_PORT);

	fd = socket(AF_INET, SOCK_STREAM, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&addr, sizeof(addr)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(RSH_FAILED, "%s", node);
	return fd;
}

static void send_text(enum frame_type type, const char *text)
{
	if (!frame_send(to_server, type, text, strlen(text)))
		err(RSH_FAILED, "sending the command");
}

static void send_request(const char *user, char **argv)
{
	char dir[PATH_MAX];

	send_text(FRAME_USER, user);
	send_text(FRAME_DIR, getcwd(dir, sizeof(dir)) ?: "");
	while (*argv)
		send_text(FRAME_ARG, *argv++);
	send_text(FRAME_START, "");
}

static void *relay_input(void *unused)
{
	static char data[FRAME_MAX];
	ssize_t n;

	while ((n = read(STDIN_FILENO, data, sizeof(data))) > 0)
		if (!frame_send(to_server, FRAME_STDIN, data, n))
			return NULL;
	frame_send(to_server, FRAME_STDIN, NULL, 0);
	return NULL;
}

static int relay_output(const char *node)
{
	static struct frame frame;

	while (frame_recv(from_server, &frame)) {
		bool is_stdout = frame.type == FRAME_STDOUT;

		if (frame.type == FRAME_EXIT)
			return (unsigned char)frame.data[0];
		if (!write_all(is_stdout ? STDOUT_FILENO : STDERR_FILENO,
			       frame.data, frame.len))
			err(RSH_FAILED, "writing the command's output");
	}
	errx(RSH_FAILED, "%s: the connection was lost", node);
}

int main(int argc, char **argv)
{
	const char *user, *node;
	bool fifos = false;
	pthread_t thread;
	char uid[16];
	int opt;

	snprintf(uid, sizeof(uid), "%u", geteuid());
	user = uid;
	while ((opt = getopt(argc, argv, "+l:p")) == 'l' || opt == 'p') {
		if (opt == 'l')
			user = optarg;
		else
			fifos = true;
	}
	if (opt != -1 || argc - optind < 2)
		errx(RSH_FAILED, "usage: rsh [-l USER] NODE COMMAND [ARG...]");

	node = argv[optind];
	to_server = fifos ? open_fifo(node, "in") : connect_to(node);
	from_server = fifos ? open_fifo(node, "out") : to_server;

	send_request(user, argv + optind + 1);
	if (pthread_create(&thread, NULL, relay_input, NULL))
		errx(RSH_FAILED, "cannot start a thread");
	return relay_output(node);
}
