// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A context's life, which ends with its descriptor or with its process. */
#include <stdlib.h>

#include "internal.h"

/* The node of this thread's next contexts, if a test has chosen one. */
static __thread int chosen_node = -1;

void model_set_node(unsigned int node)
{
	chosen_node = node;
}

struct ctx *ctx_new(void)
{
	struct ctx *ctx = obj_new(sizeof(*ctx), OBJ_CTX);

	ctx->pid = model_pid;
	ctx->host = chosen_node;
	if (chosen_node < 0)
		ctx->host = strtoul(getenv("WEFT_MODEL_NODE") ?: "0", NULL, 10);
	ctx->shared = obj_new(sizeof(*ctx->shared), OBJ_PLAIN);
	ctx->shared->match_table.match_lock = WEFT_MATCH_LOCK_LIBRARY;
	ctx->matcher.match_table = &ctx->shared->match_table;
	STAILQ_INIT(&ctx->events);
	STAILQ_INIT(&ctx->records);
	TAILQ_INIT(&ctx->worker.queue);
	LIST_INSERT_HEAD(&model->contexts, ctx, node);
	return ctx;
}

void ctx_release(struct ctx *ctx)
{
	obj_put(ctx->shared);
	obj_put(ctx->chans);
	obj_put(ctx->lane_pool);
}

void ctx_close(struct ctx *ctx)
{
	ctx->dead = true;
	ep_close_all(ctx);
	region_remove_all(ctx, false);
	shmem_withdraw_all(ctx);
	report_flush(ctx);
	for (u32 i = 0; i < ctx->nr_chans; i++)
		if (ctx->chans[i])
			chan_free(ctx->chans[i]);
	LIST_REMOVE(ctx, node);
	obj_put(ctx);
}

void ctx_close_orphans(void)
{
	struct ctx *ctx, *next;
	bool found = false;

	for (ctx = LIST_FIRST(&model->contexts); ctx; ctx = next) {
		next = LIST_NEXT(ctx, node);
		if (process_is_alive(ctx->pid))
			continue;
		copy_abandon(ctx);
		ctx_close(ctx);
		found = true;
	}
	if (!found)
		return;
	/* A process may have died before it could wake its peers. */
	LIST_FOREACH(ctx, &model->contexts, node) {
		ctx->descriptor.readable = false;
		descriptor_raise(ctx);
	}
}
