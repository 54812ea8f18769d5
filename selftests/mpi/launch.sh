#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Jobs that weft cannot serve end, and say why.
. selftests/mpi/lib.sh

PROGRAM=build/selftests/mpi/semantics

# fails_saying TEXT COMMAND...
fails_saying() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	((status != 0))
	contains "$output" "$1"
}

no_module() {
	trap restore_module EXIT
	rmmod weft
	fails_saying "modprobe weft" mpirun --host node0:2 $PROGRAM zero_length
}

no_key() {
	trap restore_module EXIT
	rmmod weft
	modprobe weft
	fails_saying "no cluster key" \
		mpirun --host node0,node1 $PROGRAM zero_length
}

# The launcher is told to leave the others alone, so only weft can end them.
orphans() {
	local output

	output=$(mpirun --host node0:2,node1 --bind-to none --enable-recovery \
		build/selftests/mpi/orphan 2>&1) || true
	contains "$output" "the peer closed, exited or was killed"
	contains "$output" "rank 1 got an error"
	contains "$output" "rank 2 got an error"
}

check "without the module" no_module
check "without a key" no_key
check "a killed rank fails its peers' operations, on both links" orphans
finish
