#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The weft command on the machine with every kind of memory.
. selftests/tools/lib.sh

BRIEF=(bandwidth --size 1M --samples 1 --iterations 1 --json)

lists_memories() {
	holds "$(weft info --json)" '[.memories[] |
		[.name, .kind, .path, .mib_per_s, .cpus]] | contains([
		["node0", "default", "node", 100000, "0"],
		["node4", "high-capacity", "node", 30000, "0"],
		["node6", "high-bandwidth", "driver-managed", 600000, "1"],
		["dax0.1", "high-bandwidth", "dax", null, "0"]])'
	matches "$(weft info)" '^dax0.1 +high-bandwidth +dax +[0-9.]+ MiB +unknown +0$'
}

perf_uses_them() {
	for kind in high-bandwidth high-capacity node6; do
		holds "$(weft perf --mem $kind "${BRIEF[@]}")" \
			".memory == \"$kind\" and .results[0].median > 0"
	done
	refuses 1 node9 weft perf --mem node9 "${BRIEF[@]}"
}

check "weft info lists the memories" lists_memories
check "weft perf --mem" perf_uses_them
finish
