// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The provider's control calls: what it offers, and what it refuses. */
#include <rdma/fi_ext.h>

#include "selftests/harness/test.h"
#include "side.h"

static char logged[512];

static int always(const struct fi_provider *prov, enum fi_log_level level,
		  enum fi_log_subsys subsys, uint64_t flags)
{
	return !strcmp(prov->name, "weft");
}

static void keep(const struct fi_provider *prov, enum fi_log_level level,
		 enum fi_log_subsys subsys, const char *func, int line,
		 const char *text)
{
	snprintf(logged, sizeof(logged), "%s", text);
}

static void refused(struct fi_info *hints, const char *reason)
{
	struct fi_info *info;

	logged[0] = '\0';
	CHECK_EQ(fi_getinfo(API, NULL, NULL, 0, hints, &info), -FI_ENODATA);
	if (!strstr(logged, reason))
		fail("the log has '%s', without '%s'", logged, reason);
	fi_freeinfo(hints);
}

#define REFUSED(field, value, reason)                \
	do {                                         \
		struct fi_info *hints = new_hints(); \
                                                     \
		hints->field = (value);              \
		refused(hints, reason);              \
	} while (0)

TEST(unmet_hints_are_refused_and_logged)
{
	static struct fi_ops_log ops = { .size = sizeof(ops),
					 .enabled = always,
					 .log = keep };
	static struct fid_logging log = { .ops = &ops };

	OK(fi_import_log(API, 0, &log));
	REFUSED(caps, FI_TAGGED | FI_HMEM, "FI_HMEM");
	REFUSED(caps, FI_MSG | FI_MULTICAST, "FI_MULTICAST");
	REFUSED(addr_format, FI_SOCKADDR_IN, "addr_format");
	REFUSED(ep_attr->type, FI_EP_MSG, "type");
	REFUSED(ep_attr->tx_ctx_cnt, 2, "tx_ctx_cnt");
	REFUSED(ep_attr->auth_key_size, 8, "auth_key_size");
	REFUSED(tx_attr->inject_size, 1 << 20, "inject_size");
	REFUSED(tx_attr->op_flags, FI_COMMIT_COMPLETE, "op_flags");
	REFUSED(tx_attr->comp_order, FI_ORDER_STRICT, "comp_order");
	REFUSED(rx_attr->iov_limit, 257, "iov_limit");
	REFUSED(domain_attr->cq_data_size, 9, "cq_data_size");
	REFUSED(domain_attr->name, strdup("eth0"), "eth0");
}

TEST(the_offer_stands_alone_and_meets_itself)
{
	const uint64_t caps = FI_MSG | FI_TAGGED | FI_MULTI_RECV | FI_SOURCE |
			      FI_DIRECTED_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM;
	struct fi_info *info, *again;

	OK(fi_getinfo(API, NULL, NULL, 0, NULL, &info));
	EXPECT_STREQ("weft", info->fabric_attr->prov_name);
	EXPECT_EQ(NULL, info->next);
	EXPECT_EQ(caps, info->caps & caps);
	EXPECT_EQ(FI_PROGRESS_AUTO, info->domain_attr->data_progress);
	OK(fi_getinfo(API, NULL, NULL, 0, info, &again));
	EXPECT_EQ(info->caps, again->caps);
	fi_freeinfo(again);
	fi_freeinfo(info);
	EXPECT_EQ(-FI_ENODATA, fi_getinfo(API, "node1", "7", 0, NULL, &info));
}

TEST(only_what_was_asked_for_is_enabled)
{
	struct side side;

	side_open(&side, &(struct wishes){ .caps = FI_TAGGED | FI_SEND });
	EXPECT_EQ(0, side.info->caps & (FI_MSG | FI_RECV | FI_DIRECTED_RECV));
	EXPECT_EQ(FI_THREAD_DOMAIN, side.info->domain_attr->threading);
	EXPECT_EQ(-FI_EOPNOTSUPP,
		  fi_trecv(side.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 0, 0, NULL));
	side_close(&side);
}

TEST(bad_attributes)
{
	struct fi_cq_attr cq_attr = { .format = 99 };
	struct fid_cntr *cntr;
	struct fid_cq *cq;
	struct fid_av *av;
	struct side side;

	side_prepare(&side, NULL);
	EXPECT_EQ(-FI_EINVAL, fi_cq_open(side.domain, &cq_attr, &cq, NULL));
	cq_attr = (struct fi_cq_attr){ .wait_obj = FI_WAIT_MUTEX_COND };
	EXPECT_EQ(-FI_ENOSYS, fi_cq_open(side.domain, &cq_attr, &cq, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_cntr_open(side.domain,
					   &(struct fi_cntr_attr){ .flags = 1 },
					   &cntr, NULL));
	EXPECT_EQ(-FI_ENOSYS,
		  fi_av_open(side.domain, &(struct fi_av_attr){ .name = "x" },
			     &av, NULL));
	side.info->ep_attr->type = FI_EP_DGRAM;
	EXPECT_EQ(-FI_EINVAL,
		  fi_endpoint(side.domain, side.info, &side.ep, NULL));
	side_close(&side);
}

TEST(an_endpoint_takes_its_steps_in_order)
{
	struct side side, foreign;
	struct fid_ep *ep;

	side_prepare(&side, NULL);
	side_prepare(&foreign, NULL);
	OK(fi_endpoint(side.domain, side.info, &side.ep, NULL));
	ep = side.ep;
	EXPECT_EQ(-FI_EOPBADSTATE, fi_send(ep, NULL, 0, NULL, 0, NULL));
	EXPECT_EQ(-FI_EOPBADSTATE, fi_recv(ep, NULL, 0, NULL, 0, NULL));
	EXPECT_EQ(-FI_ENOAV, fi_enable(ep));
	EXPECT_EQ(-FI_EDOMAIN, fi_ep_bind(ep, &foreign.av->fid, 0));
	OK(fi_ep_bind(ep, &side.av->fid, 0));
	EXPECT_EQ(-FI_ENOCQ, fi_enable(ep));
	EXPECT_EQ(-FI_EDOMAIN, fi_ep_bind(ep, &foreign.cq->fid, FI_RECV));
	EXPECT_EQ(-FI_EBADFLAGS, fi_ep_bind(ep, &side.cq->fid, FI_PEEK));
	OK(fi_ep_bind(ep, &side.cq->fid, FI_TRANSMIT | FI_RECV));
	EXPECT_EQ(-FI_EINVAL, fi_ep_bind(ep, &side.cq->fid, FI_RECV));
	OK(fi_enable(ep));
	EXPECT_EQ(-FI_EOPBADSTATE, fi_ep_bind(ep, &side.av->fid, 0));

	EXPECT_EQ(-FI_EBUSY, fi_close(&side.cq->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&side.av->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&side.domain->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&side.fabric->fid));
	side_close(&side);
	side_close(&foreign);
}

TEST(bad_operations)
{
	static char large[WEFT_INJECT_MAX + 1];
	struct fi_msg_tagged msg = {};
	struct side a, b;

	open_twins(&a, &b, NULL);
	EXPECT_EQ(-FI_EINVAL, fi_tsend(a.ep, NULL, 0, NULL, 1, 0, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_tinject(a.ep, NULL, 0, FI_ADDR_UNSPEC, 0));
	EXPECT_EQ(-FI_EINVAL,
		  fi_trecv(a.ep, NULL, 0, NULL, 1ULL << 32, 0, 0, NULL));
	EXPECT_EQ(-FI_EMSGSIZE,
		  fi_tinject(a.ep, large, sizeof(large), a.other, 0));
	EXPECT_EQ(-FI_EBADFLAGS, fi_tsendmsg(a.ep, &msg, FI_PEEK));
	EXPECT_EQ(-FI_EBADFLAGS, fi_trecvmsg(a.ep, &msg, FI_DISCARD));
	EXPECT_EQ(-FI_EINVAL, fi_trecvmsg(a.ep, &msg, FI_CLAIM));
	msg.iov_count = 1ULL << 32;
	EXPECT_EQ(-FI_EINVAL, fi_tsendmsg(a.ep, &msg, 0));
	expect_nothing(&a);
	side_close(&a);
	side_close(&b);
}

TEST(a_region_takes_each_local_access_flag)
{
	static const uint64_t flags[] = { FI_SEND, FI_RECV, FI_READ, FI_WRITE,
					  FI_COLLECTIVE | FI_SEND | FI_RECV };
	struct side side;
	struct fid_mr *mr;

	side_prepare(&side, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		OK(fi_mr_reg(side.domain, logged, 8, flags[i], 0, 0, 0, &mr,
			     NULL));
		OK(fi_close(&mr->fid));
	}
	EXPECT_EQ(-FI_EINVAL, fi_mr_reg(side.domain, logged, 8, FI_PEEK, 0, 0,
					0, &mr, NULL));
	side_close(&side);
}

TEST(an_address_table_reuses_its_lowest_index)
{
	char names[3][FI_NAME_MAX] = {}, found[FI_NAME_MAX];
	size_t len = 0;
	fi_addr_t addrs[3];
	struct side a, b;
	int errors[3];

	side_open(&a, NULL);
	side_open(&b, NULL);
	EXPECT_EQ(-FI_ETOOSMALL, fi_getname(&a.ep->fid, NULL, &len));
	ASSERT_EQ(FI_NAME_MAX, len);
	OK(fi_getname(&a.ep->fid, names[0], &len));
	OK(fi_getname(&b.ep->fid, names[2], &len));

	EXPECT_EQ(2, fi_av_insert(a.av, names, 3, addrs, FI_SYNC_ERR, errors));
	EXPECT_EQ(0, addrs[0]);
	EXPECT_EQ(FI_ADDR_NOTAVAIL, addrs[1]);
	EXPECT_EQ(FI_EINVAL, errors[1]);
	EXPECT_EQ(1, addrs[2]);
	OK(fi_av_lookup(a.av, 1, found, &len));
	EXPECT_EQ(0, memcmp(found, names[2], len));

	OK(fi_av_remove(a.av, addrs, 1, 0));
	EXPECT_EQ(-FI_EINVAL, fi_av_remove(a.av, addrs, 1, 0));
	EXPECT_EQ(-FI_EINVAL, fi_av_lookup(a.av, 0, found, &len));
	EXPECT_EQ(-FI_EINVAL, fi_inject(a.ep, NULL, 0, 0));
	EXPECT_EQ(0, insert_name(a.av, a.ep));
	for (fi_addr_t addr = 2; addr < 100; addr++)
		EXPECT_EQ(addr, insert_name(a.av, b.ep));
	side_close(&a);
	side_close(&b);
}

TEST(an_event_queue_returns_what_was_written)
{
	struct fi_eq_attr attr = { .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct fi_eq_entry in = { .data = 7 }, out = {};
	struct side side;
	struct fid_eq *eq;
	struct fid *fid;
	uint32_t type;

	side_prepare(&side, NULL);
	OK(fi_eq_open(side.fabric, &attr, &eq, NULL));
	fid = &eq->fid;
	EXPECT_EQ(-FI_EAGAIN, fi_eq_sread(eq, &type, &out, sizeof(out), 1, 0));
	EXPECT_EQ(sizeof(in), fi_eq_write(eq, FI_NOTIFY, &in, sizeof(in), 0));
	EXPECT_EQ(-FI_ETOOSMALL, fi_eq_read(eq, &type, &out, 1, 0));
	EXPECT_EQ(0, fi_eq_read(eq, &type, NULL, 0, FI_PEEK));
	EXPECT_EQ(sizeof(in),
		  fi_eq_read(eq, &type, &out, sizeof(out), FI_PEEK));
	EXPECT_EQ(-FI_EAGAIN, fi_trywait(side.fabric, &fid, 1));
	EXPECT_EQ(sizeof(in), fi_eq_sread(eq, &type, &out, sizeof(out), -1, 0));
	EXPECT_EQ(7, out.data);
	EXPECT_EQ(0, fi_trywait(side.fabric, &fid, 1));
	OK(fi_close(fid));
	side_close(&side);
}

OFI_MAIN
