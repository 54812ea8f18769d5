/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Sleeping and waking on a ring: lib/link/shm.c.  The producer has no fence
 * between its stamp and its look at the wake flag, so its stores wait in a
 * buffer here, for any length of time.  Only the producer's own exchange and
 * the consumer's membarrier(2) are sure to empty it.  The consumer must get
 * every message, however it mixes polling, sweeping and sleeping.
 *
 * NO_SLEEP_BARRIER, NO_SWEEP_BARRIER and EARLY_LOOK each put a fault in, which
 * the check must find.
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
bool polled, parked, is_active, cooling;
/* flagged_at is not 0: no barrier has followed the setting of the flag. */
bool flagged;

inline start_polling()
{
	polled = true; parked = false; is_active = true
}

/* shm_set_wake_flag() */
inline set_wake_flag()
{
	if
	:: !wake_flag -> wake_flag = true; flagged = true
	:: else
	fi
}

/* shm_barrier(), which may fail or not be due yet */
inline barrier()
{
	if
	:: flagged ->
		atomic { visible = stored; flagged = false };
		if
		:: parked && read < visible -> start_polling()
		:: else -> parked = false
		fi
	:: skip
	fi
}

/* weft_rx_progress() */
inline progress()
{
	if
	:: event -> event = false; start_polling()
	:: else
	fi;
	do
	:: polled && read < visible -> read++; is_active = true
	:: else -> break
	od
}

/* weft_shm_sweep() */
inline sweep()
{
	if
	:: !polled
	:: polled && is_active -> is_active = false; cooling = false
	:: else ->
		if
		:: !cooling || !wake_flag -> set_wake_flag(); cooling = true
		:: else ->
			polled = read < visible;
#ifndef NO_SWEEP_BARRIER
			parked = !polled && flagged
#endif
		fi
	fi;
	if
	:: parked -> barrier()
	:: else
	fi
}

/* shm_arm(), and the sleep that follows it */
inline doze()
{
	bool ready;

	if
	:: polled -> set_wake_flag()
	:: else
	fi;
#if defined(EARLY_LOOK)
	ready = polled && read < visible;
	barrier();
#elif defined(NO_SLEEP_BARRIER)
	flagged = false;
	ready = polled && read < visible;
#else
	barrier();
	ready = polled && read < visible;
#endif
	/* While the flag cannot be relied on, a timer ends the sleep. */
	ready || flagged || event;
	ready = false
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
	   :: polled || parked -> sweep()
	   :: doze()
	   :: skip
	   fi
	od
}
