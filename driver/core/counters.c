// SPDX-License-Identifier: GPL-2.0
/* Counters.  The node's are the sum over contexts, past and present. */
#include <linux/capability.h>
#include <linux/cred.h>

#include "../mem/cache.h"
#include "context.h"
#include "counters.h"

/* What belongs to no context, or to one that has been freed. */
static atomic64_t node_counters[WEFT_NR_COUNTERS];

void weft_count(struct weft_ctx *ctx, enum weft_counter_id id, s64 n)
{
	atomic64_add(n, ctx ? &ctx->counters[id - WEFT_NR_USER_COUNTERS] :
			      &node_counters[id]);
}

static u64 counter_read(struct weft_ctx *ctx, int id)
{
	/* Pairs with the release in ctx_populate(); NULL until then. */
	struct weft_shared *shared = smp_load_acquire(&ctx->shared);

	if (id >= WEFT_NR_USER_COUNTERS)
		return atomic64_read(
			&ctx->counters[id - WEFT_NR_USER_COUNTERS]);
	/* Unexpected bytes are a level, which is 0 once the process ends. */
	if (!shared || (id == WEFT_C_UNEXPECTED_BYTES && READ_ONCE(ctx->dead)))
		return 0;
	return READ_ONCE(shared->counters[id]);
}

void weft_counters_retire(struct weft_ctx *ctx)
{
	int id;

	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		atomic64_add(counter_read(ctx, id), &node_counters[id]);
}

static void counters_add_ctx(struct weft_ctx *ctx, struct weft_counters *out)
{
	int id;

	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		out->value[id] += counter_read(ctx, id);
}

/* Adds to @out, which starts zeroed. */
void weft_counters_read(struct weft_ctx *ctx, struct weft_counters *out)
{
	int id;

	weft_cache_counters(ctx ? ctx->mem : NULL, out->value);
	if (ctx) {
		counters_add_ctx(ctx, out);
		return;
	}
	mutex_lock(&weft_contexts_lock);
	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		out->value[id] += atomic64_read(&node_counters[id]);
	list_for_each_entry(ctx, &weft_contexts, node)
		counters_add_ctx(ctx, out);
	mutex_unlock(&weft_contexts_lock);
}

int weft_context_info(struct weft_context_info *info)
{
	bool sees_all = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	u64 after = info->serial;
	struct weft_ctx *ctx;
	int err = -ENOENT;

	memset(info, 0, sizeof(*info));
	mutex_lock(&weft_contexts_lock);
	list_for_each_entry(ctx, &weft_contexts, node) {
		/* A context with no endpoint may be half made or half freed. */
		if (ctx->serial <= after || !ctx->nr_eps ||
		    !(sees_all || uid_eq(ctx->uid, current_euid())))
			continue;
		info->serial = ctx->serial;
		info->endpoint = ctx->first_ep;
		info->pid = pid_vnr(ctx->pid);
		info->uid = from_kuid_munged(current_user_ns(), ctx->uid);
		info->endpoints = ctx->nr_eps;
		strscpy(info->command, ctx->command, sizeof(info->command));
		weft_counters_read(ctx, &info->counters);
		err = 0;
		break;
	}
	mutex_unlock(&weft_contexts_lock);
	return err;
}
