#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# MPI's point to point on weft's PML, on two nodes of the model.
. selftests/mpi/lib.sh

export PROBE_SCALE=1

PROGRAMS=build/selftests/mpi

with_threads() {
	model_four "$1" threads persistent freed_while_active
}

orphans() {
	local output

	output=$(past_a_death -np 4 $PROGRAMS/orphan)
	matches "$output" "rank 3 cannot reach rank 0 on host ${HOSTNAME%%.*}.*killed"
	same "$(grep -c "got an error" <<<"$output")" 3
}

ends_quietly() {
	same "$(model_four $PROGRAMS/requests left_posted 2>&1)" "ok left_posted"
}

# flood CASE
flood() {
	timeout 60 selftests/mpi/native -np 2 $PROGRAMS/flood "$1" 2500 8192 2>&1
}

floods() {
	same "$(flood "$1")" ok
}

meets_the_cap() {
	contains "$(FI_WEFT_UNEXPECTED_MAX=262144 flood "$1")" \
		"than the cap allows"
}

check "semantics" passes_all $PROGRAMS/semantics model_four
check "requests" passes_all $PROGRAMS/requests model_four
check "MPI_THREAD_MULTIPLE" passes_all $PROGRAMS/requests with_threads
check "derived types" passes_all $PROGRAMS/datatypes model_four
check "a job starts and ends with no complaint" ends_quietly
check "a dead peer's error names its rank and host" orphans
check "short sends end while their receiver is in a barrier" floods early
check "a hard cap is an error behind MPI_Isend and MPI_Wait" \
	meets_the_cap stop_waiting
check "a hard cap is an error behind a derived type" meets_the_cap stop_strided
finish
