#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A short run of each fuzzer.
. selftests/harness/tap.sh

fuzz() {
	run_fuzzer "build/selftests/native/fuzz-$1" -max_len=1024 -len_control=0 \
		-runs=$(($2 * (${WEFT_TEST_FULL:-0} ? 10 : 1))) "${@:3}"
}

check "look-ahead" fuzz match 10000
check "the library's ring reader" fuzz ring 1500
# This one moves its own clock, by which libFuzzer would time it.
check "its reader of lanes" fuzz lane 600 -timeout=0
check "the check of a list's extents" fuzz spans 50000
check "the wire parser" fuzz wire 100000
finish
