#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# mca_coll_weft.so on the model of the module.
. selftests/tools/lib.sh

programs=$PWD/build/selftests/mpi/coll

# launch FIRST SECOND COMMAND...: so many ranks on each of two nodes
launch() {
	local second=()

	(($2 == 0)) || second=(: -np "$2" env WEFT_MODEL_NODE=1 "${@:3}")
	timeout 200 selftests/mpi/native -np "$1" "${@:3}" "${second[@]}" 2>&1
}

# prints TEXT ARGUMENT...: a job of launch() succeeds, and prints TEXT.
prints() {
	local output

	output=$(launch "${@:2}") || {
		echo "$output"
		return 1
	}
	contains "$output" "$1"
	matches "$output" "^ok "
}

turned_off() {
	export OMPI_MCA_coll_weft_priority=-1
	prints "ok nothing_is_taken" 4 0 "$programs/job" off
}

disagreement() {
	export OMPI_MCA_coll_weft_check=1
	prints "rank 0: allreduce of 1 int32 by sum; rank 1: allreduce of 2" \
		2 2 "$programs/job" disagree
}

death() {
	local output

	# Otherwise mpirun ends the survivors, perhaps before they notice.
	export OMPI_MCA_orte_enable_recovery=1
	output=$(launch 2 2 "$programs/job" death) || :
	for rank in 0 1 2; do
		contains "$output" "ok rank $rank has an error"
		contains "$output" \
			"rank $rank cannot reach rank 3 on host $(hostname -s)"
	done
}

check "on two unequal nodes" \
	prints "ok check_work_of_finalize" 3 2 "$programs/job" all
check "on one node" prints "ok check_work_of_finalize" 4 0 "$programs/job" brief
check "threads, under a profiler" \
	prints "profiled 1 inits, 79 allreduces, 44 waits" 2 2 \
	env LD_PRELOAD="$programs/libprofiler.so" "$programs/job" threads
check "Fortran" prints "ok unequal counts" 2 2 "$programs/fortran"
check "turned off" turned_off
check "another size of module" \
	prints "declining, since mca_coll_base_module_t" 4 0 "$programs/job" unfit
check "ranks that disagree" disagreement
check "a rank's death" death
finish
