/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_DEVICE_H
#define STRICT_DEVICE_H

#include "profile.h"
#include "rxe.h"

/*
 * struct strict_dev - an rxe device that forgives nothing
 * @rxe: first, since the RDMA core frees it
 * @profile: its family
 * @fatal: it has failed for good
 * @lock: protects the lists, and is held while events are raised
 * @qp_list: of &struct strict_qp
 * @cq_list: of &struct strict_cq
 * @page_lists: of its fast registrations, by their index in rxe's pool
 * @posted_lock: protects @posted
 * @posted: its writes to other devices that have not landed
 * @debugfs: its folder
 */
struct strict_dev {
	struct rxe_dev rxe;
	struct strict_profile profile;
	bool fatal;
	spinlock_t lock; /* see above */
	struct list_head qp_list;
	struct list_head cq_list;
	struct xarray page_lists;
	struct mutex posted_lock; /* see above */
	struct list_head posted;
	struct dentry *debugfs;

	/* Its files there, which Documentation/testing.rst describes */
	atomic_t mrs, mrs_peak, mr_allocs, mrs_waiting, qps, cqs, srqs;
	atomic_t receives_lost, violations, tolerant, control_us, hold_mrs;
	atomic_t fail_alloc_mr, fail_dereg_mr, fail_create_qp, fail_destroy_qp;
	atomic_t writes_posted;
};

/* rxe's own verbs */
extern struct ib_device_ops strict_rxe;

static inline struct strict_dev *to_strict_dev(struct ib_device *ib)
{
	return container_of(ib, struct strict_dev, rxe.ib_dev);
}

typeof(_ib_alloc_device) strict_alloc_device;
typeof(ib_register_device) strict_register_device;
typeof(ib_dispatch_event) strict_dispatch_port_event;
typeof(rxe_icrc_generate) strict_seal_packet;
typeof(rxe_icrc_check) strict_check_packet;

__printf(2, 3) void strict_violation(struct strict_dev *dev, const char *format,
				     ...);
int strict_command(struct strict_dev *dev, atomic_t *failures);
int strict_create_command(struct strict_dev *dev, atomic_t *failures);
int strict_set_speed(struct strict_dev *dev, u64 gbps);
void strict_fail_device(struct strict_dev *dev);

#endif /* STRICT_DEVICE_H */
