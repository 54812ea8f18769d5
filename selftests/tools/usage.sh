#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Help, and mistakes on the command line. None of it needs the module.
. selftests/tools/lib.sh

commands=$(weft --help | awk '/^  [a-z]/ { print $1 }')

has_help() {
	contains "$commands" perf
	for command in $commands; do
		matches "$(weft "$command" --help)" "^usage: .*weft $command"
		same "$(weft help "$command")" "$(weft "$command" -h)"
		same "$(weft "$command" --help | awk 'length > 80')" ""
	done
}

is_documented() {
	for command in $commands; do
		same "$(grep -x "weft $command" Documentation/command.rst)" \
			"weft $command"
	done
}

refuses_unknown_words() {
	refuses 2 "usage: weft" weft
	refuses 2 "unknown command 'infos'" weft infos
	for command in $commands; do
		refuses 2 "unknown option '--no-such'" weft "$command" --no-such
	done
	refuses 2 "unknown option '-Z'" weft info -Z
	refuses 2 "unexpected argument 'more'" weft info more
	refuses 2 "unexpected argument 'unload'" weft key unload
	refuses 2 "unknown test 'speed'" weft perf speed
	refuses 2 "--size needs a value" weft perf --size
}

refuses_bad_values() {
	for size in "" -1 4X 1.5M 8,,16 99999999999999999999 17179869184G; do
		refuses 2 "--size takes a size" weft perf --size "$size"
	done
	for count in 0 1000 -3 2x; do
		refuses 2 "from 1 to 999, not '$count'" weft perf --samples $count
	done
	for seconds in "" 0 nan 1e9 1,5; do
		refuses 2 "--time takes seconds" weft perf --time "$seconds"
	done
}

notices_a_full_disk() {
	refuses 1 "No space left" sh -c 'weft --help >/dev/full'
}

check "every command has help" has_help
check "every command is in the manual" is_documented
check "unknown words" refuses_unknown_words
check "bad values" refuses_bad_values
check "a full disk" notices_a_full_disk
finish
