#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The test runner counts cases rightly, and no broken test passes for a good one.
. selftests/harness/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# counts PASSED FAILED SKIPPED SCRIPT [SECONDS]
counts() {
	local summary

	rm -rf "$work/results"
	printf '#!/bin/bash\n%s\n' "$4" >"$work/test"
	chmod +x "$work/test"
	selftests/harness/batch "$work/results/suite" "${5:-60}:$work/test"
	summary=$(exits_with $(($2 > 0)) selftests/harness/summary \
		"$work/results")
	same "${summary##*$'\n'}" "$1 passed, $2 failed, $3 skipped"
}

# seed_under SETTING...: the seed that a suite gives its test
seed_under() {
	env -C "$work" -u CI -u WEFT_TEST_SEED "$@" \
		selftests/harness/suite seeds '' 60:./show-seed >/dev/null
	cat "$work/build/results/seeds/.-show-seed.log"
}

seeds() {
	ln -s "$PWD/selftests" "$work"
	printf '#!/bin/bash\necho "${WEFT_TEST_SEED-fresh}"\n' >"$work/show-seed"
	chmod +x "$work/show-seed"
	same "$(seed_under)" fresh
	same "$(seed_under CI=true)" 123456789
	same "$(seed_under CI=true WEFT_TEST_SEED=7)" 7
}

ends_strays() {
	local tries=200

	counts 1 0 0 "set -m; sleep 600 & echo \$! >'$work/pid'
		echo 1..1; echo ok 1"
	while [[ $(ps -o state= "$(<"$work/pid")") == [^Z] ]]; do
		((tries -= 1))
		sleep 0.1
	done
}

check "passes, failures and skips are counted" counts 1 1 1 \
	'printf "%s\n" 1..3 "ok 1 a" "not ok 2 b" "ok 3 c # SKIP why"; exit 1'
check "a whole test may skip" counts 0 0 1 'echo "1..0 # SKIP why"; exit 4'
check "a skip needs a reason" counts 0 1 0 'echo 1..1; echo "ok 1 a # SKIP"'
check "a plan is needed" counts 1 1 0 'echo ok 1'
check "a plan must be kept" counts 1 1 0 'echo 1..2; echo ok 1'
check "an empty plan fails" counts 0 1 0 'echo 1..0'
check "a bad status fails" counts 1 1 0 'echo 1..1; echo ok 1; exit 1'
check "a crash fails" counts 1 1 0 'echo 1..1; echo ok 1; kill -KILL $$'
check "a time-out fails" counts 0 1 0 'echo 1..1; sleep 600' 1
check "each line of a shell case must succeed" counts 0 1 0 \
	'. selftests/harness/tap.sh; f() { false; true; }; check f f; finish'
check "what a test leaves running is ended" ends_strays
check "no results is a failure" \
	exits_with 1 selftests/harness/summary "$work/none"
check "only CI fixes the seed" seeds
finish
