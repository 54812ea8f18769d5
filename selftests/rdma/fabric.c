// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../harness/check.h"
#include "../harness/process.h"
#include "fabric.h"

#define ORDER_TAG 1
#define ROUND_TAG 2

static const size_t sizes[] = {
	8, 700 * KIB + 1, 0, 8192, 8193, 8, 1200 * KIB, 100, 40 * KIB, 5000, 8,
};

#define ROUND_MESSAGES (int)(sizeof(sizes) / sizeof(sizes[0]))

static uint64_t next_number, bytes_before_round;

void shell(const char *format, ...)
{
	va_list args;
	char *command;

	va_start(args, format);
	CHECK_SYS(vasprintf(&command, format, args));
	va_end(args);
	if (system(command))
		fail("failed: %s", command);
	free(command);
}

void write_number(const char *path, unsigned long number)
{
	char text[24];

	snprintf(text, sizeof(text), "%lu", number);
	write_text(path, text);
}

struct data_counts count_data_conns(const char *direction)
{
	FILE *file = fopen(DEBUG_DIR "sessions", "re");
	struct data_counts sum = {};
	long frags, locks;
	char line[256], word[8] = "";

	CHECK(file);
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " data %7s", word) == 1 ||
		    sscanf(line, " counts fragments %ld locks %ld", &frags,
			   &locks) != 2)
			continue;
		if (!strcmp(word, direction)) {
			sum.conns++;
			sum.idle += !frags;
			sum.frags += frags;
			sum.locks += locks;
		}
		word[0] = 0;
	}
	fclose(file);
	return sum;
}

long device_number(const char *name)
{
	char key[32];

	snprintf(key, sizeof(key), "  %s ", name);
	return read_number(DEBUG_DIR "devices", key);
}

static bool get_rail(struct weft_rail_info *info, int index)
{
	int fd = open("/dev/weft", O_RDWR), ret;

	CHECK_SYS(fd);
	*info = (struct weft_rail_info){ .index = index };
	ret = ioctl(fd, WEFT_IOC_RAIL_INFO, info);
	close(fd);
	return !ret;
}

int nr_rails(void)
{
	struct weft_rail_info info;
	int count = 0;

	while (get_rail(&info, count))
		count++;
	return count;
}

/* All zero if there is none. */
struct weft_rail_info rail(int n)
{
	struct weft_rail_info info;

	for (int i = 0; get_rail(&info, i); i++)
		if (atoi(info.device + strlen("rxe")) == n)
			return info;
	return (struct weft_rail_info){};
}

uint64_t rail_bytes(int n)
{
	struct weft_rail_info info = rail(n);

	return info.bytes_sent + info.bytes_received;
}

void await_rails(void)
{
	for (int n = 0; n < nr_rails(); n++)
		AWAIT(rail(n).connections);
}

void start_on_all_rails(struct peer *peer, peer_fn *fn)
{
	peer_start(peer, open_ep(NULL), 1, fn, 0);
	exchange(peer);
	await_rails();
}

const char *soft_driver(void)
{
	return access("/sys/module/siw", F_OK) ? "rxe" : "siw";
}

/*
 * The qdisc stays.  While one is swapped the interface refuses packets, and
 * soft-RoCE makes no more connections once it has had one of rdma_cm's refused.
 */
void set_loss(int n, bool lose)
{
	shell("tc qdisc replace dev eth%d root handle 1: netem loss %d%%", n,
	      lose * 100);
}

static void shape(int node, int n, const char *how)
{
	shell("%s selftests/rdma/shape %d %s", node ? "rsh node1" : "", n, how);
}

void drop_long_packets(int node, int n, bool drop)
{
	shape(node, n, drop ? "short" : "none");
}

void slow_down(int node, int n, const char *rate)
{
	shape(node, n, rate);
}

void restore_node(void)
{
	shell("selftests/rdma/restore");
}

void restore_rails(void)
{
	shell("selftests/rdma/restore rails");
}

void restore_peer_rails(void)
{
	shell("rsh node1 selftests/rdma/restore rails");
}

void fill_records(void *buf, size_t len, size_t noise)
{
	uint64_t state = 1, word;

	for (size_t at = 0; at < len; at += sizeof(word)) {
		word = at % RECORD_SIZE < noise ? random_next(&state) : 0;
		if (len - at >= sizeof(word))
			memcpy(buf + at, &word, sizeof(word));
		else
			memcpy(buf + at, &word, len - at);
	}
}

uint64_t all_rails_bytes(void)
{
	struct weft_rail_info info;
	uint64_t bytes = 0;

	for (int i = 0; get_rail(&info, i); i++)
		bytes += info.bytes_sent + info.bytes_received;
	return bytes;
}

static void post_round(struct peer *peer)
{
	for (int i = 0; i < ROUND_MESSAGES; i++, next_number++) {
		struct weft_msg msg = { .tag = ROUND_TAG,
					.label = next_number };

		post_recvmsg(peer, sizes[i], msg, 0);
		post_numbered(peer, sizes[i], ROUND_TAG, next_number);
	}
}

/* The peer hears this through weft, which may be all that works. */
static void order(struct peer *peer, bool more)
{
	send_from(peer, &more, sizeof(more), ORDER_TAG);
}

void round_begin(struct peer *peer)
{
	bytes_before_round = all_rails_bytes();
	order(peer, true);
	post_round(peer);
}

void await_traffic(void)
{
	AWAIT(all_rails_bytes() - bytes_before_round > 400 * KIB);
}

void round_end(struct peer *peer)
{
	for (int i = 0; i < 2 * ROUND_MESSAGES; i++) {
		struct weft_completion done = finish(peer->ep, 1);

		if (done.flags & WEFT_RECV)
			CHECK_EQ(done.data, done.label);
	}
}

void whole_round(struct peer *peer)
{
	round_begin(peer);
	round_end(peer);
}

static void check_nothing_doubled(struct peer *peer)
{
	struct weft_msg msg = { .peer = peer->id, .tag = ROUND_TAG };
	struct weft_completion info;

	CHECK(weft_peek(peer->ep, &msg, 0, &info, NULL) < 0);
}

void no_more_rounds(struct peer *peer)
{
	order(peer, false);
	recv_one(peer, SMALL, ORDER_TAG);
	check_nothing_doubled(peer);
}

void follow_rounds(struct peer *test)
{
	bool more;

	for (;;) {
		recv_into(test, &more, sizeof(more), ORDER_TAG);
		if (!more)
			break;
		post_round(test);
		round_end(test);
	}
	check_nothing_doubled(test);
	send_one(test, SMALL, ORDER_TAG);
}

#define ALL_TO_ALL_EPS 4
#define ALL_TO_ALL_LEN (70 * KIB + 3)

void large_all_to_all(struct peer *peer)
{
	struct weft_attr attr = { .share_rx = peer->ep };
	struct peer views[ALL_TO_ALL_EPS];

	for (int i = 0; i < ALL_TO_ALL_EPS; i++) {
		views[i] = *peer;
		peer_meet(&views[i], open_ep(&attr));
	}
	for (int i = 0; i < ALL_TO_ALL_EPS; i++) {
		for (int j = 0; j < ALL_TO_ALL_EPS; j++) {
			struct peer pair = { .ep = views[i].ep,
					     .id = views[j].id };

			post_recv(&pair, ALL_TO_ALL_LEN, 0);
			post_send(&pair, ALL_TO_ALL_LEN, 0);
		}
	}
	finish(peer->ep, 2 * ALL_TO_ALL_EPS * ALL_TO_ALL_EPS);
	peer_sync(peer);
	for (int i = 0; i < ALL_TO_ALL_EPS; i++)
		weft_close(views[i].ep);
}
