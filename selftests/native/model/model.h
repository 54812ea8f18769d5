/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A model of the module, linked in place of lib/dev/sys.c, so that the real
 * library runs with no kernel.  Any thread may use a context.  Look-ahead is
 * the module's own driver/core/match.c.
 *
 * By itself a process has a model of its own.  If it calls nothing in this
 * header, it gets one node, on which all the module's work is done before the
 * system call that caused it returns.
 *
 * Processes under the script "run" share one model, and copy as they would on
 * the module.  That model cannot be paused.
 */
#ifndef WEFT_MODEL_H
#define WEFT_MODEL_H

#include <stdbool.h>
#include <stdint.h>

struct weft_addr;
struct weft_ring;

/* Where this thread's next contexts live.  Nodes talk by the remote link. */
void model_set_node(unsigned int node);

/*
 * While the model is paused, what the module does in the background waits for
 * model_step(): deliveries over the wire, look-ahead and copies.
 */
void model_pause(bool paused);

/* Do one waiting piece of work, chosen by @pick; false if there was none. */
bool model_step(uint32_t pick);

/*
 * End an endpoint's context as if its process were killed.  The library's
 * memory still has to be freed with weft_close().
 */
void model_kill(const struct weft_addr *addr);

/* Add to the position at which an endpoint's inbox is written. */
void model_shift_inbox(const struct weft_addr *addr, uint32_t bytes);

/* The ring between two local endpoints, or NULL if there is none yet. */
struct weft_ring *model_ring(const struct weft_addr *from,
			     const struct weft_addr *to);

/* Lanes are refused until this allows them.  A shared model has none. */
void model_allow_lanes(bool allowed);

/* The module's timer: announce what has waited, and mark idle lanes. */
void model_check_lanes(void);

/* Break both ends of every lane, as the failure of a rail does. */
void model_break_lanes(void);

/* Lanes that are connected lose all that they are yet to deliver, unnoticed. */
void model_cut_lanes(void);

/* Have @damage change each record of a lane as it arrives, until it is NULL. */
struct weft_lane_record;
void model_damage_lanes(void (*damage)(struct weft_lane_record *rec));

/* The window of the lanes that are made from now on. */
void model_set_lane_window(uint32_t records);

/* Calls to rdma-core that would be system calls, or ask for an interrupt. */
unsigned long model_verbs_system_calls(void);

/* Contexts, channels, rings, transfers and records that exist. */
unsigned long model_objects(void);

/* How often the library has interrupted the other CPUs with membarrier(2). */
unsigned long model_barriers(void);

#endif /* WEFT_MODEL_H */
