#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft info asks the module where a NIC is, and weft topo asks hwloc and sysfs.
. selftests/tools/lib.sh

agree_on_nics() {
	local rails

	rails=$(weft info --json | jq -c '[.rails[] | [.pci, .numa_node]] | unique')
	holds "$rails" 'length > 0'
	same "$(weft topo --json | jq -c '[.nics[] | [.pci, .numa_node]] | unique')" \
		"$rails"
}

check "weft info and weft topo agree on each NIC's NUMA node" agree_on_nics
finish
