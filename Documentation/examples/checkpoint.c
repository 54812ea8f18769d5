// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Stream a file to another node, with disk and fabric in one io_uring loop.
 *
 *	there: checkpoint receive ADDRESS-FILE COPY
 *	here:  checkpoint send ADDRESS-FILE FILE
 *
 * A chunk's tag is its offset.  The receiver reads the copy back, and the two
 * compare checksums.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/uring.h>

#define CHUNK (256 << 10)
#define BUFFERS 4
/* Above every offset. */
#define TAG_CONTROL (1ULL << 63)
/* An entry's user_data, besides a buffer's number. */
#define READING BUFFERS
#define WAITING (BUFFERS + 1)

static char buffers[BUFFERS][CHUNK];
static struct io_uring ring;
static struct weft_ep *ep;
static weft_peer_t peer;

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, weft_strerror(result));
}

/* One message each way, through the library. */
static void trade(const void *out, void *in, size_t len)
{
	struct weft_completion done;

	if (in)
		check(weft_recv(ep, peer, in, len, TAG_CONTROL, NULL),
		      "receive");
	if (out)
		check(weft_send(ep, peer, out, len, TAG_CONTROL, NULL), "send");
	for (int left = !!in + !!out; left; left--) {
		int count;

		do
			count = weft_wait(ep, &done, 1, -1);
		while (!count);
		check(count < 0 ? count : done.status, "the peer");
	}
}

static uint64_t checksum(int fd)
{
	uint64_t sum = 0xcbf29ce484222325;
	ssize_t len;

	for (off_t at = 0; (len = pread(fd, buffers[0], CHUNK, at)) > 0;
	     at += len)
		for (ssize_t i = 0; i < len; i++)
			sum = (sum ^ (unsigned char)buffers[0][i]) *
			      0x100000001b3;
	if (len)
		err(1, "cannot read");
	return sum;
}

static void show_progress(uint64_t done, uint64_t size)
{
	int percent = done * 100 / size;

	fprintf(stderr, "\r[%-40.*s] %3d%%%s", percent * 2 / 5,
		"########################################", percent,
		done == size ? "\n" : "");
}

static uint64_t next_completion(int *result)
{
	struct io_uring_cqe *cqe;
	uint64_t what;

	check(io_uring_submit(&ring), "io_uring");
	while (io_uring_wait_cqe(&ring, &cqe))
		;
	what = cqe->user_data;
	*result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	check(*result, "a transfer");
	return what;
}

static size_t read_and_send(int fd, int buffer, uint64_t at, uint64_t size)
{
	struct io_uring_sqe *read = io_uring_get_sqe(&ring);
	struct io_uring_sqe *send = io_uring_get_sqe(&ring);
	size_t len = size - at < CHUNK ? size - at : CHUNK;

	io_uring_prep_read_fixed(read, fd, buffers[buffer], len, at, 0);
	io_uring_sqe_set_data64(read, READING);
	check(weft_uring_prep_send(send, ep, peer, buffers[buffer], len, at),
	      "send");
	weft_uring_use_fixed(send, 0);
	weft_uring_link(read, send);
	io_uring_sqe_set_data64(send, buffer);
	return len;
}

static void send_file(int fd, uint64_t size)
{
	uint64_t at = 0, sent = 0, what;
	size_t lens[BUFFERS];
	int result;

	for (int i = 0; i < BUFFERS && at < size; at += lens[i++])
		lens[i] = read_and_send(fd, i, at, size);
	while (sent < size) {
		what = next_completion(&result);
		if (what == READING)
			continue;
		sent += lens[what];
		show_progress(sent, size);
		if (at < size) {
			lens[what] = read_and_send(fd, what, at, size);
			at += lens[what];
		}
	}
}

static void post_receive(uintptr_t buffer)
{
	struct weft_msg msg = { .iov = &(struct iovec){ buffers[buffer],
							CHUNK },
				.iov_count = 1,
				.peer = peer,
				.ignore = TAG_CONTROL - 1,
				.label = buffer };

	check(weft_recvmsg(ep, &msg, 0), "receive");
}

static void write_arrivals(int fd)
{
	struct weft_completion done;
	struct io_uring_sqe *sqe;

	while (weft_poll(ep, &done, 1) > 0) {
		check(done.status, "the peer");
		sqe = io_uring_get_sqe(&ring);
		io_uring_prep_write_fixed(sqe, fd, done.buf, done.len, done.tag,
					  0);
		io_uring_sqe_set_data64(sqe, done.label);
	}
	sqe = io_uring_get_sqe(&ring);
	check(weft_uring_prep_wait(sqe, ep), "wait");
	io_uring_sqe_set_data64(sqe, WAITING);
}

static void receive_file(int fd, uint64_t size)
{
	uint64_t chunks = (size + CHUNK - 1) / CHUNK, posted = 0, written = 0,
		 what;
	int result;

	while (posted < BUFFERS && posted < chunks)
		post_receive(posted++);
	write_arrivals(fd);
	while (written < chunks) {
		what = next_completion(&result);
		if (what == WAITING) {
			write_arrivals(fd);
			continue;
		}
		written++;
		if (posted++ < chunks)
			post_receive(what);
		/* Posting may have used up what the wait was to be woken by. */
		weft_wake(ep);
	}
}

struct hello {
	struct weft_addr addr;
	uint64_t size;
};

static void meet(struct hello *hello, const char *path, int sending)
{
	FILE *file = fopen(path, sending ? "r" : "w");
	struct weft_addr addr = *weft_address(ep);

	hello->addr = addr;
	if (!file ||
	    !(sending ? fread(&addr, sizeof(addr), 1, file) :
			fwrite(&addr, sizeof(addr), 1, file)) ||
	    fclose(file))
		errx(1, "%s: cannot pass the receiver's address through it",
		     path);
	peer = WEFT_ANY_PEER;
	if (!sending)
		trade(NULL, hello, sizeof(*hello));
	check(weft_peer_add(ep, sending ? &addr : &hello->addr, &peer), path);
	if (sending)
		trade(hello, NULL, sizeof(*hello));
}

int main(int argc, char **argv)
{
	int sending = argc == 4 && !strcmp(argv[1], "send"), fd;
	struct iovec fixed = { buffers, sizeof(buffers) };
	uint64_t ours, theirs;
	struct hello hello;

	if (argc != 4 || (!sending && strcmp(argv[1], "receive")))
		errx(2, "usage: checkpoint send|receive ADDRESS-FILE FILE");
	fd = open(argv[3], sending ? O_RDONLY : O_RDWR | O_CREAT | O_TRUNC,
		  0666);
	if (fd < 0)
		err(1, "%s", argv[3]);
	hello.size = lseek(fd, 0, SEEK_END);
	check(weft_open(&ep, NULL), "weft");
	check(weft_uring_check(ep), "weft");
	check(io_uring_queue_init(4 * BUFFERS, &ring, IORING_SETUP_SQE128),
	      "io_uring");
	check(io_uring_register_buffers(&ring, &fixed, 1), "fixed buffers");

	meet(&hello, argv[2], sending);
	(sending ? send_file : receive_file)(fd, hello.size);
	ours = checksum(fd);
	trade(&ours, &theirs, sizeof(ours));
	if (ours != theirs)
		errx(1, "the copy differs");
	printf("%ju bytes verified\n", (uintmax_t)hello.size);
	weft_close(ep);
}
