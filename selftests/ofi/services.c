// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A node and a service in place of an address. */
#include "selftests/harness/test.h"
#include "side.h"

static struct fi_info *get_info(const struct side *side, const char *node,
				const char *service, uint64_t flags)
{
	struct fi_info *info;

	OK(fi_getinfo(API, node, service, flags, side->info, &info));
	return info;
}

/* Returns what fi_enable() does. */
static int side_listen(struct side *side, const char *service)
{
	struct fi_info *info;

	side_prepare(side, NULL);
	info = get_info(side, NULL, service, FI_SOURCE);
	OK(fi_endpoint(side->domain, info, &side->ep, NULL));
	fi_freeinfo(info);
	OK(fi_ep_bind(side->ep, &side->av->fid, 0));
	OK(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
	return fi_enable(side->ep);
}

static void send_to_service(struct side *side, const char *node)
{
	struct fi_info *info;

	side_open(side, NULL);
	info = get_info(side, node, "7471", 0);
	CHECK_EQ(fi_av_insert(side->av, info->dest_addr, 1, &side->other, 0,
			      NULL),
		 1);
	fi_freeinfo(info);
	POST(side, fi_tsend(side->ep, "hi", 3, NULL, side->other, 5, side));
	expect(side, side);
}

static void receive_greeting(struct side *side)
{
	char text[3] = "";

	OK(fi_trecv(side->ep, text, 3, NULL, FI_ADDR_UNSPEC, 5, 0, side));
	expect(side, side);
	CHECK(!strcmp(text, "hi"));
}

TEST(a_service_on_this_node)
{
	char name[FI_NAME_MAX], found[FI_NAME_MAX];
	struct side server, client;
	size_t len = sizeof(name);
	fi_addr_t addr;
	int err;

	OK(side_listen(&server, "7471"));
	send_to_service(&client, "localhost");
	receive_greeting(&server);

	ASSERT_EQ(1, fi_av_insertsvc(client.av, NULL, "7471", &addr, 0, NULL));
	OK(fi_getname(&server.ep->fid, name, &len));
	OK(fi_av_lookup(client.av, addr, found, &len));
	EXPECT_EQ(0, memcmp(name, found, len));
	side_close(&server);
	EXPECT_EQ(0, fi_av_insertsvc(client.av, NULL, "7471", &addr,
				     FI_SYNC_ERR, &err));
	EXPECT_EQ(ESRCH, err);
	EXPECT_EQ(FI_ADDR_NOTAVAIL, addr);
	side_close(&client);
}

TEST(refusals)
{
	static const char longest[] =
		"x12345678901234567890123456789012345678901234567";
	struct side sides[4];
	struct fi_info *info;

	OK(side_listen(&sides[0], longest + 1));
	EXPECT_EQ(-FI_EADDRINUSE, side_listen(&sides[1], longest + 1));
	OK(side_listen(&sides[2], "0"));
	OK(side_listen(&sides[3], "0"));
	fi_freeinfo(get_info(&sides[2], NULL, longest + 1, 0));
	EXPECT_EQ(-FI_ENODATA,
		  fi_getinfo(API, NULL, longest, FI_SOURCE, NULL, &info));
	EXPECT_EQ(-FI_ENODATA, fi_getinfo(API, NULL, "0", 0, NULL, &info));
	EXPECT_EQ(-FI_ENODATA, fi_getinfo(API, "node0", NULL, 0, NULL, &info));
	EXPECT_EQ(-FI_ENODATA,
		  fi_getinfo(API, "nowhere", longest + 1, 0, NULL, &info));
	for (int i = 0; i < 4; i++)
		side_close(&sides[i]);
}

/* The model's build has no peers. */
#ifndef __SANITIZE_ADDRESS__
static void serve(struct peer *test)
{
	struct side side;

	OK(side_listen(&side, "7471"));
	peer_sync(test);
	receive_greeting(&side);
	peer_sync(test);
	side_close(&side);
}

TEST(a_service_on_another_node)
{
	struct side side;
	struct peer peer;

	NEED_NODE(1);
	peer_spawn(&peer, 1, serve, 0);
	peer_sync(&peer);
	send_to_service(&side, "node1");
	peer_sync(&peer);
	side_close(&side);
	peer_join(&peer);
}
#endif

OFI_MAIN
