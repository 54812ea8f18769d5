#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# mca_coll_weft.so on the model of the module.
. selftests/mpi/lib.sh

eval "$(weft env --unset)"
export PROBE_SCALE=1 PROBE_TIMEOUT=200

PROGRAMS=$PWD/build/selftests/mpi/coll

# says TEXT COMMAND...: a job passes, and prints TEXT.
says() {
	local output

	output=$("${@:2}" 2>&1) || {
		echo "$output"
		return 1
	}
	matches "$output" "^ok "
	lacks "$output" "^FAIL"
	contains "$output" "$1"
}

# Before a command: three ranks are on one node, and the rest on another.
TWO_NODES=("${SECOND_NODE_FROM[@]}" 3)

five_ranks() {
	selftests/mpi/native -np 5 "${TWO_NODES[@]}" "$@"
}

# excess_is_refused RANKS_ON_A_NODE: of eight
# shellcheck disable=SC2016 # each rank expands it
excess_is_refused() {
	says "a receive count differs from the amount sent" \
		selftests/mpi/native -np 8 \
		sh -c 'WEFT_MODEL_NODE=$((OMPI_COMM_WORLD_RANK / $0)) exec "$@"' \
		"$1" "$PROGRAMS/mishaps" excess_counts_are_refused
}

dead_rank_is_named() {
	local output rank

	output=$(past_a_death -np 5 "${TWO_NODES[@]}" "$PROGRAMS/mishaps" death)
	for rank in 0 1 2 3; do
		contains "$output" \
			"rank $rank cannot reach rank 4 on host ${HOSTNAME%%.*}"
	done
}

check "on two unequal nodes" says "ok the callback of MPI_Finalize" \
	five_ranks "$PROGRAMS/job" -threads_at_once
check "on one node" says "ok the callback of MPI_Finalize" \
	selftests/mpi/native -np 4 "$PROGRAMS/job" -threads_at_once
check "threads, under a profiler" \
	says "profiled 1 inits, 81 allreduces, 44 waits" \
	five_ranks env LD_PRELOAD="$PROGRAMS/libprofiler.so" "$PROGRAMS/job" \
	threads_at_once work_left_for_finalize
check "Fortran" says "ok unequal counts" five_ranks "$PROGRAMS/fortran"
check "turned off" says "ok turned_off" \
	five_ranks env OMPI_MCA_coll_weft_priority=-1 "$PROGRAMS/mishaps" turned_off
check "another size of module" says "declining, since mca_coll_base_module_t" \
	five_ranks "$PROGRAMS/mishaps" larger_modules
check "ranks that disagree" \
	says "rank 0: allreduce of 1 int32 by sum; rank 1: allreduce of 2" \
	five_ranks env OMPI_MCA_coll_weft_check=1 "$PROGRAMS/mishaps" disagreement
check "too large a receive count, on one node" excess_is_refused 8
check "too large a receive count, on four nodes" excess_is_refused 2
check "a dead rank is named, with its host" dead_rank_is_named
finish
