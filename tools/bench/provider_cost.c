// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Small messages through the provider, on the model of the module, with the
 * calls that Open MPI makes. For callgrind, which counts inside measured().
 *
 * usage: provider_cost inject|send WINDOW ROUNDS
 */
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

#define WINDOW_MAX 64

struct side {
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
};

static long check(long result)
{
	if (result < 0) {
		fprintf(stderr, "provider_cost: %s\n", weft_strerror(result));
		exit(1);
	}
	return result;
}

static void open_side(struct side *side, struct fi_info *info)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED };
	struct fid_fabric *fabric;
	struct fid_domain *domain;

	check(fi_fabric(info->fabric_attr, &fabric, NULL));
	check(fi_domain(fabric, info, &domain, NULL));
	check(fi_av_open(domain, &(struct fi_av_attr){}, &side->av, NULL));
	check(fi_cq_open(domain, &cq_attr, &side->cq, NULL));
	check(fi_endpoint(domain, info, &side->ep, NULL));
	check(fi_ep_bind(side->ep, &side->av->fid, 0));
	check(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
	check(fi_enable(side->ep));
}

static void introduce(struct side *to, struct side *other)
{
	struct weft_addr name;
	size_t len = sizeof(name);

	check(fi_getname(&other->ep->fid, &name, &len));
	check(fi_av_insert(to->av, &name, 1, NULL, 0, NULL));
}

static void reap(struct side *side, long count)
{
	struct fi_cq_tagged_entry entries[WINDOW_MAX];

	while (count) {
		ssize_t taken = fi_cq_read(side->cq, entries, WINDOW_MAX);

		count -= taken == -FI_EAGAIN ? 0 : check(taken);
	}
}

static void one_round(struct side *tx, struct side *rx, bool inject, int window)
{
	static uint64_t out, in;

	for (int i = 0; i < window; i++)
		check(fi_trecv(rx->ep, &in, 8, NULL, 0, i, 0, &in));
	for (int i = 0; i < window; i++)
		check(inject ? fi_tinjectdata(tx->ep, &out, 8, 1, 0, i) :
			       fi_tsenddata(tx->ep, &out, 8, NULL, 1, 0, i,
					    &out));
	reap(rx, window);
	reap(tx, inject ? 0 : window);
}

static __attribute__((noinline)) void measured(struct side *tx, struct side *rx,
					       bool inject, int window,
					       long rounds)
{
	while (rounds--)
		one_round(tx, rx, inject, window);
}

int main(int argc, char **argv)
{
	long window = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
	struct fi_info *hints = fi_allocinfo(), *info;
	struct side tx, rx;

	if (window < 1 || window > WINDOW_MAX) {
		fputs("usage: provider_cost inject|send WINDOW ROUNDS\n",
		      stderr);
		return 2;
	}
	hints->caps = FI_TAGGED | FI_DIRECTED_RECV;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	check(fi_getinfo(FI_VERSION(1, 5), NULL, NULL, 0, hints, &info));
	open_side(&tx, info);
	open_side(&rx, info);
	introduce(&tx, &rx);
	introduce(&rx, &tx);
	one_round(&tx, &rx, false, 1);
	measured(&tx, &rx, !strcmp(argv[1], "inject"), window,
		 strtol(argv[3], NULL, 10));
	return 0;
}
