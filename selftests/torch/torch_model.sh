#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# usage: selftests/torch/torch_model.sh [debian|conda]
#
# The PyTorch back end, on the model of the module.
[[ ${WEFT_MODEL_ARENA-} ]] || exec selftests/native/model/run "$0" "$@"
. selftests/torch/lib.sh

# Ranks 0 and 1 share a node, and rank 2 has another.
three_ranks() {
	local store=$scratch/store$BASHPID pids=() rank

	for rank in 0 1 2; do
		WEFT_MODEL_NODE=$((rank / 2)) "$1" selftests/torch/rank.py $rank 3 \
			"file://$store" >"$scratch/rank$rank" 2>&1 &
		pids+=($!)
	done
	ranks_end_as_planned "${pids[@]}"
}

free_port() {
	/usr/bin/python3 -c 'import socket
print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

on_the_model() {
	cases "$1" three_ranks "$2"
	check "$1: the example under torchrun" trains_as_alone "$2" \
		"$2" "${TORCHRUN[@]}" --nproc_per_node 2 \
		--master_port "$(free_port)" $EXAMPLE
	check "$1: the example under mpirun" trains_as_alone "$2" \
		mpirun --oversubscribe -np 2 "$2" $EXAMPLE
	check "$1: a job that starts twice, and exits with work pending" \
		mpirun --oversubscribe -np 2 "$2" selftests/torch/restart.py
}

each_pytorch on_the_model "$@"
finish
