/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints.  A transfer is named by its endpoint and id; a receive's handle
 * is the id of the send at the peer.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM weft

#if !defined(WEFT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WEFT_TRACE_H

#include <linux/tracepoint.h>

#include "submit.h"
#include "xfer.h"

/* clang-format off */
TRACE_DEFINE_ENUM(WEFT_OP_SEND);
TRACE_DEFINE_ENUM(WEFT_OP_RTS);
TRACE_DEFINE_ENUM(WEFT_OP_RNDV_START);
TRACE_DEFINE_ENUM(WEFT_OP_WAKE);
TRACE_DEFINE_ENUM(WEFT_OP_THROTTLE);
TRACE_DEFINE_ENUM(WEFT_OP_SHUT);
TRACE_DEFINE_ENUM(WEFT_OP_FREE);
TRACE_DEFINE_ENUM(WEFT_OP_RMA);
TRACE_DEFINE_ENUM(WEFT_OP_LANE);
TRACE_DEFINE_ENUM(WEFT_OP_CTS);
TRACE_DEFINE_ENUM(WEFT_OP_RECALL);

TRACE_EVENT(weft_submit,
	    TP_PROTO(const struct weft_channel *chan,
		     const struct weft_sqe *sqe),
	    TP_ARGS(chan, sqe),
	    TP_STRUCT__entry(__field(u64, endpoint)
			     __field(u64, peer)
			     __field(u64, tag)
			     __field(u64, len)
			     __field(u32, id)
			     __field(u32, arg)
			     __field(u8, op)),
	    TP_fast_assign(__entry->endpoint = chan->ep->id;
			   __entry->peer = chan->peer_id;
			   __entry->tag = sqe->tag;
			   __entry->len = sqe->buffer.len ?: sqe->len;
			   __entry->id = sqe->id;
			   __entry->arg = sqe->arg;
			   __entry->op = sqe->op;),
	    TP_printk("endpoint=%016llx peer=%016llx op=%s id=%u arg=%u tag=%#llx len=%llu",
		      __entry->endpoint, __entry->peer,
		      __print_symbolic(__entry->op,
				       { WEFT_OP_SEND, "send" },
				       { WEFT_OP_RTS, "offer" },
				       { WEFT_OP_RNDV_START, "pull" },
				       { WEFT_OP_WAKE, "wake" },
				       { WEFT_OP_THROTTLE, "throttle" },
				       { WEFT_OP_SHUT, "shut" },
				       { WEFT_OP_FREE, "free" },
				       { WEFT_OP_RMA, "access" },
				       { WEFT_OP_LANE, "lane" },
				       { WEFT_OP_CTS, "cts" },
				       { WEFT_OP_RECALL, "recall" }),
		      __entry->id, __entry->arg, __entry->tag, __entry->len));

TRACE_EVENT(weft_arrive,
	    TP_PROTO(const struct weft_channel *chan,
		     const struct weft_record *rec),
	    TP_ARGS(chan, rec),
	    TP_STRUCT__entry(__field(u64, endpoint)
			     __field(u64, peer)
			     __field(u64, tag)
			     __field(bool, offer)),
	    TP_fast_assign(__entry->endpoint = chan->ep->id;
			   __entry->peer = chan->peer_id;
			   __entry->tag = rec->tag;
			   __entry->offer = rec->type == WEFT_RECORD_RTS;),
	    TP_printk("endpoint=%016llx peer=%016llx tag=%#llx offer=%d",
		      __entry->endpoint, __entry->peer, __entry->tag,
		      __entry->offer));

TRACE_EVENT(weft_match,
	    TP_PROTO(const struct weft_channel *chan, u32 id, u32 handle,
		     u64 len),
	    TP_ARGS(chan, id, handle, len),
	    TP_STRUCT__entry(__field(u64, endpoint)
			     __field(u64, peer)
			     __field(u64, len)
			     __field(u32, id)
			     __field(u32, handle)),
	    TP_fast_assign(__entry->endpoint = chan->ep->id;
			   __entry->peer = chan->peer_id;
			   __entry->len = len;
			   __entry->id = id;
			   __entry->handle = handle;),
	    TP_printk("endpoint=%016llx peer=%016llx id=%u handle=%u len=%llu",
		      __entry->endpoint, __entry->peer, __entry->id,
		      __entry->handle, __entry->len));

TRACE_EVENT(weft_done,
	    TP_PROTO(const struct weft_xfer *xfer),
	    TP_ARGS(xfer),
	    TP_STRUCT__entry(__field(u64, endpoint)
			     __field(u64, peer)
			     __field(u64, len)
			     __field(u32, id)
			     __field(int, status)),
	    TP_fast_assign(__entry->endpoint = xfer->chan->ep->id;
			   __entry->peer = xfer->chan->peer_id;
			   __entry->len = xfer->buf.len;
			   __entry->id = xfer->id;
			   __entry->status = xfer->status;),
	    TP_printk("endpoint=%016llx peer=%016llx id=%u len=%llu status=%d",
		      __entry->endpoint, __entry->peer, __entry->id,
		      __entry->len, __entry->status));

#endif /* WEFT_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH driver/core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
/* clang-format on */
