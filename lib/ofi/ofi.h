/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The libfabric provider's objects.
 *
 * A domain is one weft completion queue, an endpoint is a weft endpoint, and
 * an operation is a weft operation whose label says where its completion goes.
 * The provider keeps no state for an operation in flight.
 */
#ifndef WEFT_OFI_H
#define WEFT_OFI_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_log.h>
#include <weft/coll.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

/* The parameter FI_WEFT_UNEXPECTED_MAX. */
#define WFI_UNEXPECTED_MAX "unexpected_max"

#define wfi_warn(where, ...) FI_WARN(&wfi_provider, FI_LOG_##where, __VA_ARGS__)
#define wfi_info(where, ...) FI_INFO(&wfi_provider, FI_LOG_##where, __VA_ARGS__)

/* Fills any slot of a table of operations. */
#define WFI_NOSYS ((void *)wfi_nosys)

#define WFI_NAME "weft"

#define WFI_COMPLETION_LEVELS                                               \
	(FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | \
	 FI_MATCH_COMPLETE)
#define WFI_TX_OP_FLAGS (FI_COMPLETION | FI_INJECT | WFI_COMPLETION_LEVELS)
#define WFI_RX_OP_FLAGS (FI_COMPLETION | FI_MULTI_RECV)

/*
 * weft returns an operation's label in its completion. From the lowest bit up,
 * a label holds: whether a success writes no CQ entry; the entry's flags; the
 * endpoint's number; and the CQ's id. The id is there only if a success needs
 * nothing but its entry, so that fi_cq_read() can write that at once.
 */
#define WFI_LABEL_NO_COMPLETION 1U
#define WFI_LABEL_FLAGS 0xfffU
#define WFI_LABEL_EP_SHIFT 12
#define WFI_LABEL_CQ_SHIFT 24
#define WFI_LABEL_CQ (~0U << WFI_LABEL_CQ_SHIFT)

#define WFI_EPS_MAX (1U << (WFI_LABEL_CQ_SHIFT - WFI_LABEL_EP_SHIFT))
/* The most completions that one poll takes. */
#define WFI_BATCH 128

struct wfi_fabric {
	struct fid_fabric fid;
	atomic_uint users;
};

/**
 * struct wfi_wait - the wait object of a CQ or counter
 * @type: FI_WAIT_NONE, FI_WAIT_YIELD or FI_WAIT_FD
 * @fd: an epoll descriptor of @signal_fd and the domain's weft_fd(), or -1
 * @signal_fd: an eventfd that the provider writes to wake the sleepers
 * @sleepers: threads that the provider has put to sleep on @fd
 * @armed: a thread may be asleep on @fd, and must be woken on any change
 * @link: in the domain's list of armed wait objects
 */
struct wfi_wait {
	enum fi_wait_obj type;
	int fd;
	int signal_fd;
	unsigned int sleepers;
	bool armed;

	SLIST_ENTRY(wfi_wait) link;
};

/**
 * struct wfi_domain - a weft completion queue and the objects that use it
 * @fid: libfabric's part
 * @queue: the weft endpoint through which the queue is polled; never NULL
 * @regions: the weft endpoint that holds the regions, or NULL until the first
 * @eps: endpoints and shared receive contexts by number; NULL where free
 * @threaded: several threads may use the domain, so calls take @lock
 * @spare: no libfabric endpoint uses @queue yet
 * @program_called: the program has called since the progress thread last looked
 * @idle: polls in a row that found nothing
 * @yield_after: the value of @idle at which the thread yields the processor
 * @nr_eps: the length of @eps
 * @nr_cq_ids: how many CQs have been given an id for labels
 * @users: open objects
 * @broken: why weft can no longer be polled, or 0
 * @armed: the wait objects to signal on any change
 * @lock: guards the domain and its objects, if @threaded
 * @auto_wait: what wfi_auto_progress() sleeps on; FI_WAIT_NONE if unused
 * @closing: wfi_auto_progress() must leave the queue alone
 * @fabric: the parent
 */
struct wfi_domain {
	struct fid_domain fid;
	struct weft_ep *queue;
	struct weft_ep *regions;
	struct wfi_ep **eps;
	bool threaded;
	bool spare;
	bool program_called;
	unsigned int idle;
	atomic_uint yield_after;
	unsigned int nr_eps;
	uint8_t nr_cq_ids;
	atomic_uint users;
	int broken;

	SLIST_HEAD(, wfi_wait) armed;
	pthread_mutex_t lock;
	struct wfi_wait auto_wait;
	bool closing;
	struct wfi_fabric *fabric;
};

/* A completion that waits for the program to read it. */
struct wfi_cq_event {
	struct fi_cq_tagged_entry entry;
	fi_addr_t source;
	size_t overflow;
	uint32_t label;
	int status;
};

/* @events is a ring that grows, for completions that cannot be read at once. */
struct wfi_cq {
	struct fid_cq fid;
	struct wfi_domain *domain;
	struct wfi_cq_event *events;
	size_t head, count, size;
	size_t entry_size;
	size_t direct; /* most entries for the fast path; 0 while it is off */
	uint32_t label_id; /* shifted as in a label; 0 if none was left */
	uint32_t direct_id; /* @label_id, or else an id that no label has */
	bool overrun;
	atomic_uint signals; /* calls of fi_cq_signal() */
	unsigned int signals_seen; /* those that have ended a read */
	unsigned int users;
	struct wfi_wait wait;
};

struct wfi_cntr {
	struct fid_cntr fid;
	struct wfi_domain *domain;
	uint64_t value, errors;
	uint64_t value_seen, errors_seen; /* by the program */
	uint64_t error_changes; /* any of them ends the waits in progress */
	uint64_t unreported; /* failures that no call has shown the program */
	unsigned int users;
	struct wfi_wait wait;
};

/*
 * An address vector as one receive context sees it. weft numbers peers for
 * each context, unknown senders included, so its numbers are not the vector's.
 * The index into by_addr is one more than the address, so that FI_ADDR_UNSPEC
 * comes first.
 */
struct wfi_peers {
	weft_peer_t *by_addr;
	size_t nr_addrs;
	fi_addr_t *by_peer;
	size_t nr_peers;
	struct weft_ep *weft;
	struct wfi_av *av;

	LIST_ENTRY(wfi_peers) link;
};

/* The flags and label that an operation is posted to weft with. */
struct wfi_op_args {
	uint32_t flags;
	uint32_t label;
};

enum wfi_kind {
	WFI_MSG,
	WFI_TAGGED,
	WFI_RMA,
	WFI_ATOMIC,
	WFI_COLLECTIVE,
	WFI_KINDS
};

/* In the order of their flags, from FI_READ up. */
enum wfi_direction {
	WFI_READ,
	WFI_WRITE,
	WFI_RECV,
	WFI_SEND,
	WFI_DIRECTIONS
};

/**
 * struct wfi_port - one direction of an endpoint, with its CQ and counter
 * @fast: @peers if the port is open and takes no lock; otherwise an empty
 *	table, which sends every operation down the slow path
 * @cq: the CQ that is bound to it, or NULL
 * @cntr: the counter that is bound to it, or NULL
 * @peers: to name a message's source
 * @op_flags: for calls that take no flags
 * @plain: @op_flags, translated for each kind of operation
 * @inject: the same for the inject calls
 * @label: the endpoint's number, the direction and the CQ's id
 * @selective: @cq was bound with FI_SELECTIVE_COMPLETION
 * @open: operations may be posted
 */
struct wfi_port {
	const struct wfi_peers *fast;
	struct wfi_cq *cq;
	struct wfi_cntr *cntr;
	struct wfi_peers *peers;
	uint64_t op_flags;
	struct wfi_op_args plain[WFI_KINDS];
	struct wfi_op_args inject[WFI_KINDS];
	uint32_t label;
	bool selective;
	bool open;
};

/**
 * struct wfi_ep - an endpoint, or a shared receive context
 * @fid: libfabric's part
 * @domain: the parent
 * @weft: NULL until an endpoint that wants a shared context is bound to one
 * @peers: @own_peers, or those of @srx
 * @any_source: all ones without FI_DIRECTED_RECV, or else zero
 * @port: indexed by enum wfi_direction
 * @min_free: FI_OPT_MIN_MULTI_RECV
 * @caps: as asked for
 * @enabled: by fi_enable()
 * @users: endpoints that share this context, or the endpoint's groups
 * @srx: the context that this endpoint shares, or NULL
 * @av: the address vector that is bound to it, or NULL
 * @eq: where joins are reported, or NULL
 * @groups: the collective groups that it has joined
 * @own_peers: its view of @av, unless it shares a receive context
 * @alias: the src_addr that it was opened with, or zeroes
 */
struct wfi_ep {
	struct fid_ep fid;
	struct wfi_domain *domain;
	struct weft_ep *weft;
	struct wfi_peers *peers;
	fi_addr_t any_source;
	struct wfi_port port[WFI_DIRECTIONS];
	uint32_t min_free;
	uint64_t caps;
	bool enabled;
	unsigned int users;
	struct wfi_ep *srx;
	struct wfi_av *av;
	struct wfi_eq *eq;

	LIST_HEAD(, wfi_mc) groups;
	struct wfi_peers own_peers;
	struct weft_addr alias;
};

/* Every object starts with libfabric's part. */
#define wfi_of(type, ptr) ((struct wfi_##type *)(ptr))

/* provider.c */
extern struct fi_provider wfi_provider;
ssize_t wfi_nosys(void);
const char *wfi_strerror(int prov_errno, char *buf, size_t len);

#define WFI_FID_OPS(close_fn, bind_fn, control_fn)                  \
	{                                                           \
		.size = sizeof(struct fi_ops), .close = (close_fn), \
		.bind = (bind_fn), .control = (control_fn),         \
		.ops_open = WFI_NOSYS                               \
	}

static inline void wfi_fid_init(struct fid *fid, size_t class,
				struct fi_ops *ops, void *context)
{
	*fid = (struct fid){ .fclass = class, .ops = ops, .context = context };
}

/* info.c, hints.c */
extern const struct fi_info wfi_prov_info;
int wfi_getinfo(uint32_t version, const char *node, const char *service,
		uint64_t flags, const struct fi_info *hints,
		struct fi_info **info);
uint64_t wfi_caps(uint64_t asked);
bool wfi_check_hints(const struct fi_info *hints);

/* domain.c */
int wfi_domain_open(struct fid_fabric *fabric, struct fi_info *info,
		    struct fid_domain **domain, void *context);
int wfi_weft_open(struct wfi_ep *ep, struct wfi_ep *srx);
int wfi_weft_close(struct wfi_ep *ep);
int wfi_regions_open(struct wfi_domain *domain);

/* alias.c */
int wfi_alias_create(struct weft_addr *addr, const char *service);
const char *wfi_alias_service(const struct weft_addr *addr);
bool wfi_is_alias(const void *addr);
const struct weft_addr *wfi_alias_resolve(const struct wfi_domain *domain,
					  const struct weft_addr *addr);

/* service.c */
int wfi_service_resolve(const char *node, const char *service,
			struct weft_addr *addr);
int wfi_service_listen(struct wfi_ep *ep);

/* av.c */
int wfi_av_open(struct fid_domain *domain, struct fi_av_attr *attr,
		struct fid_av **av, void *context);
int wfi_av_get(struct wfi_av *av, struct wfi_domain *domain);
void wfi_av_put(struct wfi_av *av);
struct wfi_domain *wfi_av_domain(struct wfi_av *av);
int wfi_av_list(struct wfi_av *av, struct weft_set *set);
int wfi_peers_attach(struct wfi_peers *peers, struct wfi_av *av,
		     struct weft_ep *weft);
void wfi_peers_detach(struct wfi_peers *peers);

/* ep.c, bind.c, port.c */
int wfi_ep_open(struct fid_domain *domain, struct fi_info *info,
		struct fid_ep **ep, void *context);
int wfi_srx_open(struct fid_domain *domain, struct fi_rx_attr *attr,
		 struct fid_ep **srx, void *context);
int wfi_ep_bind(struct fid *fid, struct fid *other, uint64_t flags);
int wfi_ep_enable(struct wfi_ep *ep);
int wfi_ports_add(struct wfi_ep *ep);
void wfi_ports_remove(struct wfi_ep *ep);
struct wfi_port *wfi_port_of(const struct wfi_domain *domain, uint32_t label);
void wfi_port_update(struct wfi_port *port);
void wfi_port_open(struct wfi_ep *ep, struct wfi_port *port, bool open);
ssize_t wfi_port_closed_error(const struct wfi_ep *ep);
struct wfi_op_args wfi_port_args(const struct wfi_port *port,
				 enum wfi_kind kind, uint64_t flags);

/* msg.c, tagged.c, rma.c, atomic.c */
extern struct fi_ops_msg wfi_msg_ops;
extern struct fi_ops_tagged wfi_tagged_ops;
extern struct fi_ops_rma wfi_rma_ops;
extern struct fi_ops_atomic wfi_atomic_ops;
int wfi_query_atomic(struct fid_domain *domain, enum fi_datatype type,
		     enum fi_op op, struct fi_atomic_attr *attr,
		     uint64_t flags);

/* avset.c, join.c, collective.c */
extern struct fi_ops_collective wfi_collective_ops;
int wfi_av_set_open(struct fid_av *av, struct fi_av_set_attr *attr,
		    struct fid_av_set **set, void *context);
int wfi_join(struct fid_ep *ep, const void *addr, uint64_t flags,
	     struct fid_mc **mc, void *context);
void wfi_join_complete(const struct weft_completion *done);
int wfi_query_collective(struct fid_domain *domain, enum fi_collective_op kind,
			 struct fi_collective_attr *attr, uint64_t flags);

/* mr.c */
extern struct fi_ops_mr wfi_mr_ops;

/* cq.c, cntr.c, eq.c */
int wfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr,
		struct fid_cq **cq, void *context);
void wfi_cq_push(struct wfi_cq *cq, const struct wfi_cq_event *event);
bool wfi_cq_ready(void *cq);
void wfi_cntr_count_failure(struct wfi_cntr *cntr);
void wfi_cntr_failure_reported(struct wfi_cntr *cntr);
bool wfi_cntr_changed(void *cntr);
int wfi_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		  struct fid_cntr **cntr, void *context);
int wfi_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr,
		struct fid_eq **eq, void *context);
int wfi_eq_trywait(struct fid *fid);
void wfi_eq_hold(struct wfi_eq *eq, int change);
struct wfi_eq_event *wfi_eq_expect_join(struct wfi_eq *eq,
					struct wfi_domain *domain,
					struct fid *fid);
void wfi_eq_cancel_join(struct wfi_eq *eq, struct wfi_eq_event *event);
void wfi_eq_complete_join(struct wfi_eq *eq, struct wfi_eq_event *event,
			  int status);

/* progress.c */
void wfi_deliver(struct wfi_domain *domain, const struct weft_completion *done,
		 int count);
int wfi_progress(struct wfi_domain *domain);
void wfi_drain(struct wfi_domain *domain);
int wfi_auto_progress(void *arg, int *fd);
int wfi_post_error(int err);

/* wait.c */
#define NS_PER_MS 1000000
int wfi_wait_init(struct wfi_wait *wait, struct wfi_domain *domain,
		  enum fi_wait_obj type);
void wfi_wait_destroy(struct wfi_wait *wait, struct wfi_domain *domain);
int wfi_wait_control(struct wfi_wait *wait, int command, void *arg);
void wfi_wait_signal(struct wfi_wait *wait);
void wfi_wake_all(struct wfi_domain *domain);
bool wfi_wait_arm(struct wfi_wait *wait, struct wfi_domain *domain);
bool wfi_wait_until(struct wfi_wait *wait, struct wfi_domain *domain,
		    bool (*ready)(void *arg), void *arg, int timeout_ms);
int wfi_trywait(struct fid_fabric *fabric, struct fid **fids, int count);
int64_t wfi_now(void);
int wfi_ms_left(int64_t start, int timeout_ms);

void wfi_yield(struct wfi_domain *domain);
void wfi_wake_and_unlock(struct wfi_domain *domain);

static inline void wfi_lock(struct wfi_domain *domain)
{
	if (unlikely(domain->threaded))
		pthread_mutex_lock(&domain->lock);
}

static inline void wfi_unlock(struct wfi_domain *domain)
{
	if (unlikely(domain->threaded))
		wfi_wake_and_unlock(domain);
}

/* Unlock after a poll that found nothing. */
static inline void wfi_unlock_idle(struct wfi_domain *domain)
{
	if (unlikely(++domain->idle >= domain->yield_after))
		wfi_yield(domain);
	else
		wfi_unlock(domain);
}

static inline uint64_t wfi_entry_flags(const struct weft_completion *done)
{
	return (done->label & WFI_LABEL_FLAGS) |
	       (done->flags & WEFT_DATA) * (FI_REMOTE_CQ_DATA / WEFT_DATA);
}

/* The peer number of an unused fi_addr_t; weft refuses it with EINVAL. */
#define WFI_NO_PEER WEFT_PEERS_MAX

static inline weft_peer_t wfi_peer(const struct wfi_ep *ep, fi_addr_t addr)
{
	if (addr + 1 < ep->peers->nr_addrs)
		return ep->peers->by_addr[addr + 1];
	return addr == FI_ADDR_UNSPEC ? WEFT_ANY_PEER : WFI_NO_PEER;
}

#endif /* WEFT_OFI_H */
