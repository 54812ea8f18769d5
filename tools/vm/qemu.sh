# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # part of run, which sets the variables
#
# The virtual hardware. Each add_ function appends to the array qemu.

# The serial ports, numbered from 1 as init expects
PORTS=(boot job finish)

KERNEL_ARGUMENTS=(
	console=ttyS0 loglevel=5 printk.devkmsg=on
	# An oops ends QEMU, and so the run, at once.
	oops=panic panic=-1
	# A busy host upsets the kernel's checks of its clocks.
	tsc=reliable no_timer_check
	# These only save time.
	mitigations=off nokaslr cryptomgr.notests init_on_alloc=0 audit=0
	# Every device uses MSI-X; ACPI's routing costs the debug kernel seconds.
	acpi=noirq
)

add_machine() {
	qemu+=(-machine "q35,sata=off,smbus=off,i8042=off" -smp "$cpus"
		-m "$memory"
		-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off)
	if ((kvm)); then
		qemu+=(-accel kvm -cpu host)
	else
		# With ERMS, copies use an instruction emulated byte by byte.
		qemu+=(-accel "tcg,thread=multi" -cpu "max,erms=off,la57=off")
	fi
}

add_ports() {
	local node=$1 i fifo

	qemu+=(-serial "file:$work/node$node.log" -device virtio-serial-pci)
	for i in "${!PORTS[@]}"; do
		fifo=$work/node$node.${PORTS[i]}
		mkfifo "$fifo".{in,out}
		qemu+=(-chardev "pipe,id=port$i,path=$fifo"
			-device "virtserialport,chardev=port$i,nr=$((i + 1))")
	done
}

add_folder() {
	local tag=$1 path=$2 readonly=$3
	local options=security_model=none,multidevs=remap,readonly=$readonly

	qemu+=(-fsdev "local,id=$tag,$options,path=${path//,/,,}"
		-device "virtio-9p-pci,fsdev=$tag,mount_tag=$tag")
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
	local node=$1 rail=$2 id=rail$2 mac peer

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
	qemu+=(-device "virtio-net-pci,netdev=$id,mac=$mac,romfile=")
}

# Succeeds once node0 listens for this node.
cable_ready() {
	grep -q " 00010000 .* $(cable "$1" 0)\$" /proc/net/unix
}

# Set qemu to the command that boots a node.
describe_node() {
	local node=$1 i

	qemu=(qemu-system-x86_64 -name "node$node" -nodefaults -no-user-config
		-no-reboot -display none
		-kernel "$kernel_image" -initrd "$work/initramfs"
		-append "${KERNEL_ARGUMENTS[*]} weft_node=$node")
	add_machine
	add_ports "$node"
	add_rail "$node" 0
	add_folder usr /usr on
	for i in "${!shares[@]}"; do
		add_folder "$(share_tag "$i")" "${shares[i]}" off
	done
}
