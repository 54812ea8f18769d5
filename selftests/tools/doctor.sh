#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Cause each fault. weft doctor names it, and its remedy works.
. selftests/tools/lib.sh

eval "$(weft env)"

# Remedies are written for a user who has sudo.
sudo() {
	"$@"
}

healthy() {
	local report

	report=$(weft doctor "$@") || {
		echo "$report"
		return 1
	}
	# Soft-RoCE is in the default class, unless a case says otherwise.
	lacks "$(grep -v '^warning  class' <<<"$report")" '^(warning|FAULT)'
}

# finds REGEX [COMMAND...]: sets remedy to the line after that finding.
finds() {
	local regex=$1 report status=0

	shift
	(($#)) || set -- weft doctor
	report=$("$@") || status=$?
	matches "$report" "$regex"
	same $status "$(grep -c -m 1 ^FAULT <<<"$report" || true)"
	remedy=$(grep -E -m 1 -A 1 "$regex" <<<"$report" | sed -n 's/^ *fix: *//p')
	[[ $remedy ]]
}

module_and_key() {
	trap restore_module EXIT
	rmmod weft
	finds '^FAULT +module +it is not loaded'
	eval "$remedy"
	finds '^FAULT +key'
	eval "$remedy"
	healthy
}

device_node() {
	trap restore_module EXIT
	chmod 600 /dev/weft
	finds '^FAULT +rights' as_user weft doctor
	eval "$remedy"
	as_user weft doctor >/dev/null
	rm /dev/weft
	finds '^FAULT +module .* there is no /dev/weft'
	eval "${remedy#*or: }"
	healthy
	rm /dev/weft
}

memlock() {
	ulimit -S -l 64
	finds '^warning +memlock +only 64 KiB'
	eval "$remedy"
	healthy
}

eventually() {
	local deadline=$((SECONDS + 30))

	until weft doctor | grep -Eq "$1"; do
		((SECONDS < deadline))
	done
}

rdma_devices() {
	local driver

	driver=$(ls /sys/class/infiniband)
	trap selftests/rdma/restore EXIT
	cable 0 0 out
	eventually 'is down'
	finds '^FAULT +rdma .* is down'
	cable 0 0 in
	ip address flush dev eth0
	eventually 'has no IP address'
	finds '^FAULT +rdma .* has no IP address'
	remedy=${remedy/INTERFACE/eth0}
	eval "${remedy/ADDRESS\/PREFIX/10.0.0.1/24}"
	eventually 'is up'
	rdma link delete "$driver"
	finds '^warning +rdma +there is no device'
}

choice_of_rails() {
	local file=/sys/module/weft/parameters/rails bad

	trap 'echo >/sys/module/weft/parameters/rails' EXIT
	echo eth0,mlx5_9:1,fd00::/8 >$file
	finds '^warning +rails +mlx5_9:1 .* matches no'
	for bad in 'eth0,,eth1' 10.0.0/24 10.0.0.0/33 'eth0,^eth1' rxe0/0 'e*h' \
		'eth0 eth1' ^ "$(seq -s , -f eth%g 33)" "e$(printf %064d 0)"; do
		exits_with 1 printf %s "$bad" 2>/dev/null >$file
	done
	same "$(<$file)" eth0,mlx5_9:1,fd00::/8
	contains "$(dmesg)" 'rails: "10.0.0.0/33" has a bad prefix length'
	echo 192.168.0.0/16 >$file
	finds '^FAULT +rails +192.168.0.0/16 .* matches no'
	echo ^eth0 >$file
	finds '^FAULT +rails .* excludes every port'
	eval "${remedy#*all: }"
	healthy
}

# As NVIDIA's cma_roce_tos does it, which leaves nothing to read in configfs.
set_default_tos() {
	local folder=$scratch/config/rdma_cm/rxe0

	mkdir -p "$scratch/config"
	mount -t configfs configfs "$scratch/config"
	mkdir "$folder"
	echo "$1" >"$folder/ports/1/default_roce_tos"
	rmdir "$folder"
	umount "$scratch/config"
}

traffic_class() {
	local file=/sys/module/weft/parameters/traffic_class

	trap 'echo -1 >/sys/module/weft/parameters/traffic_class; set_default_tos 0' EXIT
	finds '^warning +class +RoCE on rxe0/1 is in the default'
	eval "${remedy#*such as: }"
	lacks "$(weft doctor)" '^(warning|FAULT)'
	exits_with 1 echo 256 2>/dev/null >$file
	echo -1 >$file
	set_default_tos 104
	lacks "$(as_user weft doctor)" '^warning +class'
	holds "$(weft info --json)" '.rails[0].traffic_class == 104'
}

settings() {
	export OMPI_MCA_pml=ob1
	finds '^FAULT +mpi +OMPI_MCA_pml should be'
	eval "$remedy"
	export OMPI_MCA_opal_mca_base_component_path=/usr
	finds '^FAULT +mpi +OMPI_MCA_opal_mca_base_component_path'
	unset OMPI_MCA_opal_mca_base_component_path
	eval "$remedy"
	export OMPI_MCA_mca_base_env_list=HOME OMPI_MCA_coll=^han,ucc,hcoll
	finds '^FAULT +mpi +OMPI_MCA_mca_base_env_list'
	eval "$remedy"
	export FI_PROVIDER_PATH=/usr
	finds '^FAULT +mpi +FI_PROVIDER_PATH'
	eval "$(weft env --unset)"
	finds '^warning +mpi .* do not use weft'
	eval "$remedy"
	healthy
}

provider() {
	mkdir "$scratch"/{bin,lib}
	cp build/bin/weft "$scratch/bin"
	cp build/lib/libweft.so.1 "$scratch/lib"
	finds '^warning +provider .* not installed' "$scratch/bin/weft" doctor
	echo broken >"$scratch/lib/libweft-fi.so"
	finds '^FAULT +provider' "$scratch/bin/weft" doctor
}

path() {
	trap 'rsh node1 sh -c "modprobe weft && weft key load"' EXIT
	healthy node1
	finds '^FAULT +path +.*nowhere' weft doctor nowhere
	rsh node1 weft key --file /tmp/doctor.key >/dev/null
	finds '^FAULT +path .* another key' weft doctor node1
	rsh node1 rmmod weft
	finds '^FAULT +path .* does not answer' weft doctor node1
}

long_packets() {
	trap 'selftests/rdma/shape 0 none; rsh node1 selftests/rdma/shape 0 none' EXIT
	finds '^warning +path .* this node' weft doctor node0
	selftests/rdma/shape 0 short
	finds '^FAULT +path .* to 10.0.0.2 are lost.*MTU' weft doctor node1
	selftests/rdma/shape 0 none
	rsh node1 selftests/rdma/shape 0 short
	finds '^FAULT +path .* from 10.0.0.2 are lost.*MTU' weft doctor node1
}

check "the module and the key" module_and_key
check "the device node" device_node
check "the memlock limit" memlock
check "MPI's settings" settings
check "the provider" provider
check "the choice of rails" choice_of_rails
if [[ -e /sys/class/infiniband/rxe0 && -e /sys/kernel/config ]]; then
	check "the traffic class" traffic_class
else
	skip "the traffic class" "it needs RoCE and configfs"
fi
if [[ ${WEFT_TEST_FULL-} ]]; then
	check "a path that drops long packets" long_packets
fi
check "the path to a node" path
check "RDMA devices" rdma_devices
finish
