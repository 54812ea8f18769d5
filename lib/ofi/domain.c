// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Domains.
 *
 * A weft completion queue exists only through its endpoints, but libfabric's
 * queues and counters come first and go last. So a domain with no endpoint
 * holds a spare one, and hands it to the first that is opened.
 */
#include "ofi.h"

/* libfabric's own parser would read "64M" as 64, and "many" as no cap. */
static int get_unexpected_max(size_t *max)
{
	char *text, *end;

	if (fi_param_get_str(&wfi_provider, WFI_UNEXPECTED_MAX, &text))
		return 0;
	*max = strtoul(text, &end, 10);
	if (!*end && (!*max || (*max >= WEFT_UNEXPECTED_CAP_MIN &&
				*max <= WEFT_UNEXPECTED_CAP_MAX)))
		return 0;
	wfi_warn(
		DOMAIN,
		"FI_WEFT_UNEXPECTED_MAX is \"%s\", not a number of bytes from %lu to %lu\n",
		text, WEFT_UNEXPECTED_CAP_MIN, WEFT_UNEXPECTED_CAP_MAX);
	return -FI_EINVAL;
}

static int open_logged(struct weft_ep **weft, const struct weft_attr *asked)
{
	struct weft_attr attr = asked ? *asked : (struct weft_attr){};
	int err = get_unexpected_max(&attr.unexpected_max);

	if (err)
		return err;
	err = weft_open(weft, &attr);
	if (err)
		wfi_warn(DOMAIN, "%s\n", weft_strerror(err));
	return err;
}

/* Give @ep its weft endpoint, with the receive context of @srx if not NULL. */
int wfi_weft_open(struct wfi_ep *ep, struct wfi_ep *srx)
{
	struct wfi_domain *domain = ep->domain;
	struct weft_attr attr = { .share_cq = domain->queue };

	if (domain->spare && !srx) {
		domain->spare = false;
		ep->weft = domain->queue;
		return 0;
	}
	if (srx)
		attr.share_rx = srx->weft;
	return open_logged(&ep->weft, &attr);
}

static int replace_queue(struct wfi_domain *domain)
{
	struct weft_attr attr = { .share_cq = domain->queue };
	struct weft_ep *spare;
	int err;

	for (unsigned int i = 0; i < domain->nr_eps; i++) {
		struct wfi_ep *ep = domain->eps[i];

		if (ep && ep->weft && ep->weft != domain->queue) {
			domain->queue = ep->weft;
			return 0;
		}
	}
	err = open_logged(&spare, &attr);
	if (err)
		return err;
	domain->queue = spare;
	domain->spare = true;
	return 0;
}

int wfi_weft_close(struct wfi_ep *ep)
{
	struct wfi_domain *domain = ep->domain;
	int err = ep->weft == domain->queue ? replace_queue(domain) : 0;

	if (err)
		return err;
	/* What has completed is reported; what the close cancels is not. */
	wfi_drain(domain);
	wfi_ports_remove(ep);
	weft_close(ep->weft);
	wfi_drain(domain);
	return 0;
}

/* A weft region ends with its endpoint, but libfabric's outlive theirs. */
int wfi_regions_open(struct wfi_domain *domain)
{
	int err = 0;

	wfi_lock(domain);
	if (!domain->regions)
		err = open_logged(&domain->regions,
				  &(struct weft_attr){
					  .share_cq = domain->queue });
	wfi_unlock(domain);
	return err;
}

static void domain_free(struct wfi_domain *domain)
{
	wfi_lock(domain);
	domain->closing = true;
	wfi_unlock(domain);
	weft_close(domain->regions);
	/* This joins the progress thread. */
	weft_close(domain->queue);
	if (domain->auto_wait.type == FI_WAIT_FD)
		wfi_wait_destroy(&domain->auto_wait, domain);
	pthread_mutex_destroy(&domain->lock);
	free(domain->eps);
	free(domain);
}

static int domain_close(struct fid *fid)
{
	struct wfi_domain *domain = wfi_of(domain, fid);

	if (domain->users)
		return -FI_EBUSY;
	domain->fabric->users--;
	domain_free(domain);
	return 0;
}

static struct fi_ops domain_fid_ops = WFI_FID_OPS(domain_close, WFI_NOSYS,
						  WFI_NOSYS);

static struct fi_ops_domain domain_ops = {
	.size = sizeof(domain_ops),
	.av_open = wfi_av_open,
	.cq_open = wfi_cq_open,
	.endpoint = wfi_ep_open,
	.scalable_ep = WFI_NOSYS,
	.cntr_open = wfi_cntr_open,
	.poll_open = WFI_NOSYS,
	.stx_ctx = WFI_NOSYS,
	.srx_ctx = wfi_srx_open,
	.query_atomic = wfi_query_atomic,
	.query_collective = wfi_query_collective,
};

int wfi_domain_open(struct fid_fabric *fabric, struct fi_info *info,
		    struct fid_domain **out, void *context)
{
	struct wfi_domain *domain;
	bool automatic;
	int err;

	if (!info || !info->domain_attr || !wfi_check_hints(info))
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	wfi_fid_init(&domain->fid.fid, FI_CLASS_DOMAIN, &domain_fid_ops,
		     context);
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &wfi_mr_ops;
	domain->fabric = wfi_of(fabric, fabric);
	domain->spare = true;
	automatic = info->domain_attr->data_progress == FI_PROGRESS_AUTO;
	/* Any thread may read an event queue, which then drives the joins. */
	domain->threaded = automatic || (info->caps & FI_COLLECTIVE) ||
			   info->domain_attr->threading != FI_THREAD_DOMAIN;
	pthread_mutex_init(&domain->lock, NULL);

	err = open_logged(&domain->queue, NULL);
	if (!err && automatic)
		err = wfi_wait_init(&domain->auto_wait, domain, FI_WAIT_FD);
	if (!err && automatic)
		err = weft_progress_start(domain->queue, wfi_auto_progress,
					  domain);
	if (err) {
		domain_free(domain);
		return err;
	}
	domain->fabric->users++;
	*out = &domain->fid;
	return 0;
}
