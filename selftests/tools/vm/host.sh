#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# tools/vm/run as its caller sees it. Boots take time, so one serves many cases.
# shellcheck disable=SC2016 # text in single quotes is for a guest's shell
. selftests/harness/tap.sh

run=$PWD/tools/vm/run
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
share="$work/it's a, \$share"
mkdir "$share"

words=('' 'a b' "it's" '"q"' '$(id)' '`id`' '*' '\n' $'two\nlines' '-n' 'é' ';')

# Every run below has the share, so its QEMUs can be told from all others.
qemus() {
	pgrep -f "^qemu-system.*path=$work/"
}

refuses() {
	local message=$1 output

	shift
	output=$(exits_with 125 "$run" "$@" 2>&1)
	contains "$output" "$message"
}

run_once() {
	head -c 1000000 /dev/urandom >"$work/input"
	cd "$share" || return
	exits_with 42 "$run" --share . -- bash -c '
		printf "%s\0" "$@" >words
		cat
		echo to stderr >&2
		sleep 600 &
		exit 42' - "${words[@]}" <"$work/input" >"$work/out" 2>"$work/err"
}

streams_are_apart() {
	cmp "$work/input" "$work/out"
	same "$(tail -n 1 "$work/err")" "to stderr"
}

words_are_intact() {
	printf '%s\0' "${words[@]}" | cmp - "$share/words"
}

times_out() {
	local output

	output=$(exits_with 124 "$run" --share "$share" --timeout 3 -- \
		sleep 600 2>&1)
	contains "$output" "timed out after 3 s"
	contains "$output" "(sleep), state S"
	exits_with 1 qemus
}

fails_on_warning() {
	local output

	output=$(exits_with 125 "$run" --nodes 3 --cpus 1 --share "$share" -- \
		rsh node1 ssh node2 'echo "<4>WARNING: planted" >/dev/kmsg' 2>&1)
	contains "${output#*log of node2}" "WARNING: planted"
	contains "$output" "a kernel reported a problem"
}

# ends_on SIGNAL STATUS
ends_on() {
	local pid tries=600

	# Job control keeps a background job from ignoring SIGINT.
	set -m
	"$run" --nodes 2 --share "$share" -- sleep 600 &
	pid=$!
	until (($(qemus | wc -l) == 2)); do
		((tries -= 1))
		sleep 0.1
	done
	kill -"$1" "$pid"
	exits_with "$2" wait "$pid"
	exits_with 1 qemus
}

check "a command is needed" refuses "no command" --nodes 2
check "unknown options are refused" refuses "unknown option --x" --x 1 -- true
check "numbers are checked" refuses "--nodes takes a number" --nodes 0 -- true
check "kernels are checked" refuses "6.1 6.12 debug" --kernel 5.4 -- true
check "6.1 has no iWARP" refuses "no siw" --kernel 6.1 --fabric iwarp -- true
check "6.1 has no strict device" refuses "--kernel 6.12" --kernel 6.1 \
	--dma iommu -- true
check "arm64 stands alone" refuses "no other kernel" --kernel 6.1,arm64 -- true
check "a share must exist" refuses "not a folder" --share "$work/no" -- true
check "the exit status comes back" run_once
check "no QEMU is left" exits_with 1 qemus
check "input and output pass intact, apart from errors" streams_are_apart
check "arguments arrive intact, and a share is writable" words_are_intact
check "a time-out fails the run and shows what was running" times_out
check "a kernel warning on any node fails the run" fails_on_warning
check "an interrupt leaves no QEMU" ends_on INT 130
finish
