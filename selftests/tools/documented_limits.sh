#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft info and the manual give the same limits.
. selftests/tools/lib.sh

# agree NAME BEFORE AFTER: the manual has the limit between these patterns.
agree() {
	local limit

	limit=$(weft info --json | jq -e --arg name "$1" '.limits[$name]')
	matches "$(tr -d , <Documentation/limits.rst)" "$2$limit$3"
}

check "receives that look-ahead covers" \
	agree lookahead_receives "among the " " oldest"
check "operations of a queue" agree operations "for each " '$'
finish
