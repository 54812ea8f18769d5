/* SPDX-License-Identifier: GPL-2.0 */
/* The node's budget of lanes, and its users' shares. */
#ifndef WEFT_RDMA_LANE_QUOTA_H
#define WEFT_RDMA_LANE_QUOTA_H

#include "../../core/channel.h"

struct lane_user;

/**
 * struct weft_lane_charge - a lane as the budget counts it; under its lock
 * @chan: the lane's; not held, so it must be uncharged once that has failed
 * @user: NULL while it is not counted
 * @user_node: in that user's list
 * @idle_node: in the list of idle lanes, or empty
 */
struct weft_lane_charge {
	struct weft_channel *chan;
	struct lane_user *user;
	struct list_head user_node;
	struct list_head idle_node;
};

unsigned int weft_lane_budget(void);
int weft_lane_may_charge(kuid_t uid);
void weft_lane_charge_init(struct weft_lane_charge *charge,
			   struct weft_channel *chan);
struct weft_channel *weft_lane_charge(struct weft_lane_charge *charge);
void weft_lane_uncharge(struct weft_lane_charge *charge);
void weft_lane_set_idle(struct weft_lane_charge *charge, bool idle);

#endif /* WEFT_RDMA_LANE_QUOTA_H */
