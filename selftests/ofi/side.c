// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "side.h"

#ifdef __SANITIZE_ADDRESS__
#define PROVIDER_PATH "build/san/lib"
#else
#define PROVIDER_PATH "build/lib"
#endif

static const struct wishes defaults;

/* libfabric starts slowly, so do that once, before the harness forks. */
void load_provider(void)
{
	struct fi_info *info;

	setenv("FI_PROVIDER_PATH", PROVIDER_PATH, 1);
	setenv("FI_PROVIDER", "weft", 1);
	OK(fi_getinfo(API, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &info));
	fi_freeinfo(info);
}

struct fi_info *new_hints(void)
{
	struct fi_info *hints = fi_allocinfo();

	CHECK(hints);
	hints->fabric_attr->prov_name = strdup("weft");
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
				      FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	return hints;
}

void side_prepare(struct side *side, const struct wishes *wishes)
{
	const struct wishes *want = wishes ?: &defaults;
	struct fi_cntr_attr cntr_attr = { .wait_obj = FI_WAIT_FD };
	struct fi_av_attr av_attr = { .type = want->av_type };
	struct fi_cq_attr cq_attr = {
		.size = 1,
		.format = want->format ?: FI_CQ_FORMAT_TAGGED,
		.wait_obj = FI_WAIT_FD,
	};
	struct fi_info *hints = new_hints();

	*side = (struct side){};
	hints->caps = want->caps;
	hints->domain_attr->threading = want->threading ?: FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = want->progress ?:
							     FI_PROGRESS_MANUAL;
	hints->domain_attr->av_type = want->av_type;
	OK(fi_getinfo(API, NULL, NULL, 0, hints, &side->info));
	fi_freeinfo(hints);
	OK(fi_fabric(side->info->fabric_attr, &side->fabric, NULL));
	OK(fi_domain(side->fabric, side->info, &side->domain, NULL));
	OK(fi_av_open(side->domain, &av_attr, &side->av, NULL));
	OK(fi_cq_open(side->domain, &cq_attr, &side->cq, NULL));
	if (!want->counters)
		return;
	OK(fi_cntr_open(side->domain, &cntr_attr, &side->sent, NULL));
	OK(fi_cntr_open(side->domain, &cntr_attr, &side->received, NULL));
}

void side_open(struct side *side, const struct wishes *wishes)
{
	const struct wishes *want = wishes ?: &defaults;

	side_prepare(side, want);
	OK(fi_endpoint(side->domain, side->info, &side->ep, NULL));
	OK(fi_ep_bind(side->ep, &side->av->fid, 0));
	OK(fi_ep_bind(side->ep, &side->cq->fid,
		      FI_TRANSMIT | FI_RECV | want->bind_flags));
	if (want->counters) {
		OK(fi_ep_bind(side->ep, &side->sent->fid,
			      FI_SEND | FI_READ | FI_WRITE));
		OK(fi_ep_bind(side->ep, &side->received->fid, FI_RECV));
	}
	OK(fi_enable(side->ep));
}

void side_close(struct side *side)
{
	if (side->ep)
		OK(fi_close(&side->ep->fid));
	if (side->sent) {
		OK(fi_close(&side->sent->fid));
		OK(fi_close(&side->received->fid));
	}
	OK(fi_close(&side->cq->fid));
	OK(fi_close(&side->av->fid));
	OK(fi_close(&side->domain->fid));
	OK(fi_close(&side->fabric->fid));
	fi_freeinfo(side->info);
}

fi_addr_t insert_name(struct fid_av *av, struct fid_ep *ep)
{
	char name[FI_NAME_MAX];
	size_t len = sizeof(name);
	fi_addr_t addr;

	OK(fi_getname(&ep->fid, name, &len));
	CHECK_EQ(fi_av_insert(av, name, 1, &addr, 0, NULL), 1);
	return addr;
}

void open_twins(struct side *a, struct side *b, const struct wishes *wishes)
{
	side_open(a, wishes);
	side_open(b, wishes);
	a->other = insert_name(a->av, b->ep);
	b->other = insert_name(b->av, a->ep);
	a->twin = b;
	b->twin = a;
}

void side_meet(struct side *side, const struct wishes *wishes,
	       struct peer *peer)
{
	char name[FI_NAME_MAX];
	size_t len = sizeof(name);

	side_open(side, wishes);
	OK(fi_getname(&side->ep->fid, name, &len));
	peer_write(peer, name, len);
	peer_read(peer, name, len);
	CHECK_EQ(fi_av_insert(side->av, name, 1, &side->other, 0, NULL), 1);
}

static ssize_t read_one(struct side *side, void *entry, fi_addr_t *source)
{
	if (side->twin)
		fi_cq_read(side->twin->cq, NULL, 0);
	if (source)
		return fi_cq_readfrom(side->cq, entry, 1, source);
	return fi_cq_read(side->cq, entry, 1);
}

static ssize_t await_one(struct side *side, void *entry, fi_addr_t *source)
{
	uint64_t since = now_ms();
	ssize_t ret;

	while ((ret = read_one(side, entry, source)) == -FI_EAGAIN)
		check_hang(since, "a queue entry");
	return ret;
}

struct fi_cq_tagged_entry next_success(struct side *side, fi_addr_t *source)
{
	struct fi_cq_tagged_entry entry = {};
	struct fi_cq_err_entry error = {};

	if (await_one(side, &entry, source) == 1)
		return entry;
	fi_cq_readerr(side->cq, &error, 0);
	fail("operation %p: %s", error.op_context, fi_strerror(error.err));
}

struct fi_cq_err_entry next_error(struct side *side)
{
	struct fi_cq_tagged_entry entry;
	struct fi_cq_err_entry error = {};

	CHECK_EQ(await_one(side, &entry, NULL), -FI_EAVAIL);
	CHECK_EQ(fi_cq_readerr(side->cq, &error, 0), 1);
	return error;
}

void expect(struct side *side, void *context)
{
	CHECK_EQ(next_success(side, NULL).op_context, context);
}

void expect_nothing(struct side *side)
{
	struct fi_cq_tagged_entry entry;

	for (int i = 0; i < 20; i++)
		CHECK_EQ(read_one(side, &entry, NULL), -FI_EAGAIN);
}
