#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# MPI's one-sided calls on weft's component, on two nodes of the model.
. selftests/mpi/lib.sh

export PROBE_SCALE=1

JOB=build/selftests/mpi/osc/job

in_mode() {
	model_four "$2" "$1"
}

# Five ranks leave the last row of the directory short.
five_ranks() {
	PROBE_SCALE=0.2 selftests/mpi/native -np 5 "${SECOND_NODE_FROM[@]}" 2 "$1"
}

unfit() {
	local output

	output=$(model_four $JOB unfit shared_windows 2>&1)
	contains "$output" "declining, since ompi_win_t"
	contains "$output" "ok shared_windows"
}

death() {
	local output rank

	output=$(past_a_death -np 4 "${SECOND_NODE_FROM[@]}" 2 $JOB death)
	lacks "$output" "line [0-9]*:"
	for rank in 0 1 2; do
		contains "$output" "rank $rank is through"
		contains "$output" \
			"rank $rank cannot reach rank 3 on host ${HOSTNAME%%.*}"
	done
}

check "four ranks" passes_all $JOB model_four
check "five ranks" passes_all $JOB five_ranks
check "MPI_THREAD_MULTIPLE" passes_all $JOB in_mode threads
check "another size of window" unfit
check "a dead peer's error names its rank and host" death
finish
