/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Cases for when groups form and end, and for progress. */
#ifndef MPI_COLL_LIFETIMES_H
#define MPI_COLL_LIFETIMES_H

void communicators_form_no_group(void);
void blocking_calls_start_no_thread(void);
void first_nonblocking_call_returns(void);
void requests_in_every_wait_and_test(void);
void messages_move_meanwhile(void);
void freed_while_pending(void);
void duplicated_among_collectives(void);
void more_communicators_than_groups(void);
void threads_at_once(void);
void leave_work_for_finalize(void);
void check_work_of_finalize(void);

#endif /* MPI_COLL_LIFETIMES_H */
