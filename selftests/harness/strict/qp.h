/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_QP_H
#define STRICT_QP_H

#include "device.h"

u32 strict_qp_report_sends(struct ib_qp *ib);
void strict_qp_free_slots(struct ib_qp *ib, bool send, u32 slots);
void strict_fail_qps(struct strict_dev *dev, struct ib_cq *cq);
void strict_flush_qps(struct strict_dev *dev);
void strict_set_qp_verbs(struct ib_device_ops *ops);

#endif /* STRICT_QP_H */
