# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154 # part of run, which shares these
#
# The machines of --machine. machine_NAME appends its memory and devices to the
# array qemu, and may add to the kernel's arguments. If guest/machine-NAME
# exists, init runs it.

MACHINES=(plain hbm pcie)

machine_plain() {
	qemu+=(-smp "$cpus" -m "$memory"
		-object "memory-backend-ram,id=bar,size=16M"
		-device "ivshmem-plain,memdev=bar")
	# QEMU 7.2 may run stale code while another CPU patches it, as Linux does
	# much at boot. So init starts the other CPUs.
	arguments+=(maxcpus=1)
}

# Each rail brings its own switch and devices.
machine_pcie() {
	qemu+=(-smp "$cpus,sockets=$cpus" -m "$memory")
	add_numa_nodes
}

# add_numa_node NODE MIB [OPTIONS]
add_numa_node() {
	qemu+=(-object "memory-backend-ram,id=ram$1,size=$2M"
		-numa "node,nodeid=$1,memdev=ram$1${3:+,$3}")
}

# add_access FROM TO NANOSECONDS MIB_PER_SECOND
add_access() {
	local entry=hmat-lb,initiator=$1,target=$2,hierarchy=memory

	qemu+=(-numa "$entry,data-type=access-latency,latency=$3"
		-numa "$entry,data-type=access-bandwidth,bandwidth=$4M")
}

# Nodes 0 and 1 have the CPUs. Documentation/testing.rst describes the rest.
machine_hbm() {
	local home=(0 1 1 0 0 0 1)
	local mib=($((memory / 2)) $((memory - memory / 2)) 128 128 "$memory" 128)
	local latency=(100 100 120 120 300 120 120)
	local speed=(100000 100000 800000 800000 30000 600000 600000)
	local half=$((cpus / 2)) total=$((2 * memory + 384)) i j end

	((cpus > 1)) || die "--machine hbm needs at least 2 CPUs"
	qemu+=(-machine "hmat=on,max-ram-below-4g=1G" -smp "$cpus,sockets=$cpus"
		-m "$total,slots=1,maxmem=$((total + 128))M")
	add_numa_node 0 "${mib[0]}" "cpus=0-$((half - 1))"
	add_numa_node 1 "${mib[1]}" "cpus=$half-$((cpus - 1))"
	for i in 2 3 4 5; do
		add_numa_node $i "${mib[i]}" "initiator=${home[i]}"
	done
	qemu+=(-numa "node,nodeid=6,initiator=${home[6]}"
		-object "memory-backend-ram,id=ram6,size=128M"
		-device "pc-dimm,memdev=ram6,node=6")

	for i in "${!home[@]}"; do
		add_access "${home[i]}" "$i" "${latency[i]}" "${speed[i]}"
		add_access $((1 - home[i])) "$i" $((latency[i] + 100)) 20000
		for ((j = 0; j < i; j++)); do
			qemu+=(-numa "dist,src=$i,dst=$j,val=$((
				(home[i] == home[j] ? 12 : 22) + (j > 1) * 4))")
		done
	done

	# Node 5 ends the RAM. What firmware would mark as soft-reserved and as
	# persistent is marked here, since QEMU's cannot.
	end=$((4096 + total - 1024))
	arguments+=("memmap=128M%$((end - 128))M-1+0xefffffff"
		"memmap=32M!$((end - 256))M" memhp_default_state=online_movable)
}
