#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Real programs give the results that they give on Open MPI's own transports.
# LAUNCHER=model_four runs them on this machine, with no guest.
. selftests/mpi/lib.sh
. selftests/mpi/programs/run.sh

# Not get_array and send_array, for their 166,000 barriers; nor
# increment_my_neighbor, which races with its arrays' initial values on any MPI.
COARRAY_TESTS=(allocatable_p2p_event_post async_comp_alloc_2 atomics
	co_broadcast_test co_reduce_test co_sum_test get_with_vector_index
	send_convert_nums send_with_vector_index strided_get strided_sendget
	syncimages whole_get_array)

on_weft() {
	"${LAUNCHER:-four}" "$@"
}

on_stock() (
	eval "$(weft env --unset)"
	mpirun -np 4 --oversubscribe --mca pml ob1 --mca btl self,vader "$@"
)

# agrees NAME LINES: sums may be taken in another order, so digits may differ.
agrees() {
	local folder=$tree/build/results/programs/$1 ours theirs

	rm -rf "$folder"
	mkdir -p "$folder"
	cd "$folder"
	"prepare_$1"
	ours=$("run_$1" on_weft)
	theirs=$("run_$1" on_stock)
	same "$(grep -c '[0-9]' <<<"$ours")" "$2"
	paste <(xargs -n 1 <<<"$ours") <(xargs -n 1 <<<"$theirs") | awk '
		NF != 2 || ($1 - $2) ^ 2 > (1e-7 * $2) ^ 2 { print; bad = 1 }
		END { exit bad }'
}

coarrays() {
	local name

	for name in "${COARRAY_TESTS[@]}"; do
		matches "$(on_weft /usr/lib/*/open-coarrays/openmpi/bin/*-tests/"$name" 2>&1)" \
			'Test passed'
	done
}

# uses_weft COMMAND...
uses_weft() {
	if [[ ${LAUNCHER-} ]]; then "$@"; else on_both_links "$@"; fi
}

# takes_lanes NAME: with a rank on each node, in the folder that agrees left
takes_lanes() {
	cd "$tree/build/results/programs/$1"
	RANKS=2 "prepare_$1"
	(($(lane_share total "run_$1" mpirun --host node0,node1) >= 90))
}

check "LAMMPS" uses_weft agrees lammps 5
check "GROMACS" uses_weft agrees gromacs 5
check "Quantum ESPRESSO" uses_weft agrees espresso 1
check "ScaLAPACK" uses_weft agrees scalapack 3
[[ ${LAUNCHER-} ]] || for program in lammps gromacs espresso scalapack; do
	check "nine in ten of $program's eager messages take a lane" \
		takes_lanes $program
done
check "OpenCoarrays" coarrays
finish
