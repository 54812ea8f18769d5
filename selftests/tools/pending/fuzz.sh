#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A short run of the fuzzer on each thing that weft stat --pending parses.
. selftests/harness/tap.sh

fuzz() {
	FUZZ=$1 run_fuzzer build/selftests/tools/pending/fuzz \
		-runs=$(($2 * (${WEFT_TEST_FULL:-0} ? 20 : 1))) \
		-max_len=96 -len_control=0
}

check "another process's memory" fuzz memory 1500
check "another host's records" fuzz records 3000
check "a file of hosts" fuzz hosts 20000
finish
