# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# TAP for tests written in bash. Source this, call check or skip for each case,
# and end with finish.

tap_cases=0
tap_failures=0

echo "TAP version 13"

# check NAME COMMAND...: passes if COMMAND succeeds. It may be a function, which
# then runs in a subshell under set -e, so that each of its lines must succeed.
check() {
	local name=$1 start=$SECONDS

	shift
	tap_cases=$((tap_cases + 1))
	(
		set -eE
		trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR
		"$@"
	) 2>&1 </dev/null | sed 's/^/# /'
	if ((PIPESTATUS[0] == 0)); then
		echo "ok $tap_cases $name"
	else
		echo "not ok $tap_cases $name"
		tap_failures=$((tap_failures + 1))
	fi
	((SECONDS - start < 10)) || echo "# That took $((SECONDS - start)) s."
}

# skip NAME REASON
skip() {
	tap_cases=$((tap_cases + 1))
	echo "ok $tap_cases $1 # SKIP $2"
}

finish() {
	echo "1..$tap_cases"
	((tap_failures == 0))
}

# same GOT EXPECTED
same() {
	[[ $1 == "$2" ]] && return
	printf 'got:      %s\nexpected: %s\n' "$1" "$2"
	return 1
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] && return
	printf 'no "%s" in: %s\n' "$2" "$1"
	return 1
}

# exits_with STATUS COMMAND...: complains on stderr, so as to leave stdout alone
exits_with() {
	local expected=$1 status=0

	shift
	"$@" || status=$?
	same "status $status" "status $expected" >&2
}

# run_fuzzer PROGRAM ARGUMENT...: a libFuzzer program, seeded by WEFT_TEST_SEED
# or else afresh. Its log, and an input that fails, are kept beside it.
run_fuzzer() {
	local seed=${WEFT_TEST_SEED:-$((SRANDOM / 2 | 1))}

	echo "WEFT_TEST_SEED=$seed"
	"$1" -seed="$seed" -timeout=30 -artifact_prefix="$1-" "${@:2}" \
		>"$1.log" 2>&1 && return
	tail -n 60 "$1.log"
	return 1
}
