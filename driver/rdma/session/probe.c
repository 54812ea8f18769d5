// SPDX-License-Identifier: GPL-2.0
/*
 * Probes.  A packet that a path drops breaks its queue pair, so a path is tried
 * on a connection of its own.  That sends a padded HELLO for a session that
 * cannot exist, and the refusal shows that the packet has arrived.
 */
#include <linux/semaphore.h>
#include <linux/slab.h>

#include "keepalive.h"
#include "packet.h"
#include "path.h"
#include "probe.h"

#define PATIENCE_MAX (2 * HZ)
/* On a slow path, a long packet takes a few times as long as connecting did. */
#define HANDSHAKES_PER_PACKET 8

/* Users' probes, which each hold one of the peer's half-open connections. */
#define MAX_USER_PROBES 16
static struct semaphore user_probes = __SEMAPHORE_INITIALIZER(user_probes,
							      MAX_USER_PROBES);

void weft_probe_put(struct weft_probe *probe)
{
	if (!probe || !refcount_dec_and_test(&probe->ref))
		return;
	if (probe->session)
		weft_session_put(probe->session);
	kfree(probe);
}

/*
 * Start @probe, which comes from kzalloc() and has its question filled in.  The
 * caller then has a reference, unless this fails for want of memory.  With
 * weft_rails_lock; does not sleep.
 */
bool weft_probe_dial(struct weft_probe *probe, struct weft_rail *rail,
		     const struct weft_target *target)
{
	refcount_set(&probe->ref, 2);
	init_completion(&probe->ended);
	return weft_conn_dial_probe(probe, rail, target);
}

static void probe_user_ended(struct weft_probe *probe)
{
	up(&user_probes);
}

static void probe_wake_session(struct weft_probe *probe)
{
	struct weft_session *s = probe->session;

	spin_lock(&s->lock);
	weft_session_wake(s, jiffies);
	spin_unlock(&s->lock);
}

/* Does not sleep.  Returns a reference, or NULL for want of memory. */
struct weft_probe *weft_probe_start(struct weft_session *s,
				    struct weft_rail *rail,
				    const struct weft_target *target, u32 len,
				    bool echo)
{
	struct weft_probe *probe = kzalloc(sizeof(*probe),
					   GFP_ATOMIC | __GFP_NOWARN);

	if (!probe)
		return NULL;
	probe->len = len;
	probe->echo = echo;
	probe->session = s ? weft_session_get(s) : NULL;
	probe->on_end = s ? probe_wake_session : probe_user_ended;
	if (weft_probe_dial(probe, rail, target))
		return probe;
	refcount_set(&probe->ref, 1);
	weft_probe_put(probe);
	return NULL;
}

/* The listener has replied.  @hello has its proof, and nothing else yet. */
void weft_probe_send(struct weft_conn *conn, struct weft_frame *hello)
{
	unsigned long patience = PATIENCE_MAX;
	struct weft_probe *probe = conn->probe;

	/* A session gives up after a few probes, within its time-out. */
	if (probe->session)
		patience = min(patience, weft_session_timeout() / 8);
	patience += HANDSHAKES_PER_PACKET *
		    nsecs_to_jiffies(ktime_get_ns() - conn->made_at);
	mod_delayed_work(weft_conn_wq, &conn->deadline,
			 min_t(unsigned long, patience,
			       WEFT_HANDSHAKE_TIMEOUT));

	hello->hello.session = WEFT_PROBE_SESSION;
	hello->hello.peer_session = probe->echo ? WEFT_PROBE_ECHO : WEFT_PROBE;
	hello->hello.rail = conn->rail->index;
	WRITE_ONCE(conn->state, WEFT_CONN_PROVING);
	weft_packet_send_first(conn, hello, 1, probe->len);
}

/* The listener's side.  The dialer has proved the key. */
void weft_probe_answer(struct weft_conn *conn, const struct weft_frame *hello)
{
	bool echo = hello->hello.peer_session == WEFT_PROBE_ECHO;
	struct weft_wire_rail rails[WEFT_MAX_RAILS];
	struct weft_frame frames[] = {
		{ .type = WEFT_FRAME_WELCOME, .status = WEFT_ST_RESET },
		weft_rails_frame(rails),
	};

	conn->state = WEFT_CONN_REFUSED;
	weft_packet_send_first(conn, frames, ARRAY_SIZE(frames),
			       echo ? WEFT_PACKET_MAX : 0);
}

static void probe_note_rails(struct weft_probe *probe,
			     const struct weft_frame *frame)
{
	const struct weft_wire_rail *rails = frame->payload;
	unsigned int i;

	probe->nr_ips = frame->payload_len / sizeof(*rails);
	for (i = 0; i < probe->nr_ips; i++)
		memcpy(&probe->ips[i], rails[i].ip, WEFT_IP_SIZE);
}

/* Returns the error to close the connection with. */
int weft_probe_answered(struct weft_conn *conn, const u8 *frames, u32 len)
{
	struct weft_probe *probe = conn->probe;
	struct weft_frame frame;
	u32 size = weft_frame_read(&frame, frames, len);

	if (!size || frame.type != WEFT_FRAME_WELCOME ||
	    READ_ONCE(conn->state) != WEFT_CONN_PROVING)
		return -EBADMSG;
	probe->answer_len = WEFT_PACKET_HEADER + len;
	probe->node = conn->cm_data[WEFT_LISTENER].node;
	conn->wrong_key |= frame.status == WEFT_ST_KEY;
	if (weft_frame_read(&frame, frames + size, len - size) &&
	    frame.type == WEFT_FRAME_RAILS)
		probe_note_rails(probe, &frame);
	return -ECONNABORTED;
}

static int probe_status(const struct weft_conn *conn)
{
	if (conn->probe->answer_len)
		return conn->wrong_key ? -EKEYREJECTED : 0;
	if (conn->state == WEFT_CONN_PROVING && conn->qp.error != -ENETDOWN)
		return -EMSGSIZE;
	return conn->qp.error == -EPROTO ? -EPROTO : -ETIMEDOUT;
}

/* Neither cq_work() nor rdma_cm touches the connection any more. */
void weft_probe_end(struct weft_conn *conn)
{
	struct weft_probe *probe = conn->probe;

	probe->status = probe_status(conn);
	complete_all(&probe->ended);
	probe->on_end(probe);
	weft_probe_put(probe);
}

struct probe_preparation {
	struct work_struct work;
	void (*fn)(void *arg);
	void *arg;
};

static void probe_prepare_work(struct work_struct *work)
{
	struct probe_preparation *call =
		container_of(work, struct probe_preparation, work);

	mutex_lock(&weft_rails_lock);
	call->fn(call->arg);
	mutex_unlock(&weft_rails_lock);
}

/*
 * Call @fn with weft_rails_lock, and wait.  A job's thread may be throttled, so
 * a work takes the lock for it.
 */
void weft_probe_prepare(void (*fn)(void *arg), void *arg)
{
	struct probe_preparation call = { .fn = fn, .arg = arg };

	INIT_WORK_ONSTACK(&call.work, probe_prepare_work);
	queue_work(weft_conn_wq, &call.work);
	flush_work(&call.work);
	destroy_work_on_stack(&call.work);
}

/* Start a probe from the rail that @arg names to one of @route's targets. */
static struct weft_probe *probe_start_for_user(struct weft_path_probe *arg,
					       const struct weft_route *route)
{
	u32 len = arg->flags & WEFT_PROBE_LONG_OUT ? WEFT_PACKET_MAX : 0;
	struct weft_rail *rail = weft_rail_at(arg->rail);
	const struct weft_target *target;
	struct weft_probe *probe;
	unsigned int i;

	if (!rail)
		return ERR_PTR(-ENOENT);
	arg->own = 0;
	for (i = 0; i < route->count; i++)
		if (weft_is_own_address(&route->targets[i].ip))
			arg->own |= BIT(i);
	target = weft_route_choose(route, rail);
	if (!target)
		return NULL;
	memcpy(arg->dialed, &target->ip, sizeof(arg->dialed));
	probe = weft_probe_start(NULL, rail, target, len,
				 arg->flags & WEFT_PROBE_LONG_BACK);
	return probe ?: ERR_PTR(-ENOMEM);
}

struct probe_user_start {
	struct weft_path_probe *arg;
	struct weft_route *route;
	struct weft_probe *probe;
};

static void probe_user_start(void *arg)
{
	struct probe_user_start *start = arg;

	start->probe = probe_start_for_user(start->arg, start->route);
}

static int probe_wait_for_user(struct weft_path_probe *arg,
			       struct weft_probe *probe)
{
	int err = wait_for_completion_interruptible(&probe->ended);

	if (!err) {
		arg->status = probe->status;
		if (!probe->status && probe->echo &&
		    probe->answer_len < WEFT_PACKET_MAX)
			arg->status = -EPROTO;
		arg->nr_ips = probe->nr_ips;
		memcpy(arg->ips, probe->ips, sizeof(arg->ips));
	}
	weft_probe_put(probe);
	return err;
}

/* Run the probe that @arg, which has been checked, describes. */
int weft_probe_for_user(struct weft_path_probe *arg)
{
	struct probe_user_start start = { .arg = arg };

	BUILD_BUG_ON(sizeof(arg->ips) != sizeof(start.probe->ips));
	start.route = weft_route_alloc((void *)arg->ips, arg->nr_ips,
				       arg->port);
	if (!start.route)
		return -ENOMEM;
	if (down_interruptible(&user_probes)) {
		kfree(start.route);
		return -ERESTARTSYS;
	}
	weft_probe_prepare(probe_user_start, &start);
	kfree(start.route);
	if (!IS_ERR_OR_NULL(start.probe))
		return probe_wait_for_user(arg, start.probe);
	up(&user_probes);
	arg->status = -EHOSTUNREACH;
	return PTR_ERR_OR_ZERO(start.probe);
}
