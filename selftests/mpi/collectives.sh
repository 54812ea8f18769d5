#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# mca_coll_weft.so on the module, as weft env sets it up. coll/component.sh has
# all its cases.
. selftests/mpi/lib.sh

some_cases() {
	four "$1" \
		blocking_calls_start_no_thread every_kind_of_reduction \
		every_kind_of_move messages_move_meanwhile work_left_for_finalize
}

check "collectives" \
	on_both_links passes_all build/selftests/mpi/coll/job some_cases
finish
