// SPDX-License-Identifier: GPL-2.0
/*
 * Quality of service.  On RoCE and InfiniBand the dialer's request carries the
 * path, and the listener answers in the same class and on the same level.  On
 * iWARP the listener needs the class too.
 */
#include <linux/moduleparam.h>
#include <net/ipv6.h>

#include "rail.h"

struct qos_param {
	int value;
	int max;
};

static struct qos_param traffic_class = { .value = -1, .max = 255 };
static struct qos_param service_level = { .value = -1, .max = 15 };

static int qos_param_set(const char *text, const struct kernel_param *kp)
{
	struct qos_param *param = kp->arg;
	int value;

	if (kstrtoint(text, 0, &value) || value < -1 || value > param->max) {
		pr_err("%s: give a number from 0 to %d, or -1 for the default\n",
		       kp->name, param->max);
		return -EINVAL;
	}
	WRITE_ONCE(param->value, value);
	weft_rails_scan();
	return 0;
}

static int qos_param_get(char *buf, const struct kernel_param *kp)
{
	const struct qos_param *param = kp->arg;

	return scnprintf(buf, PAGE_SIZE, "%d\n", param->value);
}

static const struct kernel_param_ops qos_param_ops = {
	.set = qos_param_set,
	.get = qos_param_get,
};
module_param_cb(traffic_class, &qos_param_ops, &traffic_class, 0644);
MODULE_PARM_DESC(
	traffic_class,
	"IP's ToS byte, or InfiniBand's QoS class; -1 for the default");
module_param_cb(service_level, &qos_param_ops, &service_level, 0644);
MODULE_PARM_DESC(service_level, "The service level; -1 for the path's own");

struct weft_qos weft_qos_wanted(void)
{
	return (struct weft_qos){
		.traffic_class = READ_ONCE(traffic_class.value),
		.service_level = READ_ONCE(service_level.value),
	};
}

/* Before @id listens, or resolves its route. */
void weft_qos_set_class(struct rdma_cm_id *id, struct weft_qos qos)
{
	if (qos.traffic_class >= 0)
		rdma_set_service_type(id, qos.traffic_class);
}

/* After @id has resolved its route, which on iWARP has no path record. */
void weft_qos_set_level(struct rdma_cm_id *id, struct weft_qos qos)
{
	if (qos.service_level >= 0 && id->route.path_rec)
		id->route.path_rec->sl = qos.service_level;
}

static int qos_resolve_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	complete(id->context);
	return 0;
}

/*
 * Fill in what @qos leaves to rdma_cm, for the RoCE port with the address @ip.
 * configfs shows default_roce_tos only while root keeps a folder for the
 * device, so resolve a route from the port to itself.  That sends no packet.
 */
void weft_qos_resolve_roce(struct weft_qos *qos, const struct in6_addr *ip)
{
	struct sockaddr_storage self = {};
	DECLARE_COMPLETION_ONSTACK(resolved);
	struct rdma_cm_id *id;

	id = weft_bind_id(qos_resolve_event, &resolved, ip, 0);
	if (IS_ERR(id))
		return;
	self.ss_family = id->route.addr.src_addr.ss_family;
	weft_qos_set_class(id, *qos);
	if (id->device && rdma_protocol_roce(id->device, id->port_num) &&
	    !rdma_resolve_addr(id, NULL, (struct sockaddr *)&self, 0) &&
	    !wait_for_completion_killable(&resolved) &&
	    !rdma_resolve_route(id, 1)) {
		weft_qos_set_level(id, *qos);
		qos->traffic_class = id->route.path_rec->traffic_class;
		qos->service_level = id->route.path_rec->sl;
	}
	rdma_destroy_id(id);
}
