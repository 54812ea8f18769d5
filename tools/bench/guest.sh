# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the parts use these
#
# Reading weft's and its peers' figures, for the parts that run in guests.

# HOSTS names two real nodes that share this tree; the first is this one.
IFS=, read -r NODE0 NODE1 <<<"${HOSTS:-node0,node1}"
[[ ${WHERE-} != model ]] || NODE0=localhost
WEFT=$PWD/build/bin/weft
PATH=${WEFT%/*}:$PATH

if [[ ${HOSTS-} ]]; then
	# shellcheck disable=SC2029 # this side quotes the words
	rsh() {
		ssh "$1" "cd ${PWD@Q} && PATH=${PATH@Q} $(printf '%q ' "${@:2}")"
	}
fi

MESSAGE_BYTES=$((4 << 20))
PERFTEST_PORT=18515

# perf_median JSON TEST: a figure from weft perf --json
perf_median() {
	jq -e --arg test "$2" '.results[] | select(.test == $test).median' <<<"$1"
}

# figure_hidden NAME TARGET: a row while both sides sleep, and one while they
# compute. The target is for both.
figure_hidden() {
	figure "$1, asleep" % "$2"
	figure "$1, computing" % "$2"
}

# perf_hidden JSON NAME: samples for both of those rows
perf_hidden() {
	# shellcheck disable=SC2016 # jq has variables too
	local share='.results[] | select(.activity == $activity).hidden_percent'

	sample "$2, asleep" weft "$(jq -e --arg activity sleep "$share" <<<"$1")"
	sample "$2, computing" weft \
		"$(jq -e --arg activity compute "$share" <<<"$1")"
}

# probe_figure OUTPUT NAME [FACTOR]: a figure from mpi_probe
probe_figure() {
	awk -v name="$2" -v factor="${3-1}" \
		'$1 == name { print $2 * factor }' <<<"$1"
}

# perftest COLUMN PROGRAM OPTION...: a figure from its line of results
perftest() {
	local column=$1 server

	shift
	set -- "$@" --CPU-freq --port $PERFTEST_PORT
	"$@" >/dev/null &
	server=$!
	await_listener $server $PERFTEST_PORT
	rsh "$NODE1" "$@" "$NODE0" |
		awk -v column="$column" '$1 ~ /^[0-9]+$/ { print $column }'
	wait $server
}

# without_lanes COMMAND...: its remote messages all go through the kernel.
without_lanes() (
	parameter=/sys/module/weft/parameters/max_lanes
	before=$(<$parameter)
	trap 'echo "$before" >$parameter' EXIT
	echo 0 >$parameter
	"$@"
)

# counter NAME NODE...: the sum of those nodes' counts
counter() {
	local name=$1 node

	shift
	for node; do
		rsh "$node" weft info --json
	done | jq -es --arg name "$name" 'map(.counters[$name]) | add'
}
