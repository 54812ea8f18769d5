#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Jobs start beside a site's own settings. Those that weft cannot serve end, and
# say why.
. selftests/mpi/lib.sh

PROGRAM=build/selftests/mpi/semantics

# fails_saying TEXT COMMAND...
fails_saying() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	((status != 0))
	contains "$output" "$1"
	lacks "$output" "timed out"
}

no_module() {
	trap restore_module EXIT
	rmmod weft
	fails_saying "modprobe weft" mpirun --host node0:2 $PROGRAM zero_length
}

no_key() {
	trap restore_module EXIT
	rmmod weft
	modprobe weft
	fails_saying "no cluster key" \
		mpirun --host node0,node1 $PROGRAM zero_length
}

# The launcher is told to leave the others alone, so only weft can end them.
orphans() {
	local output

	output=$(mpirun --host node0:2,node1 --bind-to none --enable-recovery \
		build/selftests/mpi/orphan 2>&1) || true
	matches "$output" "rank 2 cannot reach rank 0 on host node0: .*was killed"
	contains "$output" "rank 1 got an error"
	contains "$output" "rank 2 got an error"
}

# site_job LINE [MPIRUN_OPTION...]: with LINE in a settings file, which sets SITE
site_job() {
	local output

	eval "$(weft env --unset)"
	printf '%s\n' "$1" "coll = ^han" >"$scratch/site.conf"
	export OMPI_MCA_mca_base_param_files=$scratch/site.conf
	export FI_PROVIDER_PATH=/site/a=b
	eval "$(weft env)"
	# shellcheck disable=SC2016 # the ranks expand them
	output=$(mpirun --host node0,node1 "${@:2}" sh -c \
		'echo "$SITE $OMPI_MCA_coll $FI_PROVIDER_PATH"; exec "$0" zero_length' \
		$PROGRAM)
	matches "$output" '^ok '
	same "$(grep -cFx "it's:\"a\" ^han,hcoll,ucc $FI_PROVIDER_PATH" \
		<<<"$output")" 2
}

check "beside mca_base_env_list" site_job "mca_base_env_list = SITE=it's:\"a\""
check "beside -x options" site_job "-x SITE=it's:\"a\"" -x PROBE_SCALE
check "without the module" no_module
check "without a key" no_key
check "a killed rank fails its peers' operations, on both links" orphans
finish
