/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One side of a conversation through libfabric, for the provider's tests. */
#ifndef OFI_SIDE_H
#define OFI_SIDE_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include "selftests/harness/check.h"
#include "selftests/harness/pattern.h"
#include "selftests/harness/peer.h"

#define API FI_VERSION(1, 17)
#define OK(call) CHECK_EQ(call, 0)
#define CONTEXT(n) ((void *)(uintptr_t)(n))

#define OFI_MAIN                                     \
	int main(int argc, char **argv)              \
	{                                            \
		load_provider();                     \
		peers_init(argc, argv);              \
		return test_harness_run(argc, argv); \
	}

/* Repeat an operation of @side while there is no room for it. */
#define POST(side, call)                                 \
	do {                                             \
		uint64_t since_ = now_ms();              \
		ssize_t ret_;                            \
                                                         \
		while ((ret_ = (call)) == -FI_EAGAIN) {  \
			fi_cq_read((side)->cq, NULL, 0); \
			check_hang(since_, #call);       \
		}                                        \
		OK(ret_);                                \
	} while (0)

/* Zero is the default: all capabilities, no locks, one tagged queue. */
struct wishes {
	uint64_t caps;
	uint64_t bind_flags;
	enum fi_threading threading;
	enum fi_progress progress;
	enum fi_cq_format format;
	enum fi_av_type av_type;
	bool counters;
};

struct side {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_cntr *sent, *received;
	struct fid_ep *ep;
	fi_addr_t other;
	/* The other side, if it is in this process and needs progress. */
	struct side *twin;
};

void load_provider(void);
struct fi_info *new_hints(void);

/* Everything but the endpoint; and everything. @wishes may be NULL. */
void side_prepare(struct side *side, const struct wishes *wishes);
void side_open(struct side *side, const struct wishes *wishes);
void side_close(struct side *side);

fi_addr_t insert_name(struct fid_av *av, struct fid_ep *ep);
/* Open two sides in this process that know each other. */
void open_twins(struct side *a, struct side *b, const struct wishes *wishes);
/* On both sides: open, and exchange addresses with another process. */
void side_meet(struct side *side, const struct wishes *wishes,
	       struct peer *peer);

/* Each waits for the next entry, which must be of its kind. */
struct fi_cq_tagged_entry next_success(struct side *side, fi_addr_t *source);
struct fi_cq_err_entry next_error(struct side *side);
/* The same, for a success with @context. */
void expect(struct side *side, void *context);
void expect_nothing(struct side *side);

#endif /* OFI_SIDE_H */
