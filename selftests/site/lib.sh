# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the tests of Slurm and of Podman share. Each has a ring's output in $out.
. selftests/tools/lib.sh

out=$scratch/out

if [[ ! -d /vm ]]; then
	echo "Bail out! This starts daemons, and so runs only in a guest."
	exit 1
fi

# on NODE FUNCTION [ARG...]: the function may use no other.
on() {
	rsh "$1" bash -ec "$(declare -f "$2"); \"\$@\"" - "${@:2}"
}

# add_packages NAME: lay build/vm/NAME.tar over this guest's /usr.
add_packages() {
	modprobe overlay
	mkdir -p "/run/packages/$1"
	tar -xf "build/vm/$1.tar" -C "/run/packages/$1"
	mount -t overlay -o "lowerdir=/run/packages/$1/usr:/usr" "$1" /usr
}

# require NAME COMMAND...: as check, for a case that the later ones depend on
require() {
	check "$@"
	((tap_failures == 0)) || { finish; exit; }
}

# await COMMAND...: until it succeeds. Two minutes of that are a hang.
await() {
	local deadline=$((SECONDS + 120))

	until "$@" &>/dev/null; do
		if ((SECONDS > deadline)); then
			echo "still not true: $*"
			tail "$out"
			"$@"
			return
		fi
		sleep 0.5
	done
}

rounds() {
	awk '/^round/ { n++ } END { print n + 0 }' "$out"
}

is_past_round() {
	(($(rounds) > $1))
}

goes_on() {
	await is_past_round $(($(rounds) + 2))
}

ended_well() {
	same "$(grep -c 'found no wrong byte$' "$out")" 3
}

counter() {
	weft info --json | jq -e --arg name "$1" '.counters[$name]'
}

# until_past_timeout START: a silent node would have been given up by then.
until_past_timeout() {
	local left=$(($1 + $(</sys/module/weft/parameters/timeout) + 3 - SECONDS))

	((left <= 0)) || sleep $left
}

# Where each thread of the ring's ranks is: its name, its cgroup and its CPUs
threads() {
	local pid task

	for pid in $(pgrep '^ring_'); do
		for task in "/proc/$pid"/task/*; do
			echo "$(<"$task/comm") $(<"$task/cgroup")" \
				"$(sed -n 's/^Cpus_allowed_list:\t//p' "$task/status")"
		done
	done
}

# Prints whatever a job has left on this node.
leftovers() {
	pgrep -l '^ring_' || true
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin/ { pins = $2 - pins } END { if (pins) print "pins" }' \
		/proc/vmstat
	weft info --json | jq -r '{endpoints} + (.counters |
		{"pinned.bytes", "cache.entries", "lane.open", "rdma.busy_channels"}) |
		to_entries[] | select(.value != 0) | .key'
	[[ $(</sys/module/weft/refcnt) == 0 ]] || echo "the module is in use"
	find /dev/shm -mindepth 1 ! -name 'libpod*'
	tail -qn +2 /proc/sysvipc/*
	find /sys/fs/cgroup -name 'job_*' -o -name 'libpod-*'
}

is_clean() {
	same "$(on node0 leftovers 2>&1; on node1 leftovers 2>&1)" ""
}
