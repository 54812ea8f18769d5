#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Search all states of each model, as it is and with each of its faults.
. selftests/harness/tap.sh

# search MODEL ERRORS [OPTION...]
search() {
	local model=$PWD/selftests/native/spin/$1.pml report

	mkdir -p build/selftests/native/spin
	cd build/selftests/native/spin || return
	cp "$model" .
	spin "${@:3}" -a "$1.pml"
	cc -w -DSAFETY -o pan pan.c
	report=$(./pan -n -w20 || true)
	contains "$report" "errors: $2"
	[[ $report != *"depth too small"* ]]
	((${2})) || [[ $report != *"not completed"* ]]
}

check "the token starts each offer once" search token 0
check "it would not without the retry bit" search token 1 -DNO_AGAIN
check "it would not without the log" search token 1 -DNO_REPLAY
check "no wake-up is lost" search wake 0
check "one would be by a sleep with no barrier" search wake 1 -DNO_SLEEP_BARRIER
check "one would be by a sweep with no barrier" search wake 1 -DNO_SWEEP_BARRIER
check "one would be by a look before the barrier" search wake 1 -DEARLY_LOOK
finish
