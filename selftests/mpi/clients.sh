#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Debian's own binaries, unchanged, as weft env sets them up.
. selftests/mpi/lib.sh

PROGRAMS=build/selftests/mpi

# Slots for MPI_Comm_spawn(), all on one node: Open MPI 4.1.4 cannot start
# children that span nodes, with ob1 either.
with_room() {
	mpirun --host node0:2,node1:4 -np 4 --bind-to none "$@"
}

over_provider() {
	eval "$(weft env --provider)"
	four "$@"
}

# pingpong NODE MODE SIZE: the server is here, and the client on NODE.
pingpong() {
	local run=(fi_pingpong -p weft -e rdm -m "$2" -c -I 4 -S "$3") server

	"${run[@]}" >/dev/null &
	server=$!
	until [[ $(ss -Htln sport = 47592) ]]; do
		kill -0 $server
		sleep 0.1
	done
	matches "$(rsh "$1" env FI_PROVIDER_PATH="$FI_PROVIDER_PATH" \
		"${run[@]}" node0)" ' =4 '
	wait $server
}

pingpongs() {
	pingpong node0 tagged 65536
	pingpong node1 msg 65536
	pingpong node1 tagged 8
}

hpc_challenge() {
	local folder=$tree/build/results/hpcc report

	rm -rf "$folder"
	mkdir -p "$folder"
	cp selftests/mpi/hpccinf.txt "$folder"
	cd "$folder"
	four hpcc
	report=$(<hpccoutf.txt)
	matches "$report" '^Success=1$'
	matches "$report" '^MPIRandomAccess_Errors=0$'
	matches "$report" '^MPIRandomAccess_LCG_Errors=0$'
	matches "$report" '^ *1 tests completed and passed residual checks'
	lacks "$report" FAILED
}

# NetPIPE takes two ranks, so it runs once for each link.
netpipe() {
	local hosts output

	for hosts in node0:2 node0,node1; do
		output=$(mpirun --host $hosts NPopenmpi -i -n 2 -u 262144 \
			-o /dev/null 2>&1)
		matches "$output" '196609 bytes.*Integrity check passed'
		lacks "$output" "check failed"
	done
}

check "fi_pingpong, with data checks" on_both_links pingpongs
check "MPI's semantics" on_both_links passes_all $PROGRAMS/semantics four
if [[ ${WEFT_TEST_FULL-} ]]; then
	check "one-sided MPI" passes_all $PROGRAMS/osc/job four
	check "MPI's semantics over the provider" on_both_links \
		passes_all $PROGRAMS/semantics over_provider
	check "MPI's requests" on_both_links passes_all $PROGRAMS/requests with_room
	check "mpi4py" on_both_links passes_all selftests/mpi/ring.py four
	check "derived types" on_both_links passes_all $PROGRAMS/datatypes four
	check "NetPIPE's integrity mode" on_both_links netpipe
	check "HPC Challenge" on_both_links hpc_challenge
fi
finish
