/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Sleeping and waking on a ring: lib/link/shm.c.  The producer has no fence
 * between its stamp and its look at the wake flag, so its stores wait in a
 * buffer here.  The one assumption is that of WEFT_SETTLE_MS: a store that was
 * made before a timer started is visible when the timer fires.  The consumer
 * must get every message, however it mixes polling, sweeping and sleeping.
 *
 * NO_SETTLE and EARLY_SWEEP each put a fault in, which the check must find.
 */
#define MESSAGES 4

/* Stamps that the producer has stored, and those that the consumer can see. */
byte stored, visible;
bool wake_flag = true;
/* WEFT_EVENT_READY waits in the event ring. */
bool event;

active proctype store_buffer()
{
end:	do
	:: atomic { visible < stored -> visible++ }
	od
}

/* A send, and weft_shm_wake() */
active proctype producer()
{
	bool taken;

	do
	:: stored < MESSAGES ->
		stored++;
		if
		:: wake_flag ->
			atomic {
				visible == stored;
				taken = wake_flag;
				wake_flag = false
			};
			if
			:: taken -> event = true
			:: else
			fi
		:: else
		fi
	:: else -> break
	od
}

byte read;
bool polled, is_active, cooling;
/* Each timer runs out only once this many stamps are visible. */
bool settling;
byte settle_at, sweep_at;

inline start_settling()
{
	atomic { settling = true; settle_at = stored }
}

/* weft_rx_progress() */
inline progress()
{
	if
	:: event -> event = false; polled = true; is_active = true
	:: else
	fi;
	do
	:: polled && read < visible -> read++; is_active = true
	:: else -> break
	od
}

inline sweep()
{
	if
	:: is_active -> is_active = false; cooling = false
	:: else ->
		if
		:: !cooling || !wake_flag -> wake_flag = true; cooling = true
		:: else -> polled = read < visible
		fi
	fi;
#ifndef EARLY_SWEEP
	sweep_at = stored;
#endif
	start_settling()
}

/* shm_arm(), and the sleep that follows it */
inline doze()
{
	if
	:: polled && !wake_flag ->
		wake_flag = true;
#ifndef NO_SETTLE
		start_settling()
#endif
	:: else
	fi;
	if
	:: visible >= settle_at -> settling = false
	:: skip
	fi;
	if
	:: polled && read < visible
	:: else -> event || (settling && visible >= settle_at)
	fi
}

active proctype consumer()
{
	do
	:: progress();
	   if
	   :: read == MESSAGES -> break
	   :: else
	   fi;
	   if
	   :: polled && visible >= sweep_at -> sweep()
	   :: doze()
	   :: skip
	   fi
	od
}
