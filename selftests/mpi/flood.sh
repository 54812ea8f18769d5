#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Programs with very many messages or receives outstanding meet no cap.
. selftests/mpi/lib.sh

PROGRAM=build/selftests/mpi/flood

# passes HOSTS CASE COUNT SIZE
passes() {
	same "$(mpirun --host "$1" --bind-to none $PROGRAM "${@:2}")" ok
}

# fails_saying TEXT CAP
fails_saying() {
	local output status=0

	output=$(mpirun -x FI_WEFT_UNEXPECTED_MAX="$2" --host node0:2 \
		--bind-to none $PROGRAM stop 2500 8192 2>&1) || status=$?
	((status != 0))
	contains "$output" "$1"
}

# on LINK HOSTS CASE COUNT SIZE
on() {
	check "$3, $4 of $5 bytes, $1" passes "${@:2}"
}

on local node0:2 barrier 120000 4
on local node0:2 irecv 270000 4
on remote node0,node1 stop 2200 8192
if [[ ${WEFT_TEST_FULL-} ]]; then
	for link in local=node0:3 remote=node0,node1:2; do
		for case in "stop 2500 8192" "slow 2500 8192" "swap 2500 8192" \
			"barrier 150000 4" "any 150000 4" "irecv 270000 4" \
			"barrier 300000 64"; do
			# shellcheck disable=SC2086 # three arguments
			on "${link%=*}" "${link#*=}" $case
		done
	done
fi
check "an explicit cap is hard" fails_saying "than the cap allows" 262144
check "a cap must be a number" fails_saying 'MAX is "64M", not a number' 64M
finish
