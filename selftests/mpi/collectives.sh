#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# libweft-mpi.so, as weft env --collectives sets it up.
. selftests/mpi/lib.sh

reductions() {
	eval "$(weft env --collectives)"
	passes_all build/selftests/mpi/reductions four
}

keeps_other_preloads() {
	export LD_PRELOAD=libm.so.6
	eval "$(weft env --collectives)"
	eval "$(weft env --collectives)"
	same "$LD_PRELOAD" "$tree/build/lib/libweft-mpi.so:libm.so.6"
	eval "$(weft env --unset)"
	same "$LD_PRELOAD" libm.so.6
}

check "barrier and reductions" reductions
check "other preloads stay" keeps_other_preloads
finish
