// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Callers on weft's port that are not this release of weft. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <sys/resource.h>

#include "../harness/test.h"
#include "fabric.h"

#define PORT "9338"
#define CALLS 30
#define HALF_OPEN_MAX 128
/* With Debian's libsiw, one process gets only some 30 queue pairs. */
#define CALLERS 6

struct greeting {
	char magic[4];
	uint16_t version;
	uint8_t rest[26];
};

/* Returns the connection if node0 accepts it. */
static struct rdma_cm_id *call(const char *magic, uint16_t version)
{
	struct rdma_addrinfo *found, hints = { .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 } };
	struct greeting greeting = { .version = htole16(version) };
	struct rdma_conn_param param = { .private_data = &greeting,
					 .private_data_len = sizeof(greeting) };
	struct rdma_cm_id *id;

	memcpy(greeting.magic, magic, sizeof(greeting.magic));
	arc4random_buf(greeting.rest + 2, sizeof(greeting.rest) - 2);
	CHECK_SYS(rdma_getaddrinfo("10.0.0.1", PORT, &hints, &found));
	CHECK_SYS(rdma_create_ep(&id, found, NULL, &attr));
	rdma_freeaddrinfo(found);
	if (!rdma_connect(id, &param))
		return id;
	rdma_destroy_ep(id);
	return NULL;
}

static void call_as_another_version(struct peer *test)
{
	for (int i = 0; i < CALLS; i++)
		CHECK(!call(i % 2 ? "warp" : "weft", 1));
}

/* The log's limit on its rate starts afresh with the module. */
TEST(another_version_is_refused_and_logged_sparingly)
{
	struct peer caller;

	NEED_NODE(1);
	unload_module();
	load_module(true);
	shell("dmesg | grep -c 'weft: .*10.0.0.2' >/tmp/logged || true");
	peer_spawn(&caller, 1, call_as_another_version, 0);
	peer_join(&caller);
	EXPECT_EQ(CALLS, counter(NULL, "rdma.refusals"));
	shell("n=$(($(dmesg | grep -c 'weft: .*10.0.0.2') - $(cat /tmp/logged)));"
	      "[ $n -ge 1 ] && [ $n -lt %d ]",
	      CALLS);
	shell("dmesg | grep -q 'weft: .*10.0.0.2.*version'");
}

/* None of these ever proves the key. */
static void call_and_say_nothing(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < HALF_OPEN_MAX / CALLERS + 2; i++)
		call("weft", 1);
	peer_sync(test);
	/* The connections stay until the test has seen them dropped. */
	peer_sync(test);
}

TEST(silent_callers_are_bounded_and_dropped)
{
	struct peer callers[CALLERS], peer;

	NEED_NODE(1);
	for (int i = 0; i < CALLERS; i++)
		peer_spawn(&callers[i], 1, call_and_say_nothing, 0);
	for (int i = 0; i < 2 * CALLERS; i++)
		peer_sync(&callers[i % CALLERS]);
	shell("[ $(rdma resource show qp | grep -c ' type RC ') -le %d ]",
	      HALF_OPEN_MAX + 1);
	peer_start(&peer, open_ep(NULL), 1, exchange, 0);
	exchange(&peer);
	AWAIT(!system(
		"[ $(rdma resource show qp | grep -c ' type RC ') = 1 ]"));
	peer_join(&peer);
	for (int i = 0; i < CALLERS; i++) {
		peer_sync(&callers[i]);
		peer_join(&callers[i]);
	}
}

CLUSTER_MAIN
