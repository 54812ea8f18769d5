#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft stat --pending says why a real job is stuck.
. selftests/mpi/lib.sh

BOTH=(--host "node0,node1")
# A rank may be a moment from its mistake, or get no processor for a while.
TRIES=5

# start MISTAKE [HOSTS]: sets "who" to each rank's [rank, host, pid], in order.
# The ranks spin, so they give way to the command.
start() {
	local hosts=${2:-node0:2,node1} count=3 output

	[[ $hosts == *:* ]] || count=2
	exec {output}< <(exec mpirun --host "$hosts" --bind-to none \
		nice -n 10 build/selftests/mpi/stuck "$1" 2>/dev/null)
	launcher=$!
	trap 'kill $launcher; wait $launcher || true' EXIT
	who=$(head -n $count <&"$output" | jq -sc sort)
	holds "$who" "length == $count"
}

# shows CONDITION [COMMAND...]: of the JSON, with $who, and "who" for its like
shows() {
	local command=("${@:2}") try
	local prelude='def who: [.rank, .host, .pid];
		def found(kind): [.findings[] | select(.finding == kind)];'

	((${#command[@]})) || command=(weft stat --pending "${BOTH[@]}")
	for ((try = 1; try <= TRIES; try++)); do
		holds "$("${command[@]}" --json)" "$prelude $1" \
			--argjson who "$who" >"$scratch/why" && return
	done
	cat "$scratch/why"
	return 1
}

# named RANK: as the text has it
named() {
	jq -r ".[$1] | \"rank \(.[0]) (\(.[1]), pid \(.[2]))\"" <<<"$who"
}

# shellcheck disable=SC2016 # jq expands them
deadlock() {
	local cycle='(.processes | map(who) == $who and all(.deadlocked)) and
		(found("deadlock") | length == 1) and
		(found("deadlock")[0].cycle | map(who) == $who and
		map(.pending | [.operation, who, .communicator, .user_tag]) == [
			["send", $who[1], "MPI_COMM_WORLD", 7],
			["probe", $who[2], "halo \"x\"\\?", null],
			["receive", $who[0], "halo \"x\"\\?", 42]])'

	start ring
	shows "$cycle"
	shows "$cycle" mpirun --host node1,node0:2 --bind-to none weft stat --pending
}

# shellcheck disable=SC2016
near_miss() {
	local text

	start tag
	shows '(found("near_miss") | map([who, .differs,
			(.pending, .message | [who, .user_tag])])) ==
			[[$who[0], "tag", [$who[2], 42], [$who[2], 43]]] and
		(found("deadlock")[0].cycle | map([.rank, .pending.operation])) ==
			[[0, "receive"], [2, "finalize"]]'
	text=$(weft stat --pending "$(jq '.[0][2]' <<<"$who")")
	contains "$text" "a receive from $(named 2) with tag 42 on MPI_COMM_WORLD, and"
	contains "$text" "a message from $(named 2) with tag 43 on MPI_COMM_WORLD"
	contains "$text" "Not in this report: $(named 2)"
}

# shellcheck disable=SC2016
late_rank() {
	start late
	shows '(.processes | map(.state)) == ["waiting", "waiting", "outside weft"] and
		(.findings | map(.finding)) == ["not_reached", "cause"] and
		(.findings[0] | [.waiting, (.absent | map(who)),
			(.pending | .operation, .communicator, .bytes)]) ==
			[2, [$who[2]], "allreduce", "MPI_COMM_WORLD", 16] and
		(.findings[1] | who) == $who[2]'
}

late_rank_on_one_node() {
	start late node0:3
	shows '.findings[0] | [.waiting, .absent[].rank, .pending.operation] ==
		[2, 2, "allreduce"]' weft stat --pending
}

stopped_rank() {
	start token
	kill -STOP "$(jq '.[1][2]' <<<"$who")"
	shows '.findings | map([.finding, .rank, .state]) == [["cause", 1, "stopped"]]'
	kill -CONT "$(jq '.[1][2]' <<<"$who")"
}

# has_cycle MISTAKE STEPS: each step is [rank, operation, communicator].
has_cycle() {
	start "$1"
	shows "found(\"deadlock\") | length == 1 and (.[0].cycle |
		map([.rank, (.pending | .operation, .communicator)]) == $2)"
}

# is_healthy JOB STATE
is_healthy() {
	start "$1" node0,node1
	for _ in 1 2 3; do
		holds "$(weft stat --pending "${BOTH[@]}" --json)" \
			'.processes | length == 2 and all(.deadlocked | not)'
	done
	shows ".findings == [] and (.processes | all(.state == \"$2\"))"
}

provider() {
	eval "$(weft env --provider 2>/dev/null)"
	start sends
	# shellcheck disable=SC2016
	shows 'found("deadlock")[0].cycle | map(who) == $who'
}

check "a deadlock's cycle, from hosts and under the launcher" deadlock
check "the near miss of a tag" near_miss
if [[ ${WEFT_TEST_FULL:-} ]]; then
	check "the rank that has not reached a collective" late_rank
	window='"a window of MPI_COMM_WORLD"'
	check "the same on one node" late_rank_on_one_node
	check "a stopped rank" stopped_rank
	check "locks in opposite orders" has_cycle locks \
		"[[0, \"lock wait\", $window], [2, \"lock wait\", $window]]"
	check "a skipped fence" has_cycle fence \
		"[[0, \"allreduce\", $window], [1, \"receive\", \"MPI_COMM_WORLD\"]]"
	check "a skipped first collective" has_cycle skipped \
		'[[0, "receive", "solver"], [2, "first collective", "solver"]]'
	check "ranks through the libfabric provider" provider
	check "ranks that take turns are not deadlocked" is_healthy token progressing
	check "nor are ranks that poll as they compute" is_healthy overlap "outside weft"
fi
finish
