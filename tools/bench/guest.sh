# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the parts use these
#
# Reading weft's and its peers' figures, for the parts that run in guests.

# HOSTS names two real nodes that share this tree; the first is this one.
IFS=, read -r NODE0 NODE1 <<<"${HOSTS:-node0,node1}"
WEFT=$PWD/build/bin/weft
PATH=${WEFT%/*}:$PATH

if [[ ${HOSTS-} ]]; then
	# shellcheck disable=SC2029 # this side quotes the words
	rsh() {
		ssh "$1" "cd ${PWD@Q} && PATH=${PATH@Q} $(printf '%q ' "${@:2}")"
	}
fi

MESSAGE_BYTES=$((4 << 20))

# Open MPI's two ways through shared memory. Both copy large messages by CMA.
OPEN_MPI=(--mca pml ob1 --mca btl "self,vader"
	--mca btl_vader_single_copy_mechanism cma)
UCX=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any
	--mca btl self --mca osc ^ucx -x "UCX_TLS=self,posix,cma")

# perf_median JSON TEST: a figure from weft perf --json
perf_median() {
	jq -e --arg test "$2" '.results[] | select(.test == $test).median' <<<"$1"
}

# perf_hidden JSON: the share hidden while both sides sleep
perf_hidden() {
	jq -e '.results[] | select(.activity == "sleep").hidden_percent' <<<"$1"
}

# probe_figure OUTPUT NAME [FACTOR]: a figure from mpi_probe
probe_figure() {
	awk -v name="$2" -v factor="${3-1}" \
		'$1 == name { print $2 * factor }' <<<"$1"
}

# counter NAME NODE...: the sum of those nodes' counts
counter() {
	local name=$1 node

	shift
	for node; do
		rsh "$node" weft info --json
	done | jq -es --arg name "$name" 'map(.counters[$name]) | add'
}

divide() {
	awk -v a="$1" -v b="$2" 'BEGIN { print a / b }'
}
