#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A ring of three ranks of one ordinary user. Two are in rootless Podman
# containers on node0, with no network and no capability. Rank 0 is on node1.
. selftests/site/lib.sh

RING=build/selftests/site/ring_native
# The user's own cgroup, as systemd would delegate it
DELEGATED=/delegated
ADDRESSES=/tmp/addresses

podman() {
	(
		echo "$BASHPID" >/sys/fs/cgroup$DELEGATED/session/cgroup.procs
		ulimit -l 8192
		cd /
		export USER=user HOME=/home/user XDG_RUNTIME_DIR=/run/user/1000
		as_user podman "$@"
	)
}

configure() {
	add_packages podman
	mount --make-rshared /
	mkdir -p /etc/containers
	install -d -o user -m 700 /run/user/1000
	echo user:100000:65536 | tee /etc/subuid >/etc/subgid
	echo '{"default": [{"type": "insecureAcceptAnything"}]}' \
		>/etc/containers/policy.json
	# A guest has no systemd, and its root is an initramfs, which cannot pivot.
	cat >/etc/containers/containers.conf <<-END
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
		no_pivot_root = true
	END

	echo +cpu +cpuset +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p /sys/fs/cgroup$DELEGATED/session
	echo +cpu +cpuset +memory +pids >/sys/fs/cgroup$DELEGATED/cgroup.subtree_control
	chown -R user: /sys/fs/cgroup$DELEGATED
}

# The image has the program and the libraries that it loads, and nothing else.
makes_an_image() {
	local root=$scratch/image

	configure
	mkdir -p "$root/usr/lib" "$root/lib64"
	cp $RING "$root"
	ldd $RING | awk '/=>/ { print $3 }' | xargs cp -t "$root/usr/lib"
	cp /lib64/ld-linux-*.so.* "$root/lib64"
	tar -cf "$root.tar" -C "$root" .
	podman import --quiet "$root.tar" ring
}

# contained RANK [OPTION...]
contained() {
	podman run --rm --pull never --name "rank$1" --network none --cap-drop all \
		--cgroup-parent $DELEGATED --volume $ADDRESSES:/addresses "${@:2}" \
		ring /ring_native /addresses "$1" 3
}

# copy_address RANK FROM TO
copy_address() {
	await rsh "$2" test -s "$ADDRESSES/$1"
	rsh "$2" cat "$ADDRESSES/$1" | rsh "$3" dd status=none of="$ADDRESSES/$1"
}

forget_addresses() {
	rm -rf "$1"
	install -d -o user "$1"
}

# Sets ranks to the process that waits for each.
start_ring() {
	trap 'podman rm --all --force --time 0 >/dev/null' EXIT
	on node0 forget_addresses $ADDRESSES
	on node1 forget_addresses $ADDRESSES
	: >"$out"
	rsh -l user node1 $RING $ADDRESSES 0 3 &>>"$out" &
	ranks=($!)
	contained 1 --device /dev/weft --memory 64m --cpuset-cpus 1 &>>"$out" &
	ranks+=($!)
	copy_address 1 node0 node1
	contained 2 --device /dev/weft &>>"$out" &
	ranks+=($!)
	copy_address 2 node0 node1
	copy_address 0 node1 node0
	await is_past_round 2
}

is_confined() {
	local pid namespace

	pid=$(podman inspect --format '{{.State.Pid}}' rank1)
	for namespace in user pid mnt net ipc; do
		[[ $(readlink "/proc/$pid/ns/$namespace") != \
			"$(readlink /proc/self/ns/$namespace)" ]]
	done
	matches "$(<"/proc/$pid/status")" $'^Uid:\t1000\t'
	matches "$(<"/proc/$pid/status")" $'^CapEff:\t0+$'
	matches "$(<"/proc/$pid/status")" $'^Seccomp:\t2$'
	# weft's worker is in the container's cgroup, and on its one CPU.
	matches "$(threads)" "^weft.* $(<"/proc/$pid/cgroup") 1\$"
}

runs_and_pauses() {
	local copied since before pid

	copied=$(counter local.bytes_copied)
	start_ring
	(($(counter local.bytes_copied) - copied >= 3 << 20))
	is_confined

	podman pause rank1
	since=$SECONDS before=$(rounds)
	same "$(podman inspect --format '{{.State.Status}}' rank1)" paused
	until_past_timeout "$since"
	(($(rounds) <= before + 1))
	podman unpause rank1
	goes_on

	podman kill --signal USR1 rank2
	for pid in "${ranks[@]}"; do
		wait "$pid"
	done
	ended_well
	await is_clean
}

is_removed_while_paused() {
	start_ring
	podman pause rank1
	podman rm --force --time 0 rank1
	exits_with 1 wait "${ranks[0]}"
	exits_with 1 wait "${ranks[2]}"
	matches "$(<"$out")" "closed, exited or was killed"
	await is_clean
}

lacks_the_device() {
	forget_addresses $ADDRESSES
	refuses 1 /dev/weft contained 1
}

require "an image is made from local files" makes_an_image
check "containers and another node exchange messages, across a pause" runs_and_pauses
check "removing a paused container fails its peers, and leaves nothing" \
	is_removed_while_paused
check "without the device, the error names it" lacks_the_device
echo 1 >/sys/fs/cgroup$DELEGATED/cgroup.kill
umount -l /usr
finish
