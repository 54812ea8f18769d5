#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# mca_coll_weft.so on the module, as weft env sets it up. coll/native.sh has
# the rest of its cases.
. selftests/mpi/lib.sh

check "collectives" on_both_links passes_all build/selftests/mpi/coll/job four
finish
