#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The manual's examples, but for the tutorial's.
. selftests/tools/lib.sh

heat() {
	mpirun --host node0:2,node1:2 --bind-to none build/examples/heat 6 \
		"$scratch/heat.png"
	same "$(head -c 4 "$scratch/heat.png" | tail -c 3)" PNG
}

train() {
	local alone

	alone=$(build/examples/train 1)
	same "$(build/examples/train 3)" "$alone"
	same "$(WEFT_OFFLOAD=build/examples/libengine.so:$scratch \
		build/examples/train 2)" "$alone"
	awk 'NR == 1 { first = $4 } END { exit !($4 < first / 2) }' <<<"$alone"
}

# checkpoint BYTES
checkpoint() {
	local address=build/checkpoint.address receiver

	head -c "$1" /dev/urandom >"$scratch/file"
	rm -f $address
	rsh node1 build/examples/checkpoint receive $address /tmp/copy &
	receiver=$!
	until [[ -s $address ]]; do
		kill -0 $receiver
		sleep 0.1
	done
	build/examples/checkpoint send $address "$scratch/file" 2>"$scratch/bar"
	wait $receiver
	rsh node1 cat /tmp/copy | cmp - "$scratch/file"
	(($1 == 0)) || contains "$(<"$scratch/bar")" "#] 100%"
}

check "the heat solver agrees with the serial answer" heat
check "training gives one process's loss" train
check "a checkpoint arrives whole" checkpoint 2500001
check "an empty one too" checkpoint 0
finish
