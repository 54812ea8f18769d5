#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A short run of the fuzzer on what weft env parses.
. selftests/tools/lib.sh

printf '%s\0' 'ompi:version:full:4.1.4
mca:osc:base:param:osc:value:^ucx,pt2pt
mca:coll:base:param:coll:value:tuned,hcoll
mca:mca:base:param:mca_base_component_path:value:"/a:/h/.openmpi/components"' \
	'WEFT_ENV_UNDO={"A":["x:y","w:x:y",":"],"B":[null,"weft",null]}' \
	A=w:x:y:z B=weft HOME=/h OMPI_MCA_btl=^tcp >"$scratch/seed"

# The command frees nothing that it needs until its end.
export ASAN_OPTIONS=detect_leaks=0
check "its record, and the output of ompi_info" run_fuzzer \
	build/selftests/tools/env_fuzz -runs=20000 -detect_leaks=0 "$scratch"
finish
