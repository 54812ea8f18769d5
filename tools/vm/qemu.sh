# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # part of run, which sets the variables
#
# The virtual hardware. Each add_ function appends to the array qemu.

# The serial ports, numbered from 1 as init expects
PORTS=(boot job finish)

KERNEL_ARGUMENTS=(
	loglevel=5 printk.devkmsg=on
	# An oops ends QEMU, and so the run, at once.
	oops=panic panic=-1
	# These only save time.
	mitigations=off nokaslr cryptomgr.notests init_on_alloc=0 audit=0
)

X86_ARGUMENTS=(
	console=ttyS0
	# A busy host upsets the kernel's checks of its clocks.
	tsc=reliable no_timer_check
	# QEMU 7.2's cmpxchg16b can leave garbage in EFLAGS, and the slab uses it.
	clearcpuid=cx16
	# Every device uses MSI-X; ACPI's routing costs the debug kernel seconds.
	acpi=noirq
)

add_board_aarch64() {
	arguments+=(console=ttyAMA0)
	qemu+=(-machine "virt,gic-version=3" -accel "tcg,thread=multi"
		-cpu neoverse-n1)
}

add_board_x86_64() {
	arguments+=("${X86_ARGUMENTS[@]}")
	qemu+=(-machine "q35,sata=off,smbus=off,i8042=off"
		-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off)
	case $dma in
	iommu)
		# QEMU wants it before the devices that it serves.
		qemu+=(-device "intel-iommu,intremap=off")
		arguments+=(intel_iommu=on iommu.strict=1)
		;;
	bounce) arguments+=(swiotlb=force) ;;
	esac
	if ((kvm)); then
		qemu+=(-accel kvm -cpu host)
	else
		# With ERMS, copies use an instruction emulated byte by byte.
		qemu+=(-accel "tcg,thread=multi" -cpu "max,erms=off,la57=off")
	fi
}

add_ports() {
	local node=$1 i fifo

	qemu+=(-serial "file:$work/node$node.log" -device "virtio-serial-pci,bus=pcie.0")
	for i in "${!PORTS[@]}"; do
		fifo=$work/node$node.${PORTS[i]}
		mkfifo "$fifo".{in,out}
		qemu+=(-chardev "pipe,id=port$i,path=$fifo"
			-device "virtserialport,chardev=port$i,nr=$((i + 1))")
	done
}

# Node0 asks over a fourth port to move a cable or reset a node. Monitors do it.
add_controls() {
	local node=$1

	mkfifo "$work/node$node".monitor.{in,out}
	qemu+=(-chardev "pipe,id=monitor,path=$work/node$node.monitor"
		-mon "monitor,mode=control")
	((node > 0)) || qemu+=(-chardev "pipe,id=requests,path=$work/requests"
		-device "virtserialport,chardev=requests,nr=4")
}

# tell_monitor NODE COMMAND ARGUMENTS [COMMAND ARGUMENTS...]
tell_monitor() {
	local monitor=$work/node$1.monitor

	(($1 < nodes)) || return 0
	printf '{"execute":"%s","arguments":{%s}}\n' qmp_capabilities '' \
		"${@:2}" 1<>"$monitor.in"
	# Discard its answers, before they fill the pipe.
	while read -rt 0.01; do :; done <>"$monitor.out"
}

# Does what the guest's cable and reset-node ask for, and nothing else.
serve_request() {
	local up=false

	if [[ $1 =~ ^([0-9]|1[0-5])\ ([0-7])\ (in|out)$ ]]; then
		[[ ${BASH_REMATCH[3]} == out ]] || up=true
		tell_monitor "${BASH_REMATCH[1]}" set_link \
			"\"name\":\"nic${BASH_REMATCH[2]}\",\"up\":$up"
	elif [[ $1 =~ ^([1-9]|1[0-5])\ reset$ ]]; then
		tell_monitor "${BASH_REMATCH[1]}" set-action '"reboot":"reset"' \
			system_reset ''
	elif [[ $1 =~ ^([1-9]|1[0-5])\ booted$ ]]; then
		# An oops must end QEMU again. Not sooner: the firmware resets too.
		tell_monitor "${BASH_REMATCH[1]}" set-action '"reboot":"shutdown"'
	fi
}

add_folder() {
	local tag=$1 path=$2 readonly=$3
	local options=security_model=none,multidevs=remap,readonly=$readonly

	qemu+=(-fsdev "local,id=$tag,$options,path=${path//,/,,}"
		-device "virtio-9p-pci,bus=pcie.0,fsdev=$tag,mount_tag=$tag")
}

# The socket on which node0 waits for another node's cable
cable() {
	echo "$work/node$1.rail$2"
}

add_cable() {
	local id=$1 server=$2 path=$3

	qemu+=(-netdev
		"stream,id=$id,server=$server,addr.type=unix,addr.path=$path")
}

# Two nodes are joined directly. More meet at a hub in node0's QEMU.
add_rail() {
	local node=$1 rail=$2 id=rail$2 bus=pcie.0 mac peer

	if ((node > 0)); then
		add_cable "$id" off "$(cable "$node" "$rail")"
	elif ((nodes == 2)); then
		add_cable "$id" on "$(cable 1 "$rail")"
	else
		qemu+=(-netdev "hubport,id=$id,hubid=$rail")
		for ((peer = 1; peer < nodes; peer++)); do
			add_cable "$id-$peer" on "$(cable "$peer" "$rail")"
			qemu+=(-netdev
				"hubport,id=$id-hub$peer,hubid=$rail,netdev=$id-$peer")
		done
	fi
	printf -v mac 52:54:00:00:%02x:%02x "$rail" $((node + 1))
	[[ $machine != pcie ]] || bus=switch$rail-0
	qemu+=(-device
		"virtio-net-pci,id=nic$rail,bus=$bus,netdev=$id,mac=$mac,romfile=")
}

# Two NUMA nodes, each with half of the CPUs and memory, and a host bridge.
add_numa_nodes() {
	local i size=$((memory / 2)) first last

	for i in 0 1; do
		first=$((i * cpus / 2)) last=$(((i + 1) * cpus / 2 - 1))
		qemu+=(-object "memory-backend-ram,id=ram$i,size=${size}M"
			-numa "node,nodeid=$i,cpus=$first-$last,memdev=ram$i")
		size=$((memory - size))
	done
	# Guests find the last first, and number their NICs in that order.
	for i in 1 0; do
		qemu+=(-device
			"pxb-pcie,id=host$i,bus=pcie.0,bus_nr=$((64 << i)),numa_node=$i")
	done
}

# A rail's own root port and switch, which has a port for its NIC and one for
# a device with memory in a BAR. The first half of the rails are on NUMA node 0.
add_switch() {
	local rail=$1 id=switch$1 host=host$((2 * $1 / rails)) port

	qemu+=(-device "pcie-root-port,id=root$rail,bus=$host,chassis=$((rail + 16))"
		-device "x3130-upstream,id=$id,bus=root$rail")
	for port in 0 1; do
		qemu+=(-device
			"xio3130-downstream,id=$id-$port,bus=$id,chassis=$rail,slot=$port")
	done
	qemu+=(-object "memory-backend-ram,id=bar$rail,size=16M"
		-device "ivshmem-plain,bus=$id-1,memdev=bar$rail")
}

# Succeeds once node0 listens for this node.
cable_ready() {
	grep -q " 00010000 .* $(cable "$1" $((rails - 1)))\$" /proc/net/unix
}

# Set qemu to the command that boots a node.
describe_node() {
	local node=$1 kernel=${kernels[$1 % ${#kernels[@]}]} i
	local arguments=("${KERNEL_ARGUMENTS[@]}" "weft_node=$node")

	qemu=("qemu-system-$architecture" -name "node$node" -nodefaults
		-no-user-config -no-reboot -display none
		-kernel "${kernel_images[$kernel]}"
		-initrd "$work/initramfs-$kernel")
	"add_board_$architecture"
	"machine_$machine"
	qemu+=(-append "${arguments[*]}")
	add_ports "$node"
	add_controls "$node"
	add_folder usr "$guest_root/usr" on
	for i in "${!shares[@]}"; do
		add_folder "$(share_tag "$i")" "${shares[i]}" off
	done
	for ((i = 0; i < rails; i++)); do
		[[ $machine != pcie ]] || add_switch "$i"
		add_rail "$node" "$i"
	done
}
