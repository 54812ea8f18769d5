/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_CQ_H
#define STRICT_CQ_H

#include "device.h"

typeof(rxe_cq_post) strict_complete_send;
typeof(rxe_cq_post) strict_complete_receive;

void strict_cq_forget(struct ib_cq *ib, struct ib_qp *qp);
void strict_fail_cqs(struct strict_dev *dev);
void strict_set_cq_verbs(struct ib_device_ops *ops);

#endif /* STRICT_CQ_H */
