// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What NCCL requires of each of the plug-in's calls, on the model. */
#include <signal.h>
#include <sys/mman.h>

#include "../harness/test.h"
#include "../native/model/model.h"
#include "client.h"

#define SIZE (20 * KIB)

/* @from and @to are two communicators, with a connection between them. */
FIXTURE(conn)
{
	struct client from;
	struct client to;
	struct connection ends;
	void *mrs[NCCL_GROUP_MAX + 1];
};

FIXTURE_VARIANT(conn)
{
	int version;
	int node;
};

/* In version 8 one thread's connections share an endpoint, and so a node. */
FIXTURE_VARIANT_ADD(conn, v8){ 8, 0 };
FIXTURE_VARIANT_ADD(conn, v11_local){ 11, 0 };
FIXTURE_VARIANT_ADD(conn, v11_remote){ 11, 1 };

static void *register_host(FIXTURE_DATA(conn) * self)
{
	void *mr;

	CHECK_NCCL(self->to.calls.reg_mr(self->ends.recv, NULL, 0,
					 NCCL_MEMORY_HOST, &mr));
	return mr;
}

FIXTURE_SETUP(conn)
{
	char handle[NCCL_HANDLE_SIZE];
	void *listener;

	CHECK_NCCL(client_init(&self->from, variant->version));
	CHECK_NCCL(client_init(&self->to, variant->version));
	/* A first listener opens the receiver's endpoint, on its node. */
	model_set_node(variant->node);
	CHECK_NCCL(client_listen(&self->to, 0, handle, &listener));
	CHECK_NCCL(self->to.calls.close_listen(listener));
	model_set_node(0);
	self->ends = client_pair(&self->from, &self->to, 0);
	self->mrs[0] = register_host(self);
	for (int i = 1; i < ARRAY_SIZE(self->mrs); i++)
		self->mrs[i] = self->mrs[0];
}

FIXTURE_TEARDOWN(conn)
{
	CHECK_NCCL(self->to.calls.dereg_mr(self->ends.recv, self->mrs[0]));
	client_close(&self->to, self->ends);
	client_finalize(&self->from);
	client_finalize(&self->to);
}

static void *send_on(FIXTURE_DATA(conn) * self, void *data, int size, int tag)
{
	void *request;

	CHECK_NCCL(client_send(&self->from, self->ends.send, data, size, tag,
			       self->mrs[0], &request));
	return request;
}

static void *recv_on(FIXTURE_DATA(conn) * self, void *data, int size, int tag)
{
	void *request;

	CHECK_NCCL(client_recv(&self->to, self->ends.recv, 1, &data, &size,
			       &tag, self->mrs, &request));
	return request;
}

TEST_F(conn, tags_choose_the_buffer_in_a_group)
{
	static const int lengths[] = { SIZE, 0, 8, 8192, 8193, 1, 100, SIZE };
	static char in[NCCL_GROUP_MAX][SIZE], out[NCCL_GROUP_MAX][SIZE];
	void *data[NCCL_GROUP_MAX], *sends[NCCL_GROUP_MAX], *group;
	int sizes[NCCL_GROUP_MAX], tags[NCCL_GROUP_MAX];

	for (int i = 0; i < NCCL_GROUP_MAX; i++) {
		memset(out[i], i + 1, lengths[i]);
		data[i] = in[i];
		sizes[i] = SIZE;
		tags[i] = i - 1;
	}
	CHECK_NCCL(client_recv(&self->to, self->ends.recv, NCCL_GROUP_MAX, data,
			       sizes, tags, self->mrs, &group));
	for (int i = NCCL_GROUP_MAX; i--;) {
		ASSERT_FALSE(client_is_done(&self->to, group));
		sends[i] = send_on(self, out[i], lengths[i], tags[i]);
	}
	CHECK_NCCL(client_wait(&self->to, group, sizes));
	EXPECT_EQ(memcmp(sizes, lengths, sizeof(sizes)), 0);
	EXPECT_EQ(memcmp(in, out, sizeof(in)), 0);
	for (int i = 0; i < NCCL_GROUP_MAX; i++) {
		CHECK_NCCL(client_wait(&self->from, sends[i], sizes));
		EXPECT_EQ(sizes[0], lengths[i]);
	}
}

/* One more is put off, and is no error.  Twice, so that all are given back. */
TEST_F(conn, it_takes_32_full_groups_in_order)
{
	enum {
		COUNT = NCCL_REQUESTS_MAX * NCCL_GROUP_MAX
	};
	int in[COUNT], out[COUNT], sizes[NCCL_GROUP_MAX], tags[NCCL_GROUP_MAX];
	void *sends[COUNT], *groups[NCCL_REQUESTS_MAX], *data[NCCL_GROUP_MAX];

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < COUNT; i++) {
			int place = i % NCCL_GROUP_MAX;

			out[i] = i + round;
			sends[i] = send_on(self, &out[i], sizeof(int), place);
			data[place] = &in[i];
			sizes[place] = sizeof(int);
			tags[place] = place;
			if (place == NCCL_GROUP_MAX - 1)
				CHECK_NCCL(client_recv(
					&self->to, self->ends.recv,
					NCCL_GROUP_MAX, data, sizes, tags,
					self->mrs,
					&groups[i / NCCL_GROUP_MAX]));
		}
		EXPECT_EQ(send_on(self, out, 4, 0), NULL);
		EXPECT_EQ(recv_on(self, in, 4, 0), NULL);
		for (int i = 0; i < COUNT; i++)
			CHECK_NCCL(client_wait(&self->from, sends[i], NULL));
		for (int i = 0; i < NCCL_REQUESTS_MAX; i++)
			CHECK_NCCL(client_wait(&self->to, groups[i], NULL));
		EXPECT_EQ(memcmp(in, out, sizeof(in)), 0);
	}
}

TEST_F(conn, connections_do_not_mix)
{
	struct connection first = self->ends;
	int one = 1, two = 2, got = 0;
	void *early = recv_on(self, &got, sizeof(got), 0);

	self->ends = client_pair(&self->from, &self->to, 0);
	CHECK_NCCL(client_wait(&self->from, send_on(self, &two, 4, 0), NULL));
	EXPECT_FALSE(client_is_done(&self->to, early));
	client_close(&self->to, self->ends);
	self->ends = first;
	CHECK_NCCL(client_wait(&self->from, send_on(self, &one, 4, 0), NULL));
	CHECK_NCCL(client_wait(&self->to, early, NULL));
	EXPECT_EQ(got, one);
}

static struct {
	char *page;
	const char *expected;
	size_t before;
	int faults;
	bool in_order;
} watch;

/* The first store to the second page: has all before it been stored? */
static void watch_fault(int sig, siginfo_t *info, void *unused)
{
	watch.faults++;
	watch.in_order = info->si_addr == watch.page &&
			 !memcmp(watch.page - watch.before, watch.expected,
				 watch.before);
	mprotect(watch.page, PAGE, PROT_READ | PROT_WRITE);
}

/* memcpy() stores the start of a short buffer last. */
static void check_ordered(FIXTURE_DATA(conn) * self, int size, bool recv_first)
{
	struct sigaction action = { .sa_sigaction = watch_fault,
				    .sa_flags = SA_SIGINFO | SA_RESETHAND };
	char *map = mmap(NULL, SIZE + PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *send, *recv = NULL;
	static char out[SIZE];

	memset(out, 0x5a, size);
	watch = (typeof(watch)){ .page = map + PAGE,
				 .expected = out,
				 .before = 512 };
	CHECK_SYS(mprotect(watch.page, PAGE, PROT_READ));
	CHECK_SYS(sigaction(SIGSEGV, &action, NULL));
	if (recv_first)
		recv = recv_on(self, watch.page - watch.before, size, 0);
	send = send_on(self, out, size, 0);
	recv = recv ?: recv_on(self, watch.page - watch.before, size, 0);
	CHECK_NCCL(client_wait(&self->to, recv, NULL));
	CHECK_NCCL(client_wait(&self->from, send, NULL));
	CHECK_EQ(watch.faults, 1);
	CHECK(watch.in_order);
	CHECK(!memcmp(watch.page - watch.before, out, size));
	munmap(map, SIZE + PAGE);
}

/* Only a long message from another node is left to a NIC. */
TEST_F(conn, the_cpu_stores_no_flag_before_its_data)
{
	for (int recv_first = 0; recv_first < 2; recv_first++) {
		check_ordered(self, 1024, recv_first);
		if (!variant->node)
			check_ordered(self, SIZE, recv_first);
	}
}

TEST_F(conn, a_send_longer_than_its_receive_is_an_error)
{
	char in[16] = "", out[16] = "0123456789abcde";
	void *recv = recv_on(self, in, 8, 0), *later;

	send_on(self, out, sizeof(out), 0);
	EXPECT_EQ(client_wait(&self->to, recv, NULL), NCCL_INVALID_USAGE);
	EXPECT_NE(strstr(client_warning, weft_strerror(-EMSGSIZE)), NULL);
	EXPECT_EQ(in[8], 0);
	EXPECT_EQ(client_recv(&self->to, self->ends.recv, 1, &(void *){ in },
			      &(int){ 8 }, &(int){ 0 }, self->mrs, &later),
		  NCCL_INVALID_USAGE);
}

TEST_F(conn, an_abort_spares_other_communicators)
{
	struct client doomed;
	struct connection ends;
	int in = 0, out = 7;
	void *request;

	CHECK_NCCL(client_init(&doomed, 11));
	ends = client_pair(&doomed, &doomed, 0);
	CHECK_NCCL(client_recv(&doomed, ends.recv, 1, &(void *){ &in },
			       &(int){ 4 }, &(int){ 0 }, self->mrs, &request));
	client_close(&doomed, ends);
	client_finalize(&doomed);

	request = recv_on(self, &in, sizeof(in), 0);
	CHECK_NCCL(client_wait(&self->from, send_on(self, &out, 4, 0), NULL));
	CHECK_NCCL(client_wait(&self->to, request, NULL));
	EXPECT_EQ(in, out);
}

/* An abort deregisters and frees a buffer, and only then closes. */
TEST_F(conn, a_deregistered_buffer_is_left_alone)
{
	static char in[2][SIZE], out[SIZE];
	void *recv = recv_on(self, in[0], SIZE, 0);

	recv_on(self, in[1], SIZE, 1);
	/* Other registrations come and go while requests are under way. */
	CHECK_NCCL(
		self->to.calls.dereg_mr(self->ends.recv, register_host(self)));
	ASSERT_FALSE(client_is_done(&self->to, recv));

	memset(out, 1, SIZE);
	model_pause(true);
	send_on(self, out, 8, 0);
	send_on(self, out, SIZE, 1);
	model_pause(false);
	CHECK_NCCL(self->to.calls.dereg_mr(self->ends.recv, self->mrs[0]));
	self->mrs[0] = NULL;
	memset(in, 0, sizeof(in));
	client_close(&self->to, self->ends);
	self->ends = (struct connection){};
	EXPECT_EQ(memchr(in, 1, sizeof(in)), NULL);
}

#define EXPECT_REFUSED(call, result, words)                     \
	do {                                                    \
		EXPECT_EQ(call, result);                        \
		EXPECT_NE(strstr(client_warning, words), NULL); \
	} while (0)

TEST_F(conn, bad_arguments_are_named)
{
	int sizes[NCCL_GROUP_MAX + 1] = {}, tags[NCCL_GROUP_MAX + 1] = {};
	char handle[NCCL_HANDLE_SIZE] = "a socket's handle";
	void *data[NCCL_GROUP_MAX + 1] = {}, *out;
	struct client *to = &self->to;

	EXPECT_REFUSED(client_connect(to, 0, handle, &out),
		       NCCL_INVALID_ARGUMENT, "another network");
	EXPECT_REFUSED(client_listen(to, 2, handle, &out),
		       NCCL_INVALID_ARGUMENT, "no device 2");
	EXPECT_REFUSED(client_listen(to, -1, handle, &out),
		       NCCL_INVALID_ARGUMENT, "no device -1");
	EXPECT_REFUSED(to->calls.reg_mr(self->ends.recv, handle, 8,
					NCCL_MEMORY_GPU, &out),
		       NCCL_INVALID_ARGUMENT, "dma-buf");
	EXPECT_REFUSED(client_recv(to, self->ends.recv, NCCL_GROUP_MAX + 1,
				   data, sizes, tags, self->mrs, &out),
		       NCCL_INVALID_ARGUMENT, "9 buffers");
	EXPECT_REFUSED(client_send(&self->from, self->ends.send, handle, -1, 0,
				   NULL, &out),
		       NCCL_INVALID_ARGUMENT, "is longer than");
}

TEST_F(conn, connect_and_accept_do_not_wait)
{
	char handle[NCCL_HANDLE_SIZE];
	void *listener, *conn = handle;

	CHECK_NCCL(client_listen(&self->to, 0, handle, &listener));
	CHECK_NCCL(self->to.calls.accept(listener, &conn, NULL));
	EXPECT_EQ(conn, NULL);
	/* Nothing crosses the wire, and NCCL gives the connection up. */
	model_pause(true);
	CHECK_NCCL(client_connect(&self->from, 0, handle, &conn));
	model_pause(false);
	if (variant->node)
		EXPECT_EQ(conn, NULL);
	CHECK_NCCL(self->from.calls.close_send(conn));
	CHECK_NCCL(self->to.calls.close_listen(listener));
}

TEST_HARNESS_MAIN
