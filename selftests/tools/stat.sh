#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Watching: weft stat, the tracepoints and rdma resource.
. selftests/tools/lib.sh

TRACING=/sys/kernel/tracing

exec {stuck}< <(as_user build/selftests/tools/stuck)
read -r users <&"$stuck"
exec {stuck}< <(build/selftests/tools/stuck)
read -r roots <&"$stuck"

shows_counters() {
	local text

	holds "$(weft stat --json)" ".endpoints[] | select(.pid == $users) |
		.uid == 1000 and .command == \"stuck\" and
		.counters[\"local.bytes_sent\"] == 7 and
		.counters[\"unexpected.messages\"] == 1"
	text=$(weft stat)
	matches "$text" "^[0-9a-f]{16} +$users +stuck +0 +1 "
	matches "$text" '^[0-9a-f]{16} +local +1 +7 B +1 +7 B '
	matches "$text" '^RAIL .* FAILOVERS$'
}

refreshes() {
	same "$(weft stat --json --interval 0.01 --count 3 | jq -s length)" 3
}

lists_what_is_pending() {
	holds "$(as_user weft stat --pending "$users" --json)" '.endpoints[0] |
		.endpoint as $self |
		[.posted[] | [.endpoint, .tag, .bytes]] ==
			[[$self, "0x2a", 100], [null, "0x2b", 200]] and
		[.unmatched[] | [.endpoint, .tag, .bytes]] ==
			[[$self, "0xfedcba9876543210", 7]]'
	matches "$(weft stat --pending "$users")" '^tagged +any peer +0x2b +0x0 +200$'
	refuses 1 "has no endpoint" weft stat --pending $$
	refuses 1 "no process" weft stat --pending 99999999
}

hides_other_users() {
	holds "$(as_user weft stat --json)" "[.endpoints[].pid] == [$users]"
	holds "$(weft stat --json)" "[.endpoints[].pid] == [$users, $roots]"
	refuses 1 "as root" as_user weft stat --pending "$roots"
}

follows_a_message() {
	local trace

	trap 'echo 0 >$TRACING/events/weft/enable' EXIT
	: >$TRACING/trace
	echo 1 >$TRACING/events/weft/enable
	mpirun --host node0,node1 weft perf latency overlap --size 99999 \
		--samples 1 --iterations 1 >/dev/null
	trace=$(<$TRACING/trace)
	matches "$trace" 'weft_submit: .* op=offer .* len=99999$'
	matches "$trace" 'weft_arrive: .* offer=1$'
	matches "$trace" 'weft_done: .* len=99999 status=0$'
}

# The session outlives the job above.
names_its_resources() {
	for kind in cm_id cq pd mr; do
		contains "$(rdma resource show $kind)" "comm [weft]"
	done
}

check "counters" shows_counters
check "refreshing" refreshes
check "pending receives and messages" lists_what_is_pending
check "a user sees only their own" hides_other_users
kill "$users" "$roots"
check "tracepoints" follows_a_message
check "rdma resource" names_its_resources
finish
