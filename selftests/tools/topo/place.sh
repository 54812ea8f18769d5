#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft place, on made-up machines.
. selftests/tools/topo/lib.sh

breaks_ties() {
	holds "$(place 8 $nccl)" '.ranks | ([.[].nics[]] | unique | length == 8)
		and all(.nics | length == 1) and all(.gpu[:6] == .nics[0][:6])'
}

spreads_few_ranks() {
	holds "$(place 4 $nccl)" '[.ranks[] | .gpu[5:7], .cpus, (.nics | length)]
		== ["11", "0-1", 2, "21", "2-3", 2, "31", "36-37", 2,
		    "41", "38-39", 2]'
}

is_always_balanced() {
	local n

	for n in 1 2 3 5 7 8 9 16 23; do
		holds "$(place $n $nccl 2>/dev/null)" '
			def even: group_by(.) | map(length) | max - min <= 1;
			.ranks | length == '$n' and (map(.gpu) | even) and
			(map(.cpus) | even) and ([.[].nics[]] | even) and
			all(.gpu[:6] == .nics[0][:6])'
	done
}

# last_gpu_alone [OPTION...]
last_gpu_alone() {
	holds "$(place 1 $nccl "$@")" '.ranks[0] | .gpu == "0000:42:00.0" and
		.nics == ["0000:43:00.0", "0000:44:00.0"] and .numa_node == 1'
}

follows_the_address() {
	local gpu minor=0

	CUDA_VISIBLE_DEVICES=7 last_gpu_alone
	ROCR_VISIBLE_DEVICES=7 CUDA_VISIBLE_DEVICES=0 last_gpu_alone
	last_gpu_alone --gpus 00000000:42:00.0
	holds "$(CUDA_VISIBLE_DEVICES=GPU-5e place 1 $hwloc)" \
		'.ranks[0].gpu == "0000:13:00.0"'

	# As Slurm does it: the job can open one GPU, which it calls 0.
	for gpu in {1..4}{1,2}; do
		put "proc/driver/nvidia/gpus/0000:$gpu:00.0/information" \
			"Device Minor: 	 $((minor++))"
	done
	put dev/nvidia7 ""
	mkdir "$scratch/root/sys"
	CUDA_VISIBLE_DEVICES=0 last_gpu_alone --root "$scratch/root"
}

uses_a_nic_of_unknown_place() {
	holds "$(place 3 $hwloc)" '[.ranks[].nics[]] ==
		["0000:14:00.0", "0000:14:00.0", "0000:f0:00.0"]'
}

gives_whole_cores_and_fast_memory() {
	holds "$(place 3 $hwloc)" '[.ranks[] | .cpus, .high_bandwidth_node] ==
		["0,4", 2, "1,5", 2, "2-3,6-7", null]'
	holds "$(place 4 $hwloc)" '[.ranks[].cores] | unique | length == 4'
	holds "$(sed '/"Machine"/s/>/ allowed_cpuset="0x88">/' $hwloc |
		place 1 -)" '.ranks[0] | .cpus == "3,7" and .cores == "0"'
}

works_without_gpus() {
	holds "$(CUDA_VISIBLE_DEVICES='' place 4 $nccl)" \
		'[.ranks[] | .gpu, .numa_node, (.nics | length)] ==
		[null, 0, 2, null, 0, 2, null, 1, 2, null, 1, 2]'
}

# The first switch's GPUs get two more NICs, of a sixteenth of the speed.
with_slow_nics() {
	local nic='class="0x020700" link_speed="16 GT/s" link_width="1"/>'

	sed "/0000:14:00.0/a<pci busid=\"0000:$1:00.0\" $nic\\
		<pci busid=\"0000:$2:00.0\" $nic" $nccl
}

divides_bandwidth() {
	local fast='map(select(test(":1[34]:")))' slow n

	for slow in "01 02" "15 16"; do
		# shellcheck disable=SC2086 # two words
		with_slow_nics $slow >"$scratch/slow.xml"
		holds "$(place 8 "$scratch/slow.xml")" "[.ranks[:2][].nics] |
			map(length) == [2, 2] and (add | unique | length) == 4 and
			map($fast | length) == [1, 1]"
		# A share of a fast NIC is better than a whole slow one.
		for n in 16 32; do
			holds "$(place $n "$scratch/slow.xml")" "[.ranks[:$n / 4][] |
				.nics | $fast] | all(length == 1) and
				(group_by(.) | map(length)) == [$n / 8, $n / 8]"
		done
	done
}

# Nodes 0 and 1 have four GPUs each.
beside_gpus='all(.numa_node == if .gpu < "0000:30" then 0 else 1 end)'

shares_near_cores() {
	local n

	for n in 9 16 23 32 64; do
		holds "$(place $n $nccl)" ".ranks | $beside_gpus"
	done
	# No core takes more ranks than it must, though.
	holds "$(place 16 $nccl --gpus 0,1)" \
		'[.ranks[].cpus] | group_by(.) | map(length) | unique == [2]'
}

works_without_cpus() {
	local script file=$scratch/bare.xml

	for script in 's/ affinity="[^"]*"//' '/numaid="1"/s/ affinity="[^"]*"//'; do
		sed "$script" $nccl >"$file"
		holds "$(place 8 "$file")" ".ranks | $beside_gpus and
			all(.cpus == null and .cores == null) and
			([.[].nics[]] | unique | length == 8)"
		refuses 0 "$file names no CPUs" place 8 "$file"
		refuses 1 "a rankfile needs them" \
			weft place -n 8 --input "$file" --rankfile
	done
	holds "$(CUDA_VISIBLE_DEVICES='' place 4 "$file")" \
		'[.ranks[].numa_node] == [0, 0, 1, 1]'
	holds "$(sed 's/numaid="0"/numaid="2"/' "$file" | place 2 -)" \
		'[.ranks[].numa_node] == [2, 1]'
	sed '/"Machine"/s/>/ allowed_cpuset="0x0">/' $hwloc |
		refuses 1 "no CPU that may be used" place 1 -
}

says_that_cores_are_unknown() {
	local remark="names CPUs but no cores"

	refuses 0 "$remark" place 2 $nccl
	refuses 0 "$remark" weft place -n 2 --input $nccl
	sed /'"Core"'/d $hwloc | refuses 0 "$remark" place 2 -
	sed s/'"Core"/"PU"'/ $hwloc | refuses 0 "$remark" place 2 -
	lacks "$(place 2 $hwloc 2>&1)" "$remark"
}

writes_a_rankfile() {
	same "$(weft place -n 2 --input $hwloc --rankfile --host a,b | xargs)" \
		"rank 0=a slot=0 rank 1=a slot=1 rank 2=b slot=0 rank 3=b slot=1"
	weft place -n 1 --rankfile >"$scratch/ranks"
	same "$(mpirun --allow-run-as-root -n 1 --rankfile "$scratch/ranks" \
		awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" \
		"$(weft place -n 1 --json | jq -r '.ranks[0].cpus')"
}

refuses_bad_requests() {
	refuses 2 "with -n" weft place
	refuses 2 "from 1 to 16384, not '0'" weft place -n 0
	refuses 2 "--host takes names" weft place -n 1 --rankfile --host 'a b'
	refuses 1 "--gpus names '8'" place 1 $nccl --gpus 8
	refuses 1 "names 0000:12:00.0 twice" place 1 $nccl --gpus 1,1
	refuses 0 "9 processes share 8 CPUs" place 9 $nccl
}

check "pairs of GPUs that tie for pairs of NICs" breaks_ties
check "fewer ranks than GPUs" spreads_few_ranks
check "any number of ranks is balanced" is_always_balanced
check "all GPUs hidden but the last" follows_the_address
check "a NIC whose node is unknown is used" uses_a_nic_of_unknown_place
check "cores and memory" gives_whole_cores_and_fast_memory
check "no GPU" works_without_gpus
check "NICs of different speeds" divides_bandwidth
check "more ranks than cores stay beside their GPUs" shares_near_cores
check "a file that names no CPUs" works_without_cpus
check "a file that names no cores" says_that_cores_are_unknown
check "mpirun binds as the rankfile says" writes_a_rankfile
check "bad requests" refuses_bad_requests
finish
