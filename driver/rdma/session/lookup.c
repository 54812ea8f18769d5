// SPDX-License-Identifier: GPL-2.0
/*
 * LOOKUP asks for a named endpoint's address, and FOUND answers.  A user's
 * LOOKUPs are answered in order, so counting them pairs each with its answer,
 * and one whose caller has given up leaves nothing behind.
 */
#include <linux/cred.h>
#include <linux/slab.h>

#include "../../core/service.h"
#include "locate.h"
#include "lookup.h"
#include "user.h"

/* One user's share of WEFT_WIRE_LOOKUPS. */
#define LOOKUPS_PER_USER 64

/**
 * struct lookup_waiter - waits for FOUND; under the session's lock
 * @node: in its user's list
 * @ticket: the user's LOOKUPs before its own
 * @status: -EINPROGRESS until the answer has come
 * @address: gets the answer
 */
struct lookup_waiter {
	struct list_head node;
	u32 ticket;
	int status;
	struct weft_address *address;
};

static int lookup_send(struct weft_user *user, struct lookup_waiter *waiter,
		       const char *name, kuid_t owner)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_LOOKUP,
		.lookup.uid = from_kuid(&init_user_ns, current_euid()),
		.lookup.owner = from_kuid(&init_user_ns, owner),
		.payload = name,
		.payload_len = strlen(name),
	};
	struct weft_session *s = user->session;
	struct weft_tx_frame *queued;
	bool room;

	queued = weft_tx_frame_alloc(&frame, GFP_KERNEL_ACCOUNT);
	if (!queued)
		return -ENOMEM;
	spin_lock(&s->lock);
	room = s->nr_lookups < WEFT_WIRE_LOOKUPS &&
	       user->lookups_sent - user->lookups_answered < LOOKUPS_PER_USER;
	if (room) {
		s->nr_lookups++;
		waiter->ticket = user->lookups_sent++;
		list_add_tail(&waiter->node, &user->lookups);
		weft_user_queue(user, queued);
		weft_replay_push(s);
	}
	spin_unlock(&s->lock);
	if (!room)
		kfree(queued);
	return room ? 0 : -EAGAIN;
}

static bool lookup_has_ended(struct weft_session *s,
			     const struct lookup_waiter *waiter)
{
	return READ_ONCE(waiter->status) != -EINPROGRESS || READ_ONCE(s->error);
}

static int lookup_ask(struct weft_session *s, struct weft_lookup *arg,
		      kuid_t owner, long timeout)
{
	struct lookup_waiter waiter = { .status = -EINPROGRESS,
					.address = &arg->address };
	struct weft_user *user = weft_user_get(s, current_euid());
	int err = user ? lookup_send(user, &waiter, arg->name, owner) : -ENOMEM;

	if (err)
		return err;
	timeout = wait_event_interruptible_timeout(user->wait,
						   lookup_has_ended(s, &waiter),
						   timeout);
	spin_lock(&s->lock);
	list_del(&waiter.node);
	err = s->error;
	spin_unlock(&s->lock);

	if (waiter.status != -EINPROGRESS)
		return waiter.status;
	/* The node may have restarted, and would then answer a new session. */
	if (err == -ECONNRESET || err == -ETIMEDOUT)
		return -EAGAIN;
	return err ?: timeout < 0 ? timeout : -ETIMEDOUT;
}

/* WEFT_IOC_LOOKUP with addresses, once @arg has been checked. */
int weft_lookup_host(struct weft_lookup *arg, kuid_t owner)
{
	long timeout = msecs_to_jiffies(arg->timeout_ms);
	struct weft_session *s = weft_locate(arg, &timeout);
	int err;

	if (IS_ERR(s))
		return PTR_ERR(s);
	if (!s)
		return weft_service_find(arg->name, owner, current_euid(),
					 &arg->address);
	err = lookup_ask(s, arg, owner, timeout);
	weft_session_put(s);
	return err;
}

/*
 * The peer has only so many LOOKUPs unanswered, and a packet's acknowledgement
 * counts after its frames.  So twice that many FOUNDs wait for one at most.
 */
static int lookup_answer(struct weft_session *s, const struct weft_frame *frame)
{
	struct weft_frame found = { .type = WEFT_FRAME_FOUND,
				    .lookup.uid = frame->lookup.uid };
	char name[WEFT_NAME_SIZE] = {};
	struct weft_tx_frame *queued;
	struct weft_address address;
	int err;

	BUILD_BUG_ON(sizeof(name) <= WEFT_WIRE_NAME_MAX);
	memcpy(name, frame->payload, frame->payload_len);
	err = weft_service_find(name,
				make_kuid(&init_user_ns, frame->lookup.owner),
				make_kuid(&init_user_ns, frame->lookup.uid),
				&address);
	if (err) {
		found.status = err == -ESRCH ? WEFT_ST_RESET : WEFT_ST_REFUSED;
	} else {
		found.payload = &address;
		found.payload_len = sizeof(address);
	}
	queued = weft_tx_frame_alloc_nofail(&found);
	spin_lock(&s->lock);
	err = ++s->replay.nr_found > 2 * WEFT_WIRE_LOOKUPS ? -EBADMSG : 0;
	weft_replay_send(s, queued);
	spin_unlock(&s->lock);
	return err;
}

static int lookup_read_answer(struct weft_session *s,
			      const struct weft_frame *frame,
			      struct weft_address *address)
{
	if (frame->status)
		return frame->status == WEFT_ST_REFUSED ? -ECONNREFUSED :
							  -ESRCH;
	memcpy(address, frame->payload, sizeof(*address));
	/* A node answers only for its own endpoints. */
	return le64_to_cpu(address->node) == s->peer_node ? 0 : -EBADMSG;
}

static int lookup_take_answer(struct weft_session *s,
			      const struct weft_frame *frame)
{
	struct weft_user *user =
		weft_user_find(s, make_kuid(&init_user_ns, frame->lookup.uid));
	struct lookup_waiter *oldest;

	lockdep_assert_held(&s->lock);
	if (!user || user->lookups_answered == user->lookups_sent)
		return -EBADMSG;
	oldest = list_first_entry_or_null(&user->lookups, struct lookup_waiter,
					  node);
	if (oldest && oldest->ticket == user->lookups_answered) {
		list_del_init(&oldest->node);
		WRITE_ONCE(oldest->status,
			   lookup_read_answer(s, frame, oldest->address));
		wake_up_all(&user->wait);
	}
	user->lookups_answered++;
	s->nr_lookups--;
	return 0;
}

int weft_lookup_on_frame(struct weft_session *s, const struct weft_frame *frame)
{
	int err;

	if (frame->type == WEFT_FRAME_LOOKUP)
		return lookup_answer(s, frame);
	spin_lock(&s->lock);
	err = lookup_take_answer(s, frame);
	spin_unlock(&s->lock);
	return err;
}
