// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sets, joins and collectives through libfabric, among three domains. */
#include <kselftest_harness.h>
#include <rdma/fi_collective.h>

#include "side.h"

#define SIZE 3
#define for_each_member(m) \
	for (struct member *m = members; m < members + SIZE; m++)

static struct member {
	struct side side;
	struct fid_eq *eq;
	struct fid_av_set *set;
	struct fid_mc *mc;
	int32_t in[SIZE], out[SIZE];
} members[SIZE];

static struct fid_av_set *new_set(struct member *m, fi_addr_t first,
				  fi_addr_t last, uint64_t stride)
{
	struct fi_av_set_attr attr = { .start_addr = first,
				       .end_addr = last,
				       .stride = stride };
	struct fid_av_set *set;

	OK(fi_av_set(m->side.av, &attr, &set, NULL));
	return set;
}

static void open_all(void)
{
	struct wishes wishes = { .caps = FI_MSG | FI_COLLECTIVE };
	struct fi_eq_attr attr = { .wait_obj = FI_WAIT_UNSPEC };

	for_each_member(m)
	{
		struct side *side = &m->side;

		side_prepare(side, &wishes);
		OK(fi_eq_open(side->fabric, &attr, &m->eq, NULL));
		OK(fi_endpoint(side->domain, side->info, &side->ep, NULL));
		OK(fi_ep_bind(side->ep, &side->av->fid, 0));
		OK(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
		OK(fi_ep_bind(side->ep, &m->eq->fid, 0));
		OK(fi_enable(side->ep));
	}
	for_each_member(m)
	{
		for_each_member(other) insert_name(m->side.av, other->side.ep);
		m->set = new_set(m, 0, SIZE - 1, 1);
	}
}

static void close_one(struct member *m)
{
	if (m->mc)
		OK(fi_close(&m->mc->fid));
	OK(fi_close(&m->set->fid));
	CHECK_EQ(fi_close(&m->eq->fid), -FI_EBUSY);
	OK(fi_close(&m->side.ep->fid));
	m->side.ep = NULL;
	OK(fi_close(&m->eq->fid));
	side_close(&m->side);
}

static int join(struct member *m)
{
	fi_addr_t world;

	OK(fi_av_set_addr(m->set, &world));
	return fi_join_collective(m->side.ep, world, m->set, 0, &m->mc, m);
}

static ssize_t await_join(struct member *m)
{
	struct fi_eq_entry entry;
	uint32_t type;
	ssize_t ret = fi_eq_sread(m->eq, &type, &entry, sizeof(entry),
				  hang_ms(), 0);

	if (ret < 0)
		return ret;
	CHECK(type == FI_JOIN_COMPLETE && entry.context == m);
	CHECK(entry.fid == &m->mc->fid);
	return 0;
}

/* Rank R's input is 10 R + 1, 10 R + 2 and so on. */
#define RUN(call, ...)                                                 \
	do {                                                           \
		for_each_member(m)                                     \
		{                                                      \
			struct fid_ep *ep = m->side.ep;                \
			fi_addr_t group = fi_mc_addr(m->mc);           \
                                                                       \
			for (int i = 0; i < SIZE; i++) {               \
				m->in[i] = 10 * (m - members) + i + 1; \
				m->out[i] = 0;                         \
			}                                              \
			OK(call);                                      \
		}                                                      \
		expect_all((int32_t[SIZE][SIZE]){ __VA_ARGS__ });      \
	} while (0)
#define BUFFERS(count) ep, m->in, count, NULL, m->out, NULL, group

static void expect_all(int32_t want[SIZE][SIZE])
{
	for_each_member(m)
	{
		struct fi_cq_tagged_entry entry = next_success(&m->side, NULL);

		CHECK(entry.op_context == m && (entry.flags & FI_COLLECTIVE));
		for (int i = 0; i < SIZE; i++)
			CHECK_EQ(m->out[i], want[m - members][i]);
	}
}

static void *copy_of_input(struct member *m)
{
	return memcpy(m->out, m->in, sizeof(m->in));
}

TEST(each_collective)
{
	open_all();
	for_each_member(m) OK(join(m));
	for_each_member(m) OK(await_join(m));

	RUN(fi_barrier(ep, group, m), {});
	RUN(fi_broadcast(ep, copy_of_input(m), 2, NULL, group, 1, FI_INT32, 0,
			 m),
	    { 11, 12, 3 }, { 11, 12, 13 }, { 11, 12, 23 });
	RUN(fi_allreduce(BUFFERS(2), FI_INT32, FI_SUM, 0, m), { 33, 36 },
	    { 33, 36 }, { 33, 36 });
	RUN(fi_reduce(BUFFERS(1), 2, FI_INT32, FI_MAX, 0, m), {}, {}, { 21 });
	RUN(fi_reduce_scatter(BUFFERS(3), FI_INT32, FI_SUM, 0, m), { 33 },
	    { 36 }, { 39 });
	RUN(fi_allgather(BUFFERS(1), FI_INT32, 0, m), { 1, 11, 21 },
	    { 1, 11, 21 }, { 1, 11, 21 });
	RUN(fi_gather(BUFFERS(1), 0, FI_INT32, 0, m), { 1, 11, 21 });
	RUN(fi_scatter(BUFFERS(1), 1, FI_INT32, 0, m), { 11 }, { 12 }, { 13 });
	RUN(fi_alltoall(BUFFERS(3), FI_INT32, 0, m), { 1, 11, 21 },
	    { 2, 12, 22 }, { 3, 13, 23 });

	for_each_member(m)
	{
		struct fid_ep *ep = m->side.ep;
		fi_addr_t group = fi_mc_addr(m->mc);

		EXPECT_EQ(-FI_EINVAL, fi_barrier(ep, group + 1, m));
		EXPECT_EQ(-FI_EINVAL, fi_alltoall(BUFFERS(2), FI_INT32, 0, m));
		EXPECT_EQ(-FI_EINVAL, fi_gather(BUFFERS(1), 7, FI_INT32, 0, m));
		EXPECT_EQ(-FI_EOPNOTSUPP,
			  fi_allreduce(BUFFERS(1), FI_FLOAT, FI_BOR, 0, m));
		EXPECT_EQ(-FI_EBUSY, fi_close(&ep->fid));
	}
	for_each_member(m) close_one(m);
}

/* Each makes the set { 2, 0 } by algebra, and member 1 is left out. */
TEST(sets_choose_members_and_ranks)
{
	open_all();
	for_each_member(m)
	{
		struct fid_av_set *even = new_set(m, 0, 2, 2);
		struct fid_av_set *zero = new_set(m, FI_ADDR_NOTAVAIL,
						  FI_ADDR_NOTAVAIL, 1);

		OK(fi_av_set_insert(zero, 0));
		EXPECT_EQ(-FI_EINVAL, fi_av_set_insert(zero, 0));
		EXPECT_EQ(-FI_EINVAL, fi_av_set_remove(zero, 1));
		OK(fi_av_set_intersect(m->set, even));
		OK(fi_av_set_diff(m->set, zero));
		OK(fi_av_set_union(m->set, zero));
		OK(fi_close(&even->fid));
		OK(fi_close(&zero->fid));
		EXPECT_EQ(m == &members[1] ? -FI_EINVAL : 0, join(m));
	}
	for (struct member *m = members; m < members + SIZE; m += 2) {
		OK(await_join(m));
		m->in[0] = m - members;
		OK(fi_allgather(m->side.ep, m->in, 1, NULL, m->out, NULL,
				fi_mc_addr(m->mc), FI_INT32, 0, m));
	}
	for (struct member *m = members; m < members + SIZE; m += 2) {
		expect(&m->side, m);
		EXPECT_TRUE(m->out[0] == 2 && m->out[1] == 0);
	}
	for_each_member(m) close_one(m);
}

TEST(a_failed_join_is_an_error_event)
{
	open_all();
	close_one(&members[SIZE - 1]);
	for (int i = 0; i < SIZE - 1; i++)
		OK(join(&members[i]));
	for (struct member *m = members; m < members + SIZE - 1; m++) {
		struct fi_eq_err_entry error = {};

		ASSERT_EQ(-FI_EAVAIL, await_join(m));
		ASSERT_EQ(sizeof(error), fi_eq_readerr(m->eq, &error, 0));
		EXPECT_TRUE(error.context == m && error.err == FI_ECONNRESET);
		close_one(m);
	}
}

TEST(query)
{
	struct fi_collective_attr attr = { .op = FI_SUM,
					   .datatype = FI_DOUBLE };
	struct side side;

	side_open(&side, NULL);
	EXPECT_FALSE(side.info->caps & FI_COLLECTIVE);
	OK(fi_query_collective(side.domain, FI_ALLREDUCE, &attr, 0));
	EXPECT_EQ(8, attr.datatype_attr.size);
	attr.datatype = FI_DOUBLE_COMPLEX;
	attr.op = FI_SUM;
	OK(fi_query_collective(side.domain, FI_ALLREDUCE, &attr, 0));
	EXPECT_EQ(16, attr.datatype_attr.size);
	attr.datatype = FI_LONG_DOUBLE;
	EXPECT_EQ(-FI_EOPNOTSUPP,
		  fi_query_collective(side.domain, FI_ALLREDUCE, &attr, 0));
	side_close(&side);
}

OFI_MAIN
