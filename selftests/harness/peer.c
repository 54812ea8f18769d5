// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "message.h"
#include "spawn.h"

#define SYNC 0x636e7973

static bool readable(int fd, int timeout_ms)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };
	int ret;

	do
		ret = poll(&pfd, 1, timeout_ms);
	while (ret < 0 && errno == EINTR);
	return ret > 0;
}

void line_write(int fd, const void *buf, size_t len)
{
	if (send(fd, buf, len, MSG_NOSIGNAL) != len)
		fail("the other process has gone: %m");
}

bool line_read(int fd, void *buf, size_t len)
{
	return recv(fd, buf, len, MSG_WAITALL) == len;
}

void peer_write(struct peer *peer, const void *buf, size_t len)
{
	line_write(peer->line, buf, len);
}

void peer_await_word(struct peer *peer)
{
	/* A peer waits for as long as its test lives. */
	if (!readable(peer->line, peer->pid ? hang_ms() : -1))
		fail("hung waiting for word from the peer");
}

void peer_read(struct peer *peer, void *buf, size_t len)
{
	peer_await_word(peer);
	if (!line_read(peer->line, buf, len))
		fail("the other process has gone");
}

void peer_tell(struct peer *peer, uint64_t value)
{
	peer_write(peer, &value, sizeof(value));
}

uint64_t peer_hear(struct peer *peer)
{
	uint64_t value;

	peer_read(peer, &value, sizeof(value));
	return value;
}

bool peer_has_told(struct peer *peer)
{
	return readable(peer->line, 0);
}

void peer_sync(struct peer *peer)
{
	peer_tell(peer, SYNC);
	CHECK_EQ(peer_hear(peer), SYNC);
}

void peer_park(struct peer *test)
{
	peer_sync(test);
	peer_sync(test);
}

void peer_await_parked(struct peer *peer)
{
	peer_sync(peer);
}

void peer_unpark(struct peer *peer)
{
	peer_sync(peer);
}

void peer_sync_polling(struct peer *peer)
{
	uint64_t since = now_ms();

	peer_tell(peer, SYNC);
	do {
		CHECK_EQ(weft_poll(peer->ep, NULL, 0), 0);
		check_hang(since, "the other process");
	} while (!readable(peer->line, 1));
	CHECK_EQ(peer_hear(peer), SYNC);
}

void peer_meet(struct peer *peer, struct weft_ep *ep)
{
	peer->ep = ep;
	peer_write(peer, weft_address(ep), sizeof(peer->addr));
	peer_read(peer, &peer->addr, sizeof(peer->addr));
	CHECK_EQ(weft_peer_add(ep, &peer->addr, &peer->id), 0);
}

void stay_idle(struct peer *test)
{
}

pid_t child_start(const struct order *order, int line)
{
	peer_fn *fn = (peer_fn *)((char *)stay_idle + order->fn);
	struct peer test = { .node = order->node, .arg = order->arg };
	pid_t pid;
	char word;

	fflush(NULL);
	pid = fork();
	CHECK_SYS(pid);
	if (pid) {
		close(line);
		return pid;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	test.line = dup2(line, STDERR_FILENO + 1);
	closefrom(test.line + 1);
	if (order->meet)
		peer_meet(&test, open_ep(NULL));
	fn(&test);
	CHECK(!line_read(test.line, &word, 1));
	weft_close(test.ep);
	_exit(0);
}

int child_signal(pid_t pid, int sig)
{
	int status, options = 0;

	if (sig == SIGSTOP)
		options = WUNTRACED;
	if (sig)
		CHECK_SYS(kill(pid, sig));
	if (sig == SIGCONT)
		return 0;
	CHECK_SYS(TEMP_FAILURE_RETRY(waitpid(pid, &status, options)));
	return status;
}

static void start(struct peer *peer, int node, peer_fn *fn, uint64_t arg,
		  bool meet)
{
	struct order order = {
		.fn = (char *)fn - (char *)stay_idle,
		.arg = arg,
		.node = node,
		.meet = meet,
	};
	int ends[2];

	*peer = (struct peer){ .node = node, .arg = arg, .keeper = -1 };
	if (node) {
		remote_start(peer, &order);
		return;
	}
	CHECK_SYS(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	peer->line = ends[0];
	peer->pid = child_start(&order, ends[1]);
}

void peer_spawn(struct peer *peer, int node, peer_fn *fn, uint64_t arg)
{
	start(peer, node, fn, arg, false);
}

void peer_start(struct peer *peer, struct weft_ep *ep, int node, peer_fn *fn,
		uint64_t arg)
{
	start(peer, node, fn, arg, true);
	peer_meet(peer, ep);
}

static int peer_signal(struct peer *peer, int sig)
{
	CHECK(peer->pid);
	return peer->node ? remote_signal(peer, sig) :
			    child_signal(peer->pid, sig);
}

void peer_stop(struct peer *peer)
{
	int status = peer_signal(peer, SIGSTOP);

	if (!WIFSTOPPED(status))
		fail("the peer ended with wait status %#x", status);
}

void peer_continue(struct peer *peer)
{
	peer_signal(peer, SIGCONT);
}

void peer_forget(struct peer *peer)
{
	close(peer->line);
	if (peer->node)
		close(peer->keeper);
	peer->pid = 0;
}

static int reap(struct peer *peer, int sig)
{
	int status = peer_signal(peer, sig);

	peer_forget(peer);
	return status;
}

static void check_ending(int status, int sig)
{
	if (status != W_EXITCODE(0, sig))
		fail("the peer ended with wait status %#x", status);
}

void peer_kill(struct peer *peer)
{
	check_ending(reap(peer, SIGKILL), SIGKILL);
}

void peer_destroy(struct peer *peer)
{
	reap(peer, SIGKILL);
}

void peer_join(struct peer *peer)
{
	shutdown(peer->line, SHUT_WR);
	check_ending(reap(peer, 0), 0);
}

void peers_introduce(struct peer *a, struct peer *b)
{
	peer_read(a, &a->addr, sizeof(a->addr));
	peer_read(b, &b->addr, sizeof(b->addr));
	peer_write(a, &b->addr, sizeof(b->addr));
	peer_write(b, &a->addr, sizeof(a->addr));
}
