#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Debian 13's Open MPI 5, on two nodes of the model.
[[ $(mpirun --version) == *" 5."* ]] || exec tools/debian13 "$0"
. selftests/mpi/lib.sh

PROGRAMS=$PWD/build/selftests/mpi

with_accelerator() {
	# shellcheck disable=SC2154 # weft env has set it
	OMPI_MCA_opal_mca_base_component_path+=:$PROGRAMS/device model_four "$1"
}

# Now and then Open MPI itself hangs or dies in a restart, with ob1 too.
restarts() {
	local output

	for _ in 1 2 3 4 5; do
		output=$(timeout 20 selftests/mpi/native -np 4 \
			"$PROGRAMS/sessions" restart 2>&1) && break
		lacks "$output" "cannot reach"
	done
	same "$(uniq <<<"$output")" "ok restart"
}

check "sessions" passes_all "$PROGRAMS/sessions" model_four
check "a session after the last" restarts
check "one-sided calls" passes_all "$PROGRAMS/osc/job" model_four
check "device buffers" passes_all "$PROGRAMS/device/job" with_accelerator
finish
