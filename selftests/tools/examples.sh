#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The manual's examples, but for the tutorial's.
. selftests/tools/lib.sh
. selftests/tools/run_examples.sh

examples=build/examples
check_examples
finish
