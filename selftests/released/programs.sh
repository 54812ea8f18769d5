#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The first release's examples, built against its headers, run on today's
# library and module, between nodes that have loaded a key file of that release.
. selftests/tools/lib.sh
. selftests/tools/run_examples.sh

examples=build/released/examples
# Version 1 of the key file, as the first release writes it
key=6f1c2a9e40d7b3855ae1f09c37d264b8e95a0c7713fd48a26b0e91c5d43782af

load_released_key() {
	local node

	for node in node0 node1; do
		echo $key | rsh $node sh -ec 'umask 077; cat >/tmp/key-v1
			weft key load --file /tmp/key-v1; rm /tmp/key-v1'
	done
}

hello() {
	same "$($examples/hello)" 'received "hello, weft"'
}

check "its key file loads" load_released_key
if [[ -d $examples ]]; then
	check "the tutorial's program runs" hello
	check_examples
else
	skip "the first release's examples" "this tree has no git history"
fi
weft key load
rsh node1 weft key load
finish
