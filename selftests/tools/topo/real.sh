#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Public descriptions of real machines, against the answers in their README.
. selftests/tools/topo/lib.sh

folder=../shared/topologies

# The rows of the table under the file's heading
answers() {
	sed -n "/^### $1/,/^### /{/^| [0-9a-f]*:/p}" $folder/README.md |
		sed 's/unknown ([0-9,]*)/null/'
}

finds_nics() {
	[[ $(answers "$1") ]]
	same "$(topo "$folder/$1" | jq -r '.gpus[] | "| \(.pci) | \(.numa_node) " +
		"| \(.nics | join(", ")) | \(.shared_at) |"')" "$(answers "$1")"
}

# finds_memories FILE ORDINARY:FAST...
finds_memories() {
	same "$(topo "$folder/$1" | jq -r '.memories[] | select(.kind ==
		"ordinary") | "\(.node):\(.high_bandwidth_node)"' | xargs)" "${*:2}"
}

says_hwloc_refuses_version_3() {
	contains "$(weft topo --input $folder/hbm-snc4-v3.xml)" "XML version 3"
}

# uses_every_nic FILE NICS
uses_every_nic() {
	holds "$(place 8 "$folder/$1")" "[.ranks[].nics[]] |
		length == $2 and (unique | length) == $2"
}

# Ranks 4 and 5 tie for two fast NICs, 71 and 72, and two slow ones.
divides_bandwidth() {
	holds "$(place 8 $folder/aws-p6.xml)" '[.ranks[4, 5].nics] ==
		[["0000:71:00.0", "0000:73:00.0"], ["0000:72:00.0", "0000:74:00.0"]]'
}

counts_every_nvswitch() {
	holds "$(topo $folder/dgx2.xml)" '[.paths[].direct.gb_per_s // empty] |
		length == 120 and unique == [150]'
}

# on_nodes FILE NODE...: as many ranks, which get those nodes
on_nodes() {
	same "$(place $(($# - 1)) "$folder/$1" | jq '.ranks[].numa_node' | xargs)" \
		"${*:2}"
}

real() {
	if [[ -d $folder ]]; then
		check "$@"
	else
		skip "$1" "$folder is not there"
	fi
}

for name in aws-{p4d,p5,g5} llnl-{pascal,lassen-v1} azure-ndv4-nccl; do
	real "the NICs of $name" finds_nics "$name.xml"
done
real "MCDRAM" finds_memories knl-snc4-flat-v1.xml 0:4 1:5 2:6 3:7
real "HBM" finds_memories hbm-snc4-v3.xml 0:7 1:4 2:5 3:6
real "GPU memory is not HBM" finds_memories llnl-lassen-v1.xml 0:null 8:null
real "XML version 3 is named" says_hwloc_refuses_version_3
real "8 ranks on azure-ndv4" uses_every_nic azure-ndv4-nccl.xml 8
real "8 ranks on aws-p5" uses_every_nic aws-p5.xml 32
real "equal bandwidth on aws-p6" divides_bandwidth
real "aws-p6 names no cores" refuses 0 "no cores" place 8 $folder/aws-p6.xml
real "the NVLinks of dgx2" counts_every_nvswitch
real "16 ranks on dgx2" on_nodes dgx2.xml 0 0 0 0 0 0 0 0 1 1 1 1 1 1 1 1
finish
