// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checking a program's hints against the provider's attributes. */
#include <inttypes.h>

#include "ofi.h"

/* libfabric 2's FI_PROGRESS_CONTROL_UNIFIED, which asks for nothing. */
#define PROGRESS_UNIFIED 3

/* These compare one field of the variables hint and prov, and log a misfit. */
#define AT_MOST(field) hint_at_most(#field, hint->field, prov->field)
#define AMONG(field, type) hint_among(#field, hint->field, prov->field, type)
#define SAME(field) hint_equals(#field, hint->field, prov->field)

static bool hint_at_most(const char *field, uint64_t asked, uint64_t limit)
{
	if (asked > limit)
		wfi_info(FABRIC,
			 "%s is %" PRIu64 "; the limit is %" PRIu64 "\n", field,
			 asked, limit);
	return asked <= limit;
}

static bool hint_among(const char *field, uint64_t asked, uint64_t offered,
		       enum fi_type type)
{
	uint64_t lacking = asked & ~offered;
	char text[512];

	if (lacking)
		wfi_info(FABRIC, "%s has %s (%#" PRIx64 "), which weft lacks\n",
			 field, fi_tostr_r(text, sizeof(text), &lacking, type),
			 lacking);
	return !lacking;
}

static bool hint_equals(const char *field, uint64_t asked, uint64_t offered)
{
	if (!asked || asked == offered)
		return true;
	wfi_info(FABRIC, "%s is %" PRIu64 "; weft has only %" PRIu64 "\n",
		 field, asked, offered);
	return false;
}

static bool hint_names_us(const char *kind, const char *name)
{
	if (!name || !strcmp(name, WFI_NAME))
		return true;
	wfi_info(FABRIC, "there is no %s called %s\n", kind, name);
	return false;
}

static bool tx_fits(const struct fi_tx_attr *hint)
{
	const struct fi_tx_attr *prov = wfi_prov_info.tx_attr;

	return hint_among("caps", hint->caps, wfi_prov_info.caps,
			  FI_TYPE_CAPS) &&
	       AMONG(op_flags, FI_TYPE_OP_FLAGS) &&
	       AMONG(msg_order, FI_TYPE_MSG_ORDER) &&
	       AMONG(comp_order, FI_TYPE_MSG_ORDER) && AT_MOST(inject_size) &&
	       AT_MOST(size) && AT_MOST(iov_limit) && AT_MOST(rma_iov_limit);
}

static bool rx_fits(const struct fi_rx_attr *hint)
{
	const struct fi_rx_attr *prov = wfi_prov_info.rx_attr;

	return hint_among("caps", hint->caps, wfi_prov_info.caps,
			  FI_TYPE_CAPS) &&
	       AMONG(op_flags, FI_TYPE_OP_FLAGS) &&
	       AMONG(msg_order, FI_TYPE_MSG_ORDER) &&
	       AMONG(comp_order, FI_TYPE_MSG_ORDER) && AT_MOST(size) &&
	       AT_MOST(iov_limit);
}

static bool ep_fits(const struct fi_ep_attr *hint)
{
	const struct fi_ep_attr *prov = wfi_prov_info.ep_attr;

	return SAME(type) && SAME(protocol) && AT_MOST(protocol_version) &&
	       AT_MOST(max_msg_size) && AT_MOST(max_order_raw_size) &&
	       AT_MOST(max_order_war_size) && AT_MOST(max_order_waw_size) &&
	       AT_MOST(auth_key_size) && AT_MOST(tx_ctx_cnt) &&
	       (hint->rx_ctx_cnt == FI_SHARED_CONTEXT || AT_MOST(rx_ctx_cnt));
}

static bool domain_fits(const struct fi_domain_attr *hint)
{
	const struct fi_domain_attr *prov = wfi_prov_info.domain_attr;

	return hint_names_us("domain", hint->name) &&
	       hint_at_most("threading", hint->threading, FI_THREAD_ENDPOINT) &&
	       hint_at_most("control_progress", hint->control_progress,
			    PROGRESS_UNIFIED) &&
	       hint_at_most("data_progress", hint->data_progress,
			    PROGRESS_UNIFIED) &&
	       AT_MOST(resource_mgmt) && AT_MOST(av_type) &&
	       AMONG(caps, FI_TYPE_CAPS) && AT_MOST(cq_data_size) &&
	       AT_MOST(cq_cnt) && AT_MOST(ep_cnt) && AT_MOST(tx_ctx_cnt) &&
	       AT_MOST(rx_ctx_cnt) && AT_MOST(max_ep_tx_ctx) &&
	       AT_MOST(max_ep_rx_ctx) && AT_MOST(max_ep_stx_ctx) &&
	       AT_MOST(max_ep_srx_ctx) && AT_MOST(cntr_cnt) &&
	       AT_MOST(mr_iov_limit) && AT_MOST(mr_cnt) &&
	       AT_MOST(auth_key_size);
}

static bool addresses_fit(const struct fi_info *hint)
{
	if (hint->src_addr && (hint->src_addrlen != wfi_prov_info.src_addrlen ||
			       (!wfi_is_alias(hint->src_addr) &&
				memcmp(hint->src_addr, wfi_prov_info.src_addr,
				       hint->src_addrlen) != 0))) {
		wfi_info(FABRIC, "an endpoint cannot choose its address\n");
		return false;
	}
	if (hint->dest_addr && hint->dest_addrlen != sizeof(struct weft_addr)) {
		wfi_info(FABRIC, "dest_addr is not a weft address\n");
		return false;
	}
	return hint_equals("addr_format", hint->addr_format, FI_FORMAT_UNSPEC);
}

bool wfi_check_hints(const struct fi_info *hint)
{
	return hint_among("caps", hint->caps, wfi_prov_info.caps,
			  FI_TYPE_CAPS) &&
	       addresses_fit(hint) &&
	       (!hint->tx_attr || tx_fits(hint->tx_attr)) &&
	       (!hint->rx_attr || rx_fits(hint->rx_attr)) &&
	       (!hint->ep_attr || ep_fits(hint->ep_attr)) &&
	       (!hint->domain_attr || domain_fits(hint->domain_attr)) &&
	       (!hint->fabric_attr ||
		hint_names_us("fabric", hint->fabric_attr->name));
}
