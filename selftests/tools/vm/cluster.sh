#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What other guest tests take for granted about the cluster.
. selftests/harness/tap.sh

remote_commands() {
	same "$(rsh node1 hostname)" node1
	same "$(rsh node1 pwd)" "$PWD"
	same "$(echo input | rsh node1 cat)" input
	same "$(rsh node1 printf '<%s>' 'a b' '' '*')" '<a b><><*>'
	exits_with 7 ssh node1 'true; exit 7'
	exits_with 127 rsh node1 no-such-command
	exits_with 255 rsh node9 true
}

users() {
	same "$(ulimit -l)" unlimited
	same "$(rsh -l user node0 ssh node1 'id -un; ulimit -l')" $'user\n8192'
}

key() {
	grep -qxE '[0-9a-f]{64}' /etc/weft/key
	same "$(stat -c '%a %s' /etc/weft/key)" "600 65"
	rsh node1 cat /etc/weft/key | cmp - /etc/weft/key
}

module_reloads() {
	same "$(stat -c %a /dev/weft)" 666
	rmmod weft
	[[ ! -e /dev/weft ]]
	modprobe weft
	weft key load
	[[ -c /dev/weft ]]
}

rdma_works() {
	local server tries=100

	rsh node1 rping -s -a 10.0.0.2 -C 3 -V &
	server=$!
	until rsh node1 rdma resource show cm_id | grep -q 'LISTEN.*rping'; do
		((tries -= 1))
		sleep 0.1
	done
	same "$(rping -c -a 10.0.0.2 -C 3 -Vv | grep -c '^ping data')" 3
	wait "$server"
}

check "commands run on the other node" remote_commands
check "root and user have their memlock limits" users
check "the nodes hold one private key" key
check "weft is open to all, and can be reloaded" module_reloads
check "RDMA crosses the wire" rdma_works
finish
