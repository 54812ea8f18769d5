// SPDX-License-Identifier: GPL-2.0
/*
 * The names of endpoints.  A name is looked up together with a user id, so no
 * user can take another's.  An endpoint has one at most, so the limit on
 * endpoints bounds them.
 */
#include <linux/slab.h>

#include "context.h"
#include "service.h"

struct service_key {
	kuid_t owner;
	const char *name;
};

/* @ep is not held: it takes its name away as it closes. */
struct weft_service {
	struct rb_node node;
	struct weft_endpoint *ep;
	char name[WEFT_NAME_SIZE];
};

/* A tree, since users choose the keys.  Changes need weft_contexts_lock too. */
static DEFINE_SPINLOCK(services_lock);
static struct rb_root services = RB_ROOT;

#define to_service(n) rb_entry(n, struct weft_service, node)

static int service_compare_key(const void *arg, const struct rb_node *node)
{
	const struct weft_service *service = to_service(node);
	kuid_t owner = weft_ep_uid(service->ep);
	const struct service_key *key = arg;

	if (!uid_eq(key->owner, owner))
		return uid_lt(key->owner, owner) ? -1 : 1;
	return strcmp(key->name, service->name);
}

static int service_compare(struct rb_node *a, const struct rb_node *b)
{
	struct service_key key = { weft_ep_uid(to_service(a)->ep),
				   to_service(a)->name };

	return service_compare_key(&key, b);
}

/*
 * A work closes the endpoints of a process that has ended, so its successor may
 * be there first.
 */
static bool service_is_orphaned(const struct weft_service *service)
{
	struct weft_ctx *ctx = service->ep->ctx;

	return READ_ONCE(ctx->dead) ||
	       !atomic_read(&ctx->exit_notifier.mm->mm_users);
}

void weft_service_withdraw(struct weft_endpoint *ep)
{
	lockdep_assert_held(&weft_contexts_lock);
	if (!ep->service)
		return;
	spin_lock(&services_lock);
	rb_erase(&ep->service->node, &services);
	spin_unlock(&services_lock);
	kfree(ep->service);
	ep->service = NULL;
}

static int service_add(struct weft_service *service)
{
	struct weft_endpoint *ep = service->ep;
	struct rb_node *rival;

	if (list_empty(&ep->node))
		return -ENOENT;
	if (ep->service)
		return -EISCONN;
	for (;;) {
		spin_lock(&services_lock);
		rival = rb_find_add(&service->node, &services, service_compare);
		spin_unlock(&services_lock);
		if (!rival)
			break;
		if (!service_is_orphaned(to_service(rival)))
			return -EADDRINUSE;
		weft_service_withdraw(to_service(rival)->ep);
	}
	ep->service = service;
	return 0;
}

static int ep_set_name(struct weft_endpoint *ep, const char *name)
{
	struct weft_service *service = NULL;
	int err = 0;

	if (name[0]) {
		service = kmalloc(sizeof(*service), GFP_KERNEL_ACCOUNT);
		if (!service)
			return -ENOMEM;
		service->ep = ep;
		strscpy(service->name, name, sizeof(service->name));
	}
	mutex_lock(&weft_contexts_lock);
	if (service)
		err = service_add(service);
	else
		weft_service_withdraw(ep);
	mutex_unlock(&weft_contexts_lock);
	if (err)
		kfree(service);
	return err;
}

int weft_service_listen(struct weft_ctx *ctx, const struct weft_listen *arg)
{
	struct weft_endpoint *ep;
	int err;

	if (!memchr(arg->name, 0, sizeof(arg->name)))
		return -EINVAL;
	ep = weft_ep_find_own(ctx, arg->endpoint);
	if (!ep)
		return -ENOENT;
	err = ep_set_name(ep, arg->name);
	weft_ep_put(ep);
	return err;
}

/* Give @asker the address, if the endpoint would take its messages. */
int weft_service_find(const char *name, kuid_t owner, kuid_t asker,
		      struct weft_address *addr)
{
	struct service_key key = { owner, name };
	struct weft_endpoint *ep = NULL;
	struct rb_node *node;
	int err = 0;

	spin_lock(&services_lock);
	node = rb_find(&key, &services, service_compare_key);
	if (node && !service_is_orphaned(to_service(node))) {
		ep = to_service(node)->ep;
		refcount_inc(&ep->ref);
	}
	spin_unlock(&services_lock);
	if (!ep)
		return -ESRCH;
	if (weft_ep_admits(ep, ep->secret, asker))
		weft_ep_address(ep, addr);
	else
		err = -ECONNREFUSED;
	weft_ep_put(ep);
	return err;
}
