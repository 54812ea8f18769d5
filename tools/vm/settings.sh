# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # part of run, which sets the variables
#
# The part of a guest's initramfs that is made anew for each run: /etc, and
# what init needs to know.

# What the programs in the host's /usr need of its /etc
HOST_SETTINGS=(alternatives ld.so.cache libibverbs.d libnl-3 openmpi protocols)

archive() {
	cpio --quiet -o -H newc -R "$1"
}

# Quote for the guest's shell, which does not know bash's $'...'.
quote() {
	printf "'%s'" "${1//\'/\'\\\'\'}"
}

write_etc() {
	local i

	mkdir -p etc/weft
	printf '%s\n' root:x:0:0::/root:/bin/bash \
		user:x:1000:1000::/home/user:/bin/bash >etc/passwd
	printf '%s\n' root:x:0: user:x:1000: >etc/group
	printf '%s: files\n' passwd group hosts >etc/nsswitch.conf
	{
		echo 127.0.0.1 localhost
		for ((i = 0; i < nodes; i++)); do
			echo "10.0.0.$((i + 1)) node$i"
		done
	} >etc/hosts
	printf '%s\n' "$(od -An -v -tx1 -N32 /dev/urandom | tr -d ' \n')" \
		>etc/weft/key
	chmod 600 etc/weft/key
}

write_config() {
	local i

	mkdir -p vm/shares
	{
		echo "tree=$(quote "$guest_tree")"
		echo "rails=$rails"
		echo "machine=$machine"
		echo "nic=$nic"
		echo "dma=$dma"
		echo "rdma=${RDMA_DRIVER[$fabric]}"
	} >vm/config
	[[ ! -d $tree/build/gcov ]] || : >vm/counting
	for i in "${!shares[@]}"; do
		ln -s "${shares[i]}" "vm/shares/$(share_tag "$i")"
	done
}

# Tags sort as the shares do, so that a folder is mounted before those in it.
share_tag() {
	printf 'share%02d' "$1"
}

write_settings() (
	umask 022
	mkdir -p "$work/settings/home/user"
	cd "$work/settings" || exit
	write_etc
	write_config
	find etc vm | archive 0:0
	echo home/user | archive 1000:1000
	cd "$guest_root/" || exit
	for path in "${HOST_SETTINGS[@]/#/etc/}"; do
		[[ ! -e $path ]] || find "$path"
	done | archive 0:0
)
