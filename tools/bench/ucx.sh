# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the parts use these
#
# UCX's own API through shared memory, as the peer of weft's own.

UCX_PORT=18516
UCX_PROGRAMS=(ucx_perftest)
[[ ! -x $NEWER/bin/ucx_perftest ]] || UCX_PROGRAMS+=("$NEWER/bin/ucx_perftest")

# The first two that may be used, as for weft's two ranks
read -r UCX_CPU0 UCX_CPU1 _ < <(python3 -c \
	'import os; print(*sorted(os.sched_getaffinity(0)))')

# ucx_name PROGRAM: such as "ucx_perftest 1.13.1"
ucx_name() {
	"${1%perftest}info" -v | awk 'NR == 1 { print "ucx_perftest", $NF }'
}

# ucx_figure PROGRAM COLUMN OPTION...: the column's heading is as with -v.
ucx_figure() {
	local run=(env "UCX_TLS=self,sm" timeout 300 "$1" -p "$UCX_PORT") server

	"${run[@]}" -c "$UCX_CPU0" >/dev/null &
	server=$!
	await_listener $server $UCX_PORT
	"${run[@]}" 127.0.0.1 -c "$UCX_CPU1" -f -v "${@:3}" | awk -F, -v name="$2" '
		column && /^ *[0-9]+,/ { print $column + 0; found = 1 }
		{ for (i = 1; i <= NF; i++) if ($i == name) column = i }
		END { exit !found }'
	wait $server
}
