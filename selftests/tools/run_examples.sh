# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the test sets examples and scratch
#
# The checks of the manual's C examples, which are in the folder $examples.

heat() {
	mpirun --host node0:2,node1:2 --bind-to none "$examples"/heat 6 \
		"$scratch/heat.png"
	same "$(head -c 4 "$scratch/heat.png" | tail -c 3)" PNG
}

train() {
	local alone

	alone=$("$examples"/train 1)
	same "$("$examples"/train 3)" "$alone"
	same "$(WEFT_OFFLOAD=$examples/libengine.so:$scratch \
		"$examples"/train 2)" "$alone"
	awk 'NR == 1 { first = $4 } END { exit !($4 < first / 2) }' <<<"$alone"
}

# checkpoint BYTES
checkpoint() {
	local address=build/checkpoint.address receiver

	head -c "$1" /dev/urandom >"$scratch/file"
	rm -f $address
	rsh node1 "$examples"/checkpoint receive $address /tmp/copy &
	receiver=$!
	until [[ -s $address ]]; do
		kill -0 $receiver
		sleep 0.1
	done
	"$examples"/checkpoint send $address "$scratch/file" 2>"$scratch/bar"
	wait $receiver
	rsh node1 cat /tmp/copy | cmp - "$scratch/file"
	(($1 == 0)) || contains "$(<"$scratch/bar")" "#] 100%"
}

check_examples() {
	check "the heat solver agrees with the serial answer" heat
	check "training gives one process's loss" train
	check "a checkpoint arrives whole" checkpoint 2500001
	check "an empty one too" checkpoint 0
}
