// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* fi_getinfo(): what the provider offers, narrowed to what was asked. */
#include <limits.h>
#include <weft/rma.h>

#include "ofi.h"

#define MESSAGES (FI_MSG | FI_TAGGED)
#define REACH (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define ONE_SIDED (FI_RMA | FI_ATOMIC)
#define ACCESS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define TX_CAPS (FI_SEND | FI_READ | FI_WRITE | FI_FENCE)
#define RX_CAPS                                                   \
	(FI_RECV | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE | \
	 FI_REMOTE_READ | FI_REMOTE_WRITE)
#define ORDER                                                       \
	(FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | \
	 FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

/* weft chooses keys that cannot be guessed, for memory that is mapped. */
#define MR_MODE (FI_MR_PROV_KEY | FI_MR_ALLOCATED)

/* Set by a utility provider that looks for another to run on top of. */
#define LAYERING (1ULL << 59)

/* Programs allocate by a queue's size, so the most is given only on request. */
#define QUEUE_SIZE_DEFAULT 131072

#define OLDEST_API FI_VERSION(1, 5)

static struct fi_tx_attr prov_tx_attr = {
	.caps = MESSAGES | ONE_SIDED | FI_COLLECTIVE | TX_CAPS,
	.op_flags = WFI_TX_OP_FLAGS,
	.msg_order = ORDER,
	.inject_size = WEFT_INJECT_MAX,
	.size = WEFT_OPS_MAX / 2,
	.iov_limit = WEFT_IOV_MAX,
	.rma_iov_limit = 1,
};

static struct fi_rx_attr prov_rx_attr = {
	.caps = MESSAGES | ONE_SIDED | FI_COLLECTIVE | RX_CAPS,
	.op_flags = WFI_RX_OP_FLAGS,
	.msg_order = ORDER,
	.size = WEFT_OPS_MAX / 2,
	.iov_limit = WEFT_IOV_MAX,
};

static struct fi_ep_attr prov_ep_attr = {
	.type = FI_EP_RDM,
	/* "weft", with the top bit that marks a provider's own protocol */
	.protocol = 1U << 31 | 0x77656674,
	.protocol_version = 1,
	.max_msg_size = SSIZE_MAX,
	.max_order_raw_size = sizeof(uint64_t),
	.max_order_war_size = sizeof(uint64_t),
	.max_order_waw_size = sizeof(uint64_t),
	.mem_tag_format = 0xaaaaaaaaaaaaaaaa, /* 64 fields of one bit */
	.tx_ctx_cnt = 1,
	.rx_ctx_cnt = 1,
};

static struct fi_domain_attr prov_domain_attr = {
	.name = WFI_NAME,
	.threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_AUTO,
	.data_progress = FI_PROGRESS_AUTO,
	.resource_mgmt = FI_RM_ENABLED,
	.av_type = FI_AV_TABLE,
	.mr_key_size = sizeof(uint64_t),
	.cq_data_size = sizeof(uint64_t),
	.cq_cnt = 2 * WFI_EPS_MAX,
	.ep_cnt = WFI_EPS_MAX,
	.tx_ctx_cnt = WFI_EPS_MAX,
	.rx_ctx_cnt = WFI_EPS_MAX,
	.max_ep_tx_ctx = 1,
	.max_ep_rx_ctx = 1,
	.max_ep_srx_ctx = WFI_EPS_MAX,
	.cntr_cnt = WFI_DIRECTIONS * WFI_EPS_MAX,
	.mr_iov_limit = 1,
	.mr_cnt = WEFT_REGIONS_MAX,
	.caps = REACH,
};

static struct fi_fabric_attr prov_fabric_attr = {
	.name = WFI_NAME,
};

/* As a hint, all zeroes ask for no address in particular. */
static struct weft_addr any_address;

const struct fi_info wfi_prov_info = {
	.src_addr = &any_address,
	.src_addrlen = sizeof(any_address),
	.caps = MESSAGES | ONE_SIDED | FI_COLLECTIVE | TX_CAPS | RX_CAPS |
		REACH,
	.tx_attr = &prov_tx_attr,
	.rx_attr = &prov_rx_attr,
	.ep_attr = &prov_ep_attr,
	.domain_attr = &prov_domain_attr,
	.fabric_attr = &prov_fabric_attr,
};

/* The capabilities that were asked for, and those that they imply. */
uint64_t wfi_caps(uint64_t asked)
{
	uint64_t caps = asked | REACH;

	if (!asked)
		return wfi_prov_info.caps & ~(FI_FENCE | FI_COLLECTIVE);
	if (!(caps & (MESSAGES | ONE_SIDED)))
		caps |= MESSAGES;
	if ((caps & MESSAGES) && !(caps & (FI_SEND | FI_RECV)))
		caps |= FI_SEND | FI_RECV;
	if ((caps & ONE_SIDED) && !(caps & ACCESS))
		caps |= ACCESS;
	return caps;
}

static bool hints_allow_mr_mode(const struct fi_info *hints)
{
	return hints->domain_attr &&
	       (hints->domain_attr->mr_mode & MR_MODE) == MR_MODE;
}

/* The capabilities to answer @hints with, or 0 if they cannot be had. */
static uint64_t info_caps_for(const struct fi_info *hints)
{
	uint64_t caps = wfi_caps(hints ? hints->caps : 0);

	if ((caps & FI_FENCE) && (caps & FI_SEND)) {
		wfi_info(FABRIC,
			 "FI_FENCE orders no sends, so it excludes FI_SEND\n");
		return 0;
	}
	if (!hints || !(caps & ONE_SIDED) || hints_allow_mr_mode(hints))
		return caps;
	if (!hints->caps)
		return caps & ~(ONE_SIDED | ACCESS);
	wfi_info(
		FABRIC,
		"FI_RMA and FI_ATOMIC need FI_MR_PROV_KEY and FI_MR_ALLOCATED in mr_mode\n");
	return 0;
}

static void domain_attr_apply_hints(struct fi_domain_attr *attr,
				    const struct fi_domain_attr *hint)
{
	attr->domain = hint->domain;
	attr->threading = hint->threading ?: attr->threading;
	attr->control_progress = hint->control_progress ?: FI_PROGRESS_AUTO;
	attr->av_type = hint->av_type ?: attr->av_type;
	/* FI_THREAD_DOMAIN avoids locks, and a progress thread needs one. */
	if (hint->threading == FI_THREAD_DOMAIN)
		attr->data_progress = FI_PROGRESS_MANUAL;
	attr->data_progress = hint->data_progress ?: attr->data_progress;
}

static void info_apply_hints(struct fi_info *info, const struct fi_info *hints)
{
	struct fi_tx_attr *tx = info->tx_attr;
	struct fi_rx_attr *rx = info->rx_attr;
	struct fi_ep_attr *ep = info->ep_attr;

	if (hints->tx_attr) {
		tx->op_flags = hints->tx_attr->op_flags;
		if (hints->tx_attr->size > tx->size)
			tx->size = hints->tx_attr->size;
	}
	if (hints->rx_attr) {
		rx->op_flags = hints->rx_attr->op_flags;
		if (hints->rx_attr->size > rx->size)
			rx->size = hints->rx_attr->size;
	}
	if (hints->ep_attr) {
		ep->mem_tag_format = hints->ep_attr->mem_tag_format ?:
					     ep->mem_tag_format;
		ep->rx_ctx_cnt = hints->ep_attr->rx_ctx_cnt ?: 1;
	}
	if (hints->domain_attr)
		domain_attr_apply_hints(info->domain_attr, hints->domain_attr);
	if (hints->fabric_attr)
		info->fabric_attr->fabric = hints->fabric_attr->fabric;
}

static int info_set_dest(struct fi_info *info, const void *addr)
{
	info->dest_addr = malloc(sizeof(struct weft_addr));
	if (!info->dest_addr)
		return -FI_ENOMEM;
	info->dest_addrlen = sizeof(struct weft_addr);
	memcpy(info->dest_addr, addr, info->dest_addrlen);
	return 0;
}

/* The node and service override a hint for the side that they describe. */
static int info_set_addresses(struct fi_info *info, const char *node,
			      const char *service, bool are_source,
			      const struct fi_info *hints)
{
	/* As a source, any node will do: an endpoint is on every link. */
	const char *own_service = are_source ? service : NULL;
	int err = wfi_alias_create(info->src_addr, own_service);
	struct weft_addr dest;

	if (err)
		return err;
	if (!own_service && hints && hints->src_addr &&
	    wfi_is_alias(hints->src_addr))
		memcpy(info->src_addr, hints->src_addr, info->src_addrlen);
	if (!are_source && (node || service))
		return wfi_service_resolve(node, service, &dest) ?
			       -FI_ENODATA :
			       info_set_dest(info, &dest);
	return hints && hints->dest_addr ?
		       info_set_dest(info, hints->dest_addr) :
		       0;
}

static bool module_is_usable(void)
{
	uint64_t value;
	int err = weft_counter(NULL, weft_counter_name(0), &value);

	if (err)
		wfi_warn(FABRIC, "%s\n", weft_strerror(err));
	return !err;
}

int wfi_getinfo(uint32_t version, const char *node, const char *service,
		uint64_t flags, const struct fi_info *hints,
		struct fi_info **out)
{
	struct fi_info *info;
	uint64_t caps;
	int err;

	if (flags & LAYERING)
		return -FI_ENODATA;
	if (version < OLDEST_API) {
		wfi_info(FABRIC, "the program's API version is before 1.5\n");
		return -FI_ENODATA;
	}
	if (hints && !wfi_check_hints(hints))
		return -FI_ENODATA;
	caps = info_caps_for(hints);
	if (!caps || !module_is_usable())
		return -FI_ENODATA;

	info = fi_dupinfo(&wfi_prov_info);
	if (!info)
		return -FI_ENOMEM;
	info->caps = caps;
	info->tx_attr->caps &= caps;
	info->rx_attr->caps &= caps;
	info->domain_attr->mr_mode = caps & ONE_SIDED ? MR_MODE : 0;
	info->tx_attr->op_flags = 0;
	info->rx_attr->op_flags = 0;
	info->tx_attr->size = QUEUE_SIZE_DEFAULT;
	info->rx_attr->size = QUEUE_SIZE_DEFAULT;
	if (hints)
		info_apply_hints(info, hints);
	err = info_set_addresses(info, node, service, flags & FI_SOURCE, hints);
	if (err) {
		fi_freeinfo(info);
		return err;
	}
	*out = info;
	return 0;
}
