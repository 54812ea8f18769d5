#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Where weft cannot serve, the plug-in does not start, and says why.
. selftests/tools/lib.sh

SYSTEM_ERROR=2

# says TEXT
says() {
	refuses $SYSTEM_ERROR "NET/weft: cannot start: $1" env \
		NCCL_NET_PLUGIN=weft LD_LIBRARY_PATH=build/lib/weft/nccl \
		build/selftests/nccl/load nccl
}

names_each_cause() {
	trap restore_module EXIT
	echo nothing >/sys/module/weft/parameters/rails
	says "no rail is listening"
	reload_module rails=
	says "this node has no cluster key"
	rmmod weft
	says "the weft module is not loaded"
}

check "no rail, no key and no module" names_each_cause
finish
