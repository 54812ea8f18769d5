# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the tests use the variables
#
# What the tests of weft topo and weft place share.
. selftests/tools/lib.sh

unset {CUDA,HIP,ROCR}_VISIBLE_DEVICES
hwloc=selftests/tools/topo/machines/hwloc.xml
nccl=selftests/tools/topo/machines/nccl.xml

topo() {
	weft topo --json --input "$@"
}

# place N FILE [OPTION...]
place() {
	weft place --json -n "$1" --input "${@:2}"
}

# put FILE TEXT: in a made-up root folder
put() {
	mkdir -p "$(dirname "$scratch/root/$1")"
	echo "$2" >"$scratch/root/$1"
}
