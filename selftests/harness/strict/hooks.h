/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The first lines of each of rxe's files, which send a few of its calls to the
 * strict device.  Everything else is taken over through the table of verbs.
 */
#ifdef IN_rxe_net
#define _ib_alloc_device strict_alloc_device
#define ib_dispatch_event strict_dispatch_port_event
#define rxe_icrc_generate strict_seal_packet
#endif

#ifdef IN_rxe_recv
#define rxe_icrc_check strict_check_packet
#endif

#ifdef IN_rxe_verbs
#define ib_register_device strict_register_device
#endif

#ifdef IN_rxe_comp
#define rxe_cq_post strict_complete_send
#endif

#ifdef IN_rxe_resp
#define rxe_cq_post strict_complete_receive
#endif

/* Its own file calls this one, so mr.c has to replace it. */
#ifdef IN_rxe_mr
#pragma weak rxe_mr_copy
#endif
