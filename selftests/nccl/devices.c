// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which devices the plug-in shows NCCL, for rails that no guest can have. */
#include <weft/rail.h>

#include "../harness/test.h"
#include "client.h"

#define BOTH_MEMORIES (NCCL_MEMORY_HOST | NCCL_MEMORY_DMABUF)

static struct weft_rail rails[] = {
	{ .device = "fast", .transport = "RoCE", .port = 1, .speed = 400000 },
	{ .device = "slow", .transport = "RoCE", .port = 1, .standby = true },
	{ .device = "fast", .transport = "RoCE", .port = 2, .speed = 400000 },
};

static int rails_result = ARRAY_SIZE(rails);

int __wrap_weft_rail_list(struct weft_rail *list, int max);

int __wrap_weft_rail_list(struct weft_rail *list, int max)
{
	memcpy(list, rails, sizeof(rails));
	return rails_result;
}

static struct nccl_properties_v8 start_and_describe(int dev)
{
	struct nccl_properties_v8 properties;
	struct client client;
	int count;

	CHECK_NCCL(client_init(&client, 8));
	CHECK_NCCL(client.calls.devices(&count));
	CHECK_EQ(count, 2);
	CHECK_NCCL(ncclNetPlugin_v8.properties(dev, &properties));
	return properties;
}

TEST(each_rail_is_a_device_unless_it_stands_by)
{
	struct nccl_properties_v8 first = start_and_describe(0);
	struct nccl_properties_v11 second;

	CHECK_NCCL(ncclNetPlugin_v11.properties(1, &second));
	EXPECT_STREQ(first.name, "fast");
	EXPECT_STREQ(second.name, "fast/2");
	EXPECT_EQ(second.port, 2);
	EXPECT_EQ(second.pci_path, NULL);
	EXPECT_EQ(second.speed, 400000);
	EXPECT_EQ(second.memories, BOTH_MEMORIES);
	EXPECT_EQ(second.max_group, NCCL_GROUP_MAX);
	EXPECT_EQ(second.members[0], 1);
	EXPECT_STREQ(client_warning, "");
}

/* A failover could take the flags of LL128 there. */
TEST(an_iwarp_rail_on_standby_keeps_buffers_on_the_host)
{
	strcpy(rails[1].transport, "iWARP");
	EXPECT_EQ(start_and_describe(0).memories, NCCL_MEMORY_HOST);
	EXPECT_NE(strstr(client_warning, "slow may write a flag"), NULL);
}

TEST(so_does_a_software_rail)
{
	rails[2].copies = true;
	EXPECT_EQ(start_and_describe(0).memories, NCCL_MEMORY_HOST);
}

TEST(it_says_why_it_cannot_start)
{
	struct client client;

	rails_result = 0;
	EXPECT_EQ(client_init(&client, 8), NCCL_SYSTEM_ERROR);
	EXPECT_NE(strstr(client_warning, "no rail is listening"), NULL);
	rails_result = -ENOKEY;
	EXPECT_EQ(client_init(&client, 11), NCCL_SYSTEM_ERROR);
	EXPECT_NE(strstr(client_warning, weft_strerror(-ENOKEY)), NULL);
}

TEST_HARNESS_MAIN
