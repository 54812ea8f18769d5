#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# mpirun starts a job across the cluster with no settings of the user's.
# shellcheck disable=SC2016 # text in single quotes is for the ranks' shells
. selftests/harness/tap.sh

launches_as() {
	local output

	output=$(rsh -l "$1" node0 env WORD='a b' \
		mpirun -x WORD --host node0,node1 \
		sh -c 'echo "$(hostname) $(id -un) $WORD"' | sort)
	same "$output" "node0 $1 a b"$'\n'"node1 $1 a b"
}

check "as root" launches_as root
check "as an ordinary user" launches_as user
finish
