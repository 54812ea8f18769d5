#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# DKMS on a node whose RDMA core is OFED's. A stand-in has OFED's layout: the
# kernel's own RDMA headers, marked, and other versions for its RDMA symbols.
# Nothing is installed or loaded.
. selftests/harness/tap.sh

PATH=$PATH:/usr/sbin
kdir=$(tools/vm/kernel 6.12)
cached=${kdir%/build}
release=$(<"$cached/release")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OFED_SYSROOT=$work/root
ofed=$OFED_SYSROOT/usr/src/ofa_kernel/x86_64/$release
core=$OFED_SYSROOT/lib/modules/$release/updates/dkms/ib_core.ko.zst

make_stand_in() {
	local headers=("$cached"/usr/src/*-common/include)

	mkdir -p "$ofed"/include/{linux,uapi} "${core%/*}"
	cp -r "${headers[0]}/rdma" "$ofed/include"
	cp -r "${headers[0]}/uapi/rdma" "$ofed/include/uapi"
	echo '#define STAND_IN "stand-in"' >"$ofed/include/linux/compat-2.6.h"
	# This compiles only if the header above came first.
	echo 'asm(".ident \"verbs of the " STAND_IN "\"");' \
		>>"$ofed/include/rdma/ib_verbs.h"
	awk -F '\t' -v OFS='\t' '$3 ~ /^drivers\/infiniband\/core\// {
		$1 = "0x0fed" substr($1, 7); $3 = "/build/ofed/" $3; print
	}' "$kdir/Module.symvers" >"$ofed/Module.symvers"
	: >"$core"
}

builds() {
	local source=$work/src/weft-1

	mkdir -p "$work"/{dkms,modules} "$source"
	cp -r Kbuild driver uapi "$source"
	sed s/@VERSION@/1/ tools/packaging/dkms.conf >"$source/dkms.conf"
	dkms build weft/1 -k "$release" --kernelsourcedir "$kdir" \
		--dkmstree "$work/dkms" --sourcetree "$work/src" \
		--installtree "$work/modules" ||
		cat "$work/dkms/weft/1/build/make.log"
	cp "$work/dkms/weft/1/$release/x86_64/module/weft.ko" "$work"
}

# A symbol of the RDMA core has the stand-in's version, and no other has.
has_its_versions() {
	local versions

	versions=$(modprobe --dump-modversions "$work/weft.ko")
	contains "$versions" ib_register_client
	same "$(grep -E '\s(__)?(ib|rdma)_' <<<"$versions")" \
		"$(grep ^0x0fed <<<"$versions")"
}

has_its_headers() {
	contains "$(readelf -p .comment "$work/weft.ko")" "verbs of the stand-in"
}

# The folder that Kbuild finds, or its complaint
found() {
	make -s -f Kbuild KERNELRELEASE="$release" UTS_MACHINE=x86_64 \
		--eval "found: ; @echo \$(OFED_DIR)" found "$@" 2>&1
}

finds_each_layout() {
	local place base=$OFED_SYSROOT/usr/src

	# Each is preferred to those before it.
	mv "$ofed" "$work/tree"
	for place in ofa_kernel/{default,"$release",x86_64/"$release"} \
		"ofa_kernel-dkms/x86_64/$release"; do
		mkdir -p "$base/$place"
		: >"$base/$place/Module.symvers"
		same "$(found)" "$base/$place"
	done
}

ignores_leftovers() {
	mv "$core" "$work/core"
	same "$(found)" ""
	mv "$work/core" "$core"
}

asks_for_headers() {
	rm -r "$OFED_SYSROOT/usr/src"
	contains "$(found)" "its headers are not in /usr/src/ofa_kernel"
	same "$(found OFED_DIR="$work/tree")" "$work/tree"
	contains "$(found OFED_DIR="$work")" "which has no Module.symvers"
}

# shellcheck disable=SC2034,SC2154 # dkms.conf reads one and sets the other
builds_after_ofed() {
	local dkms_tree=$work/dkms

	# shellcheck source=/dev/null
	. tools/packaging/dkms.conf
	same "${BUILD_DEPENDS[*]}" ""
	mkdir "$dkms_tree/mlnx-ofed-kernel"
	# shellcheck source=/dev/null
	. tools/packaging/dkms.conf
	same "${BUILD_DEPENDS[*]}" mlnx-ofed-kernel
}

make_stand_in
check "DKMS builds the module" builds
check "with OFED's symbol versions" has_its_versions
check "and OFED's headers" has_its_headers
check "each release's layout is found" finds_each_layout
check "headers are left alone if the kernel's own core is used" ignores_leftovers
check "missing headers are asked for, and may be named" asks_for_headers
check "for a new kernel, OFED is built first" builds_after_ofed
finish
