// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Peers on other nodes.  Starting a program there is slow, so the test program
 * starts one copy of itself on each, through rsh, which then forks on request.
 * For each peer it forks a keeper, which is the peer's parent, passes signals
 * on, and kills the peer when the test has gone.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "spawn.h"

#define MAX_NODES 16
#define SERVE "--serve-peers"

static struct sockaddr_in servers[MAX_NODES];
static pid_t server_shells[MAX_NODES];
static int nodes = 1;

static int tcp_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	CHECK_SYS(fd);
	CHECK_SYS(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	return fd;
}

static bool find_node(const char *name, struct sockaddr_in *addr)
{
	struct addrinfo hints = { .ai_family = AF_INET }, *found;

	if (getaddrinfo(name, NULL, &hints, &found))
		return false;
	memcpy(addr, found->ai_addr, sizeof(*addr));
	freeaddrinfo(found);
	return true;
}

/* Listen on any port of @addr, and say which on @fd. */
static int announce(struct sockaddr_in addr, int fd)
{
	int listener = tcp_socket();
	socklen_t len = sizeof(addr);

	CHECK_SYS(bind(listener, (struct sockaddr *)&addr, len));
	CHECK_SYS(listen(listener, SOMAXCONN));
	CHECK_SYS(getsockname(listener, (struct sockaddr *)&addr, &len));
	CHECK_EQ(write(fd, &addr, len), len);
	return listener;
}

static int dial(const struct sockaddr_in *addr)
{
	int fd = tcp_socket();

	CHECK_SYS(connect(fd, (const struct sockaddr *)addr, sizeof(*addr)));
	return fd;
}

static void keep(int test, const struct sockaddr_in *here)
{
	int listener = announce(*here, test), line, sig, status;
	struct order order;
	pid_t pid;

	signal(SIGCHLD, SIG_DFL);
	CHECK(line_read(test, &order, sizeof(order)));
	line = accept(listener, NULL, NULL);
	CHECK_SYS(line);
	pid = child_start(&order, line);
	line_write(test, &pid, sizeof(pid));

	while (line_read(test, &sig, sizeof(sig))) {
		status = child_signal(pid, sig);
		line_write(test, &status, sizeof(status));
		if (sig != SIGCONT && !WIFSTOPPED(status))
			return;
	}
	child_signal(pid, SIGKILL);
}

static void serve(const char *name)
{
	struct sockaddr_in here;
	int listener, test;

	CHECK(find_node(name, &here));
	listener = announce(here, STDOUT_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		test = accept(listener, NULL, NULL);
		CHECK_SYS(test);
		if (!fork()) {
			keep(test, &here);
			_exit(0);
		}
		close(test);
	}
}

/* The server ends with rsh, and rsh with this process.  Returns rsh. */
static pid_t start_server(const char *name, struct sockaddr_in *addr)
{
	char program[PATH_MAX], hang[16];
	int out[2];
	pid_t pid;

	CHECK(realpath("/proc/self/exe", program));
	snprintf(hang, sizeof(hang), "%d", hang_ms() / 1000);
	CHECK_SYS(pipe2(out, O_CLOEXEC));
	pid = fork();
	CHECK_SYS(pid);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		execlp("rsh", "rsh", name, program, SERVE, name, hang, NULL);
		fail("rsh: %m");
	}
	close(out[1]);
	CHECK_EQ(read(out[0], addr, sizeof(*addr)), sizeof(*addr));
	close(out[0]);
	return pid;
}

void peers_init(int argc, char **argv)
{
	char name[16];

	/* Elsewhere, node1 could be anybody's machine. */
	if (access("/vm/config", F_OK))
		return;
	if (argc == 4 && !strcmp(argv[1], SERVE)) {
		setenv("WEFT_TEST_HANG", argv[3], 1);
		serve(argv[2]);
	}
	for (; nodes < MAX_NODES; nodes++) {
		snprintf(name, sizeof(name), "node%d", nodes);
		if (!find_node(name, &servers[nodes]))
			break;
		server_shells[nodes] = start_server(name, &servers[nodes]);
	}
}

int nr_nodes(void)
{
	return nodes;
}

void node_reset(int node)
{
	char text[32];

	snprintf(text, sizeof(text), "reset-node %d", node);
	CHECK_EQ(system(text), 0);
	/* Its rsh would wait for ever, since a reset closes no connection. */
	kill(server_shells[node], SIGKILL);
	waitpid(server_shells[node], NULL, 0);
	snprintf(text, sizeof(text), "node%d", node);
	server_shells[node] = start_server(text, &servers[node]);
}

void remote_start(struct peer *peer, const struct order *order)
{
	struct sockaddr_in addr;

	CHECK(order->node < nodes);
	peer->keeper = dial(&servers[order->node]);
	line_write(peer->keeper, order, sizeof(*order));
	CHECK(line_read(peer->keeper, &addr, sizeof(addr)));
	peer->line = dial(&addr);
	CHECK(line_read(peer->keeper, &peer->pid, sizeof(peer->pid)));
}

int remote_signal(struct peer *peer, int sig)
{
	int status;

	line_write(peer->keeper, &sig, sizeof(sig));
	CHECK(line_read(peer->keeper, &status, sizeof(status)));
	return status;
}
