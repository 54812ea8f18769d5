/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Cases for when groups form and end, and for progress. */
#ifndef MPI_COLL_LIFETIMES_H
#define MPI_COLL_LIFETIMES_H

void test_communicators_form_no_group(void);
void test_blocking_calls_start_no_thread(void);
void test_first_nonblocking_call_returns(void);
void test_requests_in_every_wait_and_test(void);
void test_messages_move_meanwhile(void);
void test_freed_while_pending(void);
void test_duplicated_among_collectives(void);
void test_more_communicators_than_groups(void);
void test_threads_at_once(void);
void test_work_left_for_finalize(void);

#endif /* MPI_COLL_LIFETIMES_H */
