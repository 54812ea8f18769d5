#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft perf moves the messages that it says, and notices wrong data.
. selftests/tools/lib.sh

BRIEF=(--samples 1 --iterations 1)

counter() {
	weft info --json | jq --arg name "$1" '.counters[$name]'
}

prints_tables() {
	local text time='[0-9.]+ [mun]?s'

	text=$(as_user weft perf --time 0.01 --samples 3)
	contains "$text" "over the local link"
	matches "$text" '^latency +8 B( +[0-9.]+){3} +us$'
	matches "$text" '^rate +8 B( +[0-9.]+){3} +msg/s$'
	matches "$text" '^bandwidth +4 MiB( +[0-9.]+){3} +MB/s$'
	matches "$text" '^put +4 MiB( +[0-9.]+){3} +MB/s$'
	matches "$text" '^get +4 MiB( +[0-9.]+){3} +MB/s$'
	matches "$text" '^allreduce +4 MiB( +[0-9.]+){3} +us$'
	matches "$text" '^OVERLAP +SIZE +TRANSFER +COMPUTE +MAX +MEASURED +SUM'
	matches "$text" "^sleep +4 MiB( +$time){5} +[0-9]+%\$"
	matches "$text" "^compute +4 MiB( +$time){5} +[0-9]+%\$"
}

takes_odd_sizes() {
	holds "$(weft perf latency bandwidth --size '0,3, 8193,1 MiB' --json \
		--busy-poll "${BRIEF[@]}")" \
		'[.results[].bytes] == ([0, 3, 8193, 1048576] | . + .)'
}

overlap_adds_up() {
	holds "$(weft perf overlap --size 1M --samples 3 --json)" '
		def near(a; b): (a - b | fabs) <= 0.01 + (b | fabs) / 1000;
		(.results | length == 2) and all(.results[];
		near(.sum_us; .compute_us + .transfer_us)
		and near(.max_us; [.compute_us, .transfer_us] | max)
		and (.hidden_percent == 0 or .hidden_percent == 100 or
		     (.hidden_percent - 100 * (.sum_us - .measured_us) /
		      .transfer_us | fabs) < 0.5))'
}

# Two windows of 8 MiB: one to warm up, and one that is timed.
moves_the_bytes() {
	local before

	before=$(counter local.bytes_copied)
	weft perf bandwidth --size 1M "${BRIEF[@]}" >/dev/null
	same $(($(counter local.bytes_copied) - before)) $((16 << 20))
}

notices_wrong_data() {
	for test in latency bandwidth overlap; do
		refuses 1 "wrong data arrived, from byte 12344" \
			env LD_PRELOAD=build/selftests/tools/corrupt.so \
			weft perf $test --size 12345 "${BRIEF[@]}"
	done
}

check "tables" prints_tables
check "odd sizes" takes_odd_sizes
check "the figures of overlap agree" overlap_adds_up
check "the bytes are moved" moves_the_bytes
check "wrong data" notices_wrong_data
finish
