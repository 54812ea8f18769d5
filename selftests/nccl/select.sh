#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft env --nccl selects the plug-in.
# shellcheck disable=SC2154 # weft env sets the variables
. selftests/tools/lib.sh

LOAD=(selftests/native/model/run build/selftests/nccl/load)

export LD_LIBRARY_PATH=/site NCCL_NET=IB
unset NCCL_DEBUG NCCL_NET_PLUGIN
eval "$(weft env --nccl 2>/dev/null)"

selects() {
	same "$NCCL_NET $NCCL_DEBUG" "weft WARN"
	same "$LD_LIBRARY_PATH" "$(realpath build/lib/weft/nccl):/site"
	same "$("${LOAD[@]}" nccl 2>"$scratch/log")" "$NCCL_NET"
	same "$("${LOAD[@]}" rccl 2>/dev/null)" "$NCCL_NET"
	matches "$(<"$scratch/log")" "^NET/weft: device 1 is model1, 400000 Mb/s"
}

has_mpirun_forward() {
	contains "$OMPI_MCA_mca_base_env_list_internal" ";NCCL_NET;NCCL_NET_PLUGIN;"
	contains "$OMPI_MCA_mca_base_env_list_internal" ";LD_LIBRARY_PATH"
	contains "$PMIX_MCA_pmdl_ompi_include_envars" "NCCL_*,LD_LIBRARY_PATH"
}

restores() {
	eval "$(weft env --unset)"
	same "$LD_LIBRARY_PATH $NCCL_NET" "/site IB"
	[[ ! -v NCCL_NET_PLUGIN && ! -v NCCL_DEBUG ]]
}

check "NCCL and RCCL find it by name" selects
check "mpirun takes the settings along" has_mpirun_forward
check "--unset restores the site's" restores
finish
