#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The table of make bench judges figures rightly.
. selftests/tools/lib.sh

# table TARGET WHO=VALUE...
table() {
	local sample

	{
		printf 'figure\tSpeed\tMB/s\temulated\t%s\n' "$1"
		for sample in "${@:2}"; do
			printf 'sample\tSpeed\t%s\t%s\n' "${sample%=*}" "${sample#*=}"
		done
	} | tools/bench/report
}

shows_median_and_spread() {
	matches "$(table - weft=3 weft=100 weft=2.5 peer=7)" \
		'^Speed, MB/s +3 \(2.50-100\) +peer 7 +- +emulated$'
}

compares_with_a_number() {
	matches "$(table '>= 90' weft=90)" ' met '
	matches "$(table '>= 90' weft=89.9)" ' MISSED '
	matches "$(table '< 64' weft=64)" ' MISSED '
	matches "$(table '= 0' weft=0.001)" ' MISSED '
}

compares_with_the_best_peer() {
	matches "$(table '>= 0.85x' weft=80 slow=10 fast=100)" 'MISSED, 0.80x'
	matches "$(table '<= 1.5x' weft=14 slow=100 fast=10)" 'met, 1.40x'
}

shows_the_best_peer_first() {
	matches "$(table '>= 90' weft=80 slow=10 fast=100)" '^Speed.* fast 100 '
	matches "$(table '<= 1x' weft=14 slow=100 fast=10)" '^Speed.* fast 10 '
}

names_the_model() {
	matches "$(printf 'figure\tSpeed\tus\tmodel\t-\n' | tools/bench/report)" \
		'^model: .*selftests/native/model'
	lacks "$(table - weft=1)" model
}

never_meets_by_default() {
	matches "$(table '>= 1x' weft=1)" 'no peer'
	matches "$(table '>= 1x' peer=1)" 'not measured'
}

# curve [WHO VALUE]: with one more sample at 64 B. The best peer differs by size.
curve() {
	printf '%s\t%s\t%s\t%s\n' summary Time '<= 1' '<= 0.7'
	printf 'figure\tTime at %s B\tus\tmodel\t<= 1x\n' 8 64
	printf 'sample\tTime at 8 B\t%s\t%s\n' weft 1 a 8 b 9
	printf 'sample\tTime at 64 B\t%s\t%s\n' a 50 b 10 "$@"
}

summarises_sizes() {
	local rows

	rows=$(curve weft 20 | tools/bench/report)
	matches "$rows" '^Time, worst \(at 64 B\), ratio +2 .* MISSED '
	matches "$rows" '^Time, geometric mean, ratio +0.500 .* met '
	lacks "$rows" 'at 8 B'
	matches "$(curve | tools/bench/report)" 'geometric mean.*not measured'
}

refuses_bad_input() {
	refuses 1 ":1: not a target" table fast weft=1
	refuses 1 ":3: not a finite number" table - weft=1 weft=nan
	refuses 2 "no part is called 'nothing'" tools/bench/run nothing
}

check "median and spread" shows_median_and_spread
check "an absolute target" compares_with_a_number
check "a target relative to the best peer" compares_with_the_best_peer
check "the best peer is first" shows_the_best_peer_first
check "the model is named" names_the_model
check "missing samples" never_meets_by_default
check "a summary over sizes" summarises_sizes
check "bad input" refuses_bad_input
finish
