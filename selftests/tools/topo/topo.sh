#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft topo, on made-up machines.
# shellcheck disable=SC2016 # jq has variables too
. selftests/tools/topo/lib.sh

path='def path($a; $b): .paths[] | select(.from == $a and .to == $b);'

finds_the_nearest_nics() {
	holds "$(topo $hwloc)" '[.gpus[] | [.pci, .numa_node, .nics]] == [
		["0000:13:00.0", 0, ["0000:14:00.0"]],
		["0000:17:00.0", 0, ["0000:14:00.0"]],
		["0000:80:00.0", 1, ["0000:14:00.0", "0000:f0:00.0"]]]'
}

classes_distances() {
	holds "$(topo $hwloc)" "$path"'[path("GPU0", "GPU1", "GPU2";
		"NIC0").distance, path("GPU0"; "MEM0", "MEM1").distance] ==
		["PIX", "PXB", "SYS", "NODE", "SYS"]'
	matches "$(weft topo --input $hwloc)" '^GPU0 +X +NVLink +SYS +PIX +SYS '
}

finds_the_narrowest_link() {
	holds "$(topo $hwloc)" "$path"'[path("GPU0", "GPU1"; "NIC0"),
		path("GPU0"; "MEM0") | .narrowest.pci] ==
		["0000:14:00.0", "0000:15:00.0", "0000:11:00.0"]'
	holds "$(topo $nccl)" "$path"'path("GPU0"; "NIC2").narrowest |
		.generation == 4 and .width == 8'
	holds "$(topo $hwloc)" '[.gpus[].link.generation] == [5, 5, null]'
}

shows_gpu_fabrics() {
	holds "$(topo $hwloc)" '[.paths[] | select(.direct) | .to, .direct] ==
		["GPU1", {fabric: "NVLink", gb_per_s: 50}]'
	holds "$(sed s/NVLinkB/XGMIB/ $hwloc | topo -)" \
		'.paths[0].direct.fabric == "xGMI"'
	holds "$(topo $nccl)" "$path"'path("GPU0"; "GPU7").direct.gb_per_s == 300'
}

knows_devices_without_a_class() {
	local json

	json=$(topo selftests/tools/topo/machines/nvswitch.xml)
	holds "$json" '(.gpus | length) == 2 and .warnings == []'
	holds "$json" "$path"'path("GPU0"; "GPU1").direct.gb_per_s == 50'
}

takes_nodes_from_sysfs() {
	local json

	put sys/bus/pci/devices/0000:f0:00.0/numa_node 1
	put sys/bus/pci/devices/0000:14:00.0/numa_node -1
	put sys/bus/pci/devices/0000:17:00.0/numa_node 1
	json=$(topo $hwloc --root "$scratch/root")
	holds "$json" '[.nics[].numa_node] == [0, 1]'
	holds "$json" "$path"'[path("NIC1"; "MEM0", "MEM1").distance] ==
		["SYS", "NODE"]'
	holds "$(place 1 $hwloc --root "$scratch/root" --gpus 1)" \
		'.ranks[0].numa_node == 1'
	rm -r "$scratch/root"
}

tells_memories_apart() {
	holds "$(topo $hwloc)" '[.memories[] | .kind, .high_bandwidth_node] ==
		["ordinary", 2, "ordinary", null,
		 "high-bandwidth", null, "other", null]'
}

shows_an_unknown_node() {
	holds "$(topo $hwloc)" '[.nics[].numa_node] == [0, null]'
	matches "$(weft topo --input $hwloc)" '^NIC1 +0000:f0:00.0 +unknown '
}

# link ADDRESS SPEED WIDTH MAX_SPEED MAX_WIDTH
link() {
	local device=sys/bus/pci/devices/0000:$1

	put "$device/current_link_speed" "$2.0 GT/s PCIe"
	put "$device/current_link_width" "$3"
	put "$device/max_link_speed" "$4.0 GT/s PCIe"
	put "$device/max_link_width" "$5"
}

flags_slow_links() {
	local json

	holds "$(topo $hwloc)" '[.gpus[].link.slow] == [false, false, true]'
	link 13:00.0 32 4 32 16
	link 14:00.0 8 16 16 16
	link 12:01.0 8 16 8 16
	link 15:00.0 8 8 16 16
	link 80:00.0 8 16 8 16
	json=$(topo $hwloc --root "$scratch/root")
	holds "$json" '[.gpus[].link.slow] == [true, false, false]'
	holds "$json" '.warnings | length == 3'
	matches "$json" '13:00.0 is trained at .*Gen5 x4, but it can do .*Gen5 x16'
	matches "$json" '14:00.0 is trained .* its slot can do no more'
	matches "$json" '15:00.0 is trained'
}

places_software_devices() {
	local net=$scratch/root/sys/class/net/eth0

	put sys/class/infiniband/rxe0/ports/1/gid_attrs/ndevs/0 eth0
	put sys/devices/pci0000:10/0000:16:01.0/0000:18:00.0/virtio1/status 0
	mkdir -p "$net"
	ln -s ../../../devices/pci0000:10/0000:16:01.0/0000:18:00.0/virtio1 \
		"$net/device"
	holds "$(topo $hwloc --root "$scratch/root")" \
		'.gpus[1].nics == ["0000:18:00.0"] and .nics[1].name == "rxe0"'
}

draws() {
	local picture

	picture=$(weft topo --dot --input $hwloc)
	contains "$picture" 'a \"GPU\" \\N &amp;lt;"'
	matches "$picture" 'label="NVLink 50 GB/s"'
	matches "$picture" 'Gen3 x16", color=red'
	same "$(grep -c 'PCIe switch' <<<"$picture")" 2
}

reads_this_machine() {
	holds "$(weft topo --json)" '.memories[0].kind == "ordinary"'
	holds "$(HWLOC_SYNTHETIC='pack:2 numa:2 core:2 pu:2' weft topo --json)" \
		'[.memories[].cpus] == ["0-3", "4-7", "8-11", "12-15"]'
}

reads_files_as_saved() {
	local want

	want=$(topo $nccl)
	same "$(sed 's/$/\r/;1s/^/\xef\xbb\xbf/' $nccl | topo -)" "$want"
	same "$(iconv -t UTF-16 $nccl | topo -)" "$want"
	same "$(sed 's/"0000:/"00000000:/' $nccl | topo -)" "$want"
}

# broken TEXT SED_SCRIPT FILE
broken() {
	sed "$2" "$3" >"$scratch/broken.xml"
	refuses 1 "$scratch/broken.xml: $1" topo "$scratch/broken.xml"
}

names_what_is_broken() {
	refuses 1 "$scratch/none: No such file" topo "$scratch/none"
	refuses 1 "$scratch: Is a directory" topo "$scratch"
	refuses 1 "/dev/zero: it is longer than 64 MiB" topo /dev/zero
	broken "it is empty" d $hwloc
	broken "line 21: not well-formed XML" 20q $hwloc
	broken "line 5: <html> is neither" s/topology/html/ $hwloc
	broken 'line 5: version="4.0" is not hwloc XML' 's/"2.0"/"4.0"/' $hwloc
	broken 'line 17: pci_busid="0000:13:00.9"' s/13:00.0/13:00.9/ $hwloc
	broken 'line 7: cpuset="0x3g"' s/0x33/0x3g/ $hwloc
	broken 'line 60: <u64values> should hold 4' /'>50000'/d $hwloc
	broken "device 0000:13:00.0 appears twice" s/17:00/13:00/ $hwloc
	broken "it describes no NUMA node" /NUMANode/d $hwloc
	broken 'line 6: link_width="x16"' 's/"16"/"x16"/' $nccl
	broken "it declares entities" '2i<!DOCTYPE a [<!ENTITY b "c">]>' $nccl
}

fuzz() {
	mkdir "$scratch/corpus"
	run_fuzzer build/selftests/tools/topo/fuzz -runs=3000 -close_fd_mask=1 \
		"$scratch/corpus" selftests/tools/topo/machines
}

check "each GPU's nearest NICs" finds_the_nearest_nics
check "distance classes" classes_distances
check "the narrowest link" finds_the_narrowest_link
check "NVLink and xGMI" shows_gpu_fabrics
check "a GPU and an NVSwitch with no PCI class" knows_devices_without_a_class
check "each device's own NUMA node" takes_nodes_from_sysfs
check "kinds of memory" tells_memories_apart
check "a NIC whose node is unknown" shows_an_unknown_node
check "links trained below their ability" flags_slow_links
check "soft-RoCE is where its network device is" places_software_devices
check "the picture" draws
check "this machine, through hwloc" reads_this_machine
check "files as Windows and other tools save them" reads_files_as_saved
check "broken files" names_what_is_broken
check "fuzzed files" fuzz
finish
