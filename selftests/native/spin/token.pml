/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The token of look-ahead matching: driver/core/match.c against
 * lib/dev/lookahead.c.  Large receives stay posted throughout.  The token must
 * have one holder, and each offer must start exactly once, though the program
 * may leave the library for good after any call.
 *
 * NO_AGAIN and NO_REPLAY each put a fault in, which the check must find.
 */
#define SENDERS	2
#define OFFERS	2
#define CALLS	3

#define LIBRARY	1
#define KERNEL	2
#define AGAIN	4

byte token;
byte holders;
bool context_lock;

/* For each ring: offers written, read by the library, logged, and started. */
byte head[SENDERS], tail[SENDERS], logged[SENDERS], started[SENDERS];

inline cmpxchg(expected, wanted, old)
{
	atomic {
		old = token;
		if
		:: old == expected -> token = wanted
		:: else
		fi
	}
}

inline start(ring, pos)
{
	atomic {
		assert(holders == 1 && started[ring] == pos);
		started[ring]++
	}
}

/* weft_match_ahead(), which gives the token back after each transfer. */
inline claim(ring, more)
{
	atomic { !context_lock -> context_lock = true };
	more = false;
	seen = 0;
	do
	:: want = (seen -> (seen | AGAIN) : KERNEL);
	   cmpxchg(seen, want, old);
	   if
	   :: old == seen -> break
	   :: else -> seen = old
	   fi;
#ifdef NO_AGAIN
	   break
#endif
	od;
	if
	:: !seen ->
		holders++;
		if
		:: tail[ring] + logged[ring] < head[ring] ->
			start(ring, tail[ring] + logged[ring]);
			logged[ring]++;
			more = true
		:: else
		fi;
		holders--;
		token = 0
	:: else
	fi;
	context_lock = false
}

proctype sender(byte ring)
{
	byte seen, want, old;
	bool more;

	do
	:: more -> claim(ring, more)
	:: !more && head[ring] < OFFERS -> head[ring]++; more = true
	:: else -> break
	od
}

inline read_rings()
{
	for (i : 0 .. SENDERS - 1) {
		do
		:: tail[i] < head[i] -> start(i, tail[i]); tail[i]++
		:: else -> break
		od
	}
}

/* weft_lookahead_take() */
inline take()
{
	do
	:: cmpxchg(0, LIBRARY, old);
	   if
	   :: !old -> break
	   :: else -> assert(old == KERNEL)
	   fi
	od;
	holders++;
	for (i : 0 .. SENDERS - 1) {
#ifndef NO_REPLAY
		tail[i] = tail[i] + logged[i];
#endif
		logged[i] = 0
	}
}

/* weft_lookahead_give() */
inline give()
{
	do
	:: holders--;
	   cmpxchg(LIBRARY, 0, old);
	   if
	   :: old == LIBRARY -> break
	   :: else
	   fi;
	   holders++;
	   token = LIBRARY;
	   read_rings()
	od
}

proctype library()
{
	byte calls, old, i;

	do
	:: calls < CALLS ->
		calls++;
		take();
		/* A poll reads the rings; a cancel or a small post does not. */
		if
		:: read_rings()
		:: skip
		fi;
		give()
	:: break
	od
}

init {
	byte i;

	atomic {
		run library();
		for (i : 0 .. SENDERS - 1) {
			run sender(i)
		}
	};
	_nr_pr == 1;
	for (i : 0 .. SENDERS - 1) {
		assert(started[i] == OFFERS)
	}
}
