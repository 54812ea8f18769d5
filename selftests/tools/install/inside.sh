#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# On the clean Debian, which has the packages and two programs' source in /kit.
cd /kit || exit
# shellcheck source=selftests/harness/tap.sh
. ./tap.sh

as_user() {
	setpriv --reuid alice --regid alice --clear-groups \
		env -C /home/alice HOME=/home/alice bash -ec "$1"
}

installs() {
	useradd -m alice
	dpkg -i ./*.deb
	contains "$(dkms status)" installed
}

# The programs that do this at boot
loads_with_its_key() {
	local tries=100

	mkdir /etc/weft
	modprobe weft
	weft key
	rmmod weft
	SYSTEMD_IGNORE_CHROOT=1 /lib/systemd/systemd-udevd --daemon &>/dev/null
	/lib/systemd/systemd-modules-load
	until weft info | grep -q 'ready, on port'; do
		((tries -= 1))
		sleep 0.2
	done
}

tutorial() {
	contains "$(as_user 'cc /kit/hello.c $(pkg-config --cflags --libs weft) \
		-o hello; ./hello')" "hello, weft"
}

mpi_program() {
	contains "$(as_user 'mpicc -D_GNU_SOURCE /kit/cases.c /kit/semantics.c -o semantics
		eval "$(weft env --collectives)"
		weft doctor
		mpirun -n 4 --oversubscribe ./semantics -flood')" "ok truncation"
}

python_module() {
	as_user 'python3 -c "import weft; weft.Endpoint()"'
}

# NCCL opens it by this name.
nccl_plugin() {
	as_user 'eval "$(weft env --nccl)"
		python3 -c "import ctypes; ctypes.CDLL(\"libnccl-net-$NCCL_NET_PLUGIN.so\")"'
}

helps() {
	contains "$(man weft_send)" EDESTADDRREQ
	contains "$(man weft)" "weft doctor"
	# shellcheck source=tools/packaging/completion.sh
	. /usr/share/bash-completion/completions/weft
	COMP_WORDS=(weft stat --pe) COMP_CWORD=2
	_weft
	same "${COMPREPLY[*]}" --pending
}

purges() {
	rmmod weft
	dpkg --purge weft-{dkms,mpi,tools} libweft{-dev,1} python3-weft
	exits_with 1 modprobe weft
}

check "the packages install, and DKMS builds the module" installs
check "it loads as at boot, with its key" loads_with_its_key
check "a user compiles and runs the tutorial" tutorial
check "and an MPI program" mpi_program
check "and Python" python_module
check "the NCCL plug-in loads" nccl_plugin
check "man pages and completion" helps
check "the packages purge" purges
finish
