#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A short seeded run of each fuzzer. An input that fails is kept beside it.
. selftests/harness/tap.sh

fuzz() {
	local program=build/selftests/native/fuzz-$1

	"$program" -seed=1 -runs="$2" -max_len=1024 -len_control=0 -timeout=30 \
		-artifact_prefix="$program-" >"$program.log" 2>&1 && return
	tail -n 60 "$program.log"
	return 1
}

check "look-ahead" fuzz match 10000
check "the library's ring reader" fuzz ring 1500
check "the wire parser" fuzz wire 100000
finish
