# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the tests use these
#
# What the tests of MPI programs share.
. selftests/tools/lib.sh

tree=$PWD
eval "$(weft env 2>/dev/null)"
export PROBE_SCALE=0.02 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# total COUNTER: over both nodes
total() {
	{
		weft info --json
		rsh node1 weft info --json
	} | jq -es --arg name "$1" 'map(.counters[$name]) | add'
}

# on_link local|rdma COMMAND...: that link carries at least 64 KiB meanwhile.
on_link() {
	local before

	before=$(total "$1.bytes_sent")
	"${@:2}"
	(($(total "$1.bytes_sent") - before >= 65536))
}

on_both_links() {
	on_link local on_link rdma "$@"
}

# four PROGRAM...: two ranks on each node
four() {
	mpirun --host node0:2,node1:2 --bind-to none -x PROBE_SCALE "$@"
}

# "${SECOND_NODE_FROM[@]}" RANK COMMAND...: puts ranks on two nodes of the model.
# Debian 13's mpirun crashes when it is given two commands.
# shellcheck disable=SC2016 # each rank expands it
SECOND_NODE_FROM=(sh -c 'WEFT_MODEL_NODE=$((OMPI_COMM_WORLD_RANK >= $0)) exec "$@"')

# model_four PROGRAM...: the same on the model, with no guest
model_four() {
	timeout 200 "$tree/selftests/mpi/native" -np 4 \
		"${SECOND_NODE_FROM[@]}" 2 "$@"
}

# past_a_death MPIRUN_ARGUMENT...: the output of a job on the model, which goes
# on when a rank is killed
past_a_death() {
	local recover=(--enable-recovery)

	[[ $(mpirun --version) == *" 4."* ]] ||
		recover=(--runtime-options "recoverable,error-nonzero-status=false")
	selftests/mpi/native "${recover[@]}" "$@" 2>&1 || true
}

# passes_all PROGRAM LAUNCHER...: PROGRAM prints "ok" or "FAIL" for each case.
passes_all() {
	local output

	output=$("${@:2}" "$1") || {
		echo "$output"
		return 1
	}
	matches "$output" '^ok '
	lacks "$output" "^FAIL"
}
