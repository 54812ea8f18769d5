#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Watching: weft stat, the tracepoints and rdma resource.
. selftests/tools/lib.sh

TRACING=/sys/kernel/tracing

exec {stuck}< <(as_user build/selftests/tools/stuck)
read -r users <&"$stuck"
exec {stuck}< <(SLURM_JOB_ID=81 SLURM_PROCID=5 build/selftests/tools/stuck)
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
		[.posted[] | [.kind, .peer, .endpoint, .tag, .ignore, .bytes]] ==
			[["tagged", 0, $self, "0x2a", "0x0", 100],
			 ["tagged", null, null, "0x2b", "0x0", 200]] and
		[.unmatched[] | [.endpoint, .tag, .bytes]] ==
			[[$self, "0xfedcba9876543210", 7]]'
	matches "$(weft stat --pending "$users")" "^pid $users on node0 +receive +any peer +- +0x2b +200$"
	holds "$(weft stat --pending --json)" "[.processes[] | [.job, .rank, .pid]] ==
		[[null, null, $users], [\"81\", 5, $roots]]"
	refuses 1 "has no endpoint" weft stat --pending $$
	refuses 1 "no process" weft stat --pending 99999999
}

hides_other_users() {
	holds "$(as_user weft stat --json)" "[.endpoints[].pid] == [$users]"
	holds "$(weft stat --json)" "[.endpoints[].pid] == [$users, $roots]"
	holds "$(as_user weft stat --pending --json)" "[.processes[].pid] == [$users]"
	refuses 1 "as root" as_user weft stat --pending "$roots"
}

# No two samples may have the same name and labels, or node_exporter drops one.
samples() {
	selftests/tools/prometheus.py | jq -e 'select(length ==
		(unique_by([.name, .labels]) | length))'
}

# shellcheck disable=SC2016 # jq expands it
writes_for_prometheus() {
	local folder=$scratch/collector

	mkdir "$folder"
	weft stat --prometheus "$folder/weft.prom" --count 2 --interval 0.01
	same "$(ls "$folder")" weft.prom
	holds "$(as_user cat "$folder/weft.prom" | samples)" '
		def metric(name): .[] | select(.name == "weft_" + name);
		(metric("local_bytes_sent_total") | [.type, .value]) ==
			["counter", $node.counters["local.bytes_sent"]] and
		(metric("unexpected_bytes") | [.type, .value]) ==
			["gauge", $node.counters["unexpected.bytes"]] and
		[metric("rail_ready") | [.labels.device, .value]] ==
			[$node.rails[] | [.device, 1]] and
		[metric("rail_sent_bytes_total").type] == ["counter"] and
		[metric("command_endpoints") | [.labels.uid, .value]] ==
			[["0", 1], ["1000", 1]]' --argjson node "$(weft stat --json)"
	refuses 1 "not a plain file" weft stat --prometheus "$folder"
	refuses 1 "Permission denied" as_user weft stat --prometheus "$folder/new.prom"
}

# shellcheck disable=SC2016 # jq expands it
keeps_names_as_text() {
	local names=($'a"} 1\nb{c="\\' $'\xff\e[2J\\n' $'\xfe\e[2J\\n') name pid
	local expected=(--argjson names '["??[2J\\n", "a\"} 1?b{c=\"\\"]')

	pids=()
	trap 'kill "${pids[@]}"' EXIT
	for name in "${names[@]}"; do
		read -r pid < <(build/selftests/tools/stuck "$name")
		pids+=("$pid")
	done
	holds "$(weft stat --prometheus | samples)" '[.[] |
		select(.name == "weft_command_endpoints") | [.labels.command, .value]][:2] ==
		[[$names[0], 2], [$names[1], 1]]' "${expected[@]}"
	holds "$(weft stat --json)" \
		'[.endpoints[].command] | unique == $names + ["stuck"]' "${expected[@]}"
	holds "$(weft stat --pending --json)" \
		'[.processes[].command] | unique == $names + ["stuck"]' "${expected[@]}"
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
check "counters for Prometheus" writes_for_prometheus
check "commands' names stay text" keeps_names_as_text
kill "$users" "$roots"
check "tracepoints" follows_a_message
check "rdma resource" names_its_resources
finish
