#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The tutorial's program.
. selftests/tools/lib.sh

runs_as_a_user() {
	same "$(as_user build/examples/hello)" 'received "hello, weft"'
}

is_short() {
	(($(wc -l <Documentation/examples/hello.c) < 40))
}

check "it runs without root" runs_as_a_user
check "it has under 40 lines" is_short
finish
