#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The provider under libfabric 2, in conda-forge's MPI libraries, and the
# components in Open MPI 5.
. selftests/mpi/lib.sh

# Each one's launcher starts its own helper on the other node.
# open_mpi ENV_OPTION PROGRAM
open_mpi() {
	local prefix

	prefix=$(realpath build/conda/openmpi)
	eval "$(PATH=$prefix/bin:$PATH weft env "$1")"
	"$prefix/bin/mpirun" --prefix "$prefix" --host node0:2,node1:2 \
		--bind-to none -x PROBE_SCALE "$2"
}

mpich() {
	"$(realpath build/conda/mpich)/bin/mpiexec" -hosts node0:2,node1:2 \
		-n 4 "$@"
}

debian13() {
	eval "$(weft env --unset)"
	# shellcheck disable=SC2016 # for the shell in there
	tools/debian13 bash -c 'eval "$(weft env --collectives)"
		mpirun --host node0:2,node1:2 --bind-to none -x PROBE_SCALE \
			-np 4 --map-by :OVERSUBSCRIBE "$1"' - "$1"
}

# try TITLE ENTRY LAUNCHER...
try() {
	if [[ -d build/conda/$2 ]]; then
		check "$1" on_both_links \
			passes_all "$tree/build/selftests/mpi/semantics-$2" "${@:3}"
	else
		skip "$1" "micromamba, which installs it, is not on PATH"
	fi
}

try "Open MPI 5 on the provider" openmpi open_mpi --provider
try "Open MPI 5 on the components" openmpi open_mpi --collectives=off
try "MPICH, within nodes too" mpich mpich -genv MPIR_CVAR_NOLOCAL 1
[[ ! -d build/conda/mpich ]] || check "MPICH, between nodes" on_link rdma \
	passes_all "$tree/build/selftests/mpi/semantics-mpich" mpich
for program in semantics requests datatypes coll/job; do
	check "Debian 13's Open MPI 5: $program" on_both_links \
		passes_all build/selftests/mpi/$program debian13
done
# Within a node it sends no messages to count.
check "Debian 13's Open MPI 5: osc/job" \
	passes_all build/selftests/mpi/osc/job debian13
finish
