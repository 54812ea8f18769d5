#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The same provider binary under libfabric 2, in conda-forge's MPI libraries.
. selftests/mpi/lib.sh

# Each one's launcher starts its own helper on the other node.
open_mpi() {
	local prefix

	prefix=$(realpath build/conda/openmpi)
	"$prefix/bin/mpirun" --prefix "$prefix" --host node0:2,node1:2 \
		--bind-to none -x PROBE_SCALE "$@"
}

mpich() {
	"$(realpath build/conda/mpich)/bin/mpiexec" -hosts node0:2,node1:2 \
		-n 4 "$@"
}

# try TITLE ENTRY LAUNCHER
try() {
	if [[ -d build/conda/$2 ]]; then
		check "$1" on_both_links \
			passes_all "$tree/build/selftests/mpi/semantics-$2" "$3"
	else
		skip "$1" "micromamba, which installs it, is not on PATH"
	fi
}

try "Open MPI 5" openmpi open_mpi
try "MPICH" mpich mpich
finish
