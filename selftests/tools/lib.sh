# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the tests of the tools share.
. selftests/harness/tap.sh

PATH=$PWD/build/bin:$PATH
scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'rm -rf "$scratch"' EXIT

# refuses STATUS TEXT COMMAND...: it ends with STATUS, and says TEXT on stderr.
refuses() {
	local status=$1 text=$2 message

	shift 2
	message=$(exits_with "$status" "$@" 2>&1 >/dev/null) || {
		echo "$message"
		return 1
	}
	contains "$message" "$text"
}

# holds JSON CONDITION [JQ_OPTION...]
holds() {
	[[ $1 ]] && jq -e "${@:3}" "$2" <<<"$1" >/dev/null && return
	printf 'not true: %s\nof: %s\n' "$2" "$1"
	return 1
}

# matches TEXT REGEX: some line does.
matches() {
	grep -Eq -- "$2" <<<"$1" && return
	printf 'no line matches "%s" in: %s\n' "$2" "$1"
	return 1
}

as_user() {
	setpriv --reuid user --regid user --clear-groups "$@"
}

# reload_module [PARAMETER...]: as it is at first, with no key
reload_module() {
	rmmod weft
	modprobe weft "$@"
}

# Undo whatever a case did to node0's module.
restore_module() {
	[[ ! -e /sys/module/weft ]] || rmmod weft
	modprobe weft
	weft key load
}

# lacks TEXT REGEX: no line matches.
lacks() {
	! grep -E -- "$2" <<<"$1"
}
