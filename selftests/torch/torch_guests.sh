#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# usage: selftests/torch/torch_guests.sh [debian|conda]
#
# The PyTorch back end, with a rank on each of two nodes.
. selftests/torch/lib.sh

sent_by_rdma() {
	weft info --json | jq -e '.counters["rdma.bytes_sent"]'
}

two_ranks() {
	local rank=("$1" selftests/torch/rank.py) store=tcp://node0:29500 before first

	before=$(sent_by_rdma)
	"${rank[@]}" 0 2 $store >"$scratch/rank0" 2>&1 &
	first=$!
	rsh node1 env "${SETTINGS[@]}" "${rank[@]}" 1 2 $store >"$scratch/rank1" 2>&1 &
	ranks_end_as_planned $first $!
	(($(sent_by_rdma) - before > 1 << 20))
}

torchrun_on_both() {
	local run=("$1" "${TORCHRUN[@]}" --nnodes 2 --master_addr node0
		--master_port 29501)

	rsh node1 env "${SETTINGS[@]}" "${run[@]}" --node_rank 1 $EXAMPLE &
	"${run[@]}" --node_rank 0 $EXAMPLE
	wait $!
}

in_guests() {
	cases "$1" two_ranks "$2"
	check "$1: the example under mpirun" trains_as_alone "$2" \
		mpirun --host node0,node1 env "${SETTINGS[@]}" "$2" $EXAMPLE
	check "$1: the example under torchrun" trains_as_alone "$2" \
		torchrun_on_both "$2"
}

each_pytorch in_guests "$@"
finish
