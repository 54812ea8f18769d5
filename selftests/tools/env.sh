#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# weft env keeps a site's own settings. selftests/mpi/launch.sh runs jobs so.
# shellcheck disable=SC2154 # weft env sets the variables
. selftests/tools/lib.sh

eval "$(weft env --unset)"
unset "${!OMPI_@}" "${!PMIX_@}" "${!FI_@}" LD_PRELOAD
export OMPI_MCA_mca_base_param_files=$scratch/site.conf
lib=$(realpath build/lib)
ours="FI_PROVIDER;FI_PROVIDER_PATH;FI_LOG_LEVEL;FI_LOG_PROV;FI_LOG_SUBSYS"
ours+=";WEFT_OFFLOAD"
# shellcheck disable=SC2016 # it must stay text
awkward='/a b/it'\''s "$(touch '$scratch'/ran)" `false` \n é'$'\xff'

apply() {
	local commands

	commands=$(weft env "$@" 2>"$scratch/said")
	eval "$commands"
}

# site_file LINE...
site_file() {
	printf '%s\n' "$@" >"$scratch/site.conf"
}

variables() {
	env | LC_ALL=C sort
}

# merges PARAMETER SITE RESULT [OPTION]: from a file, and from the environment
merges() (
	local name=OMPI_MCA_$1

	site_file "$1 = $2"
	apply "${@:4}"
	same "${!name}" "$3"
	apply --unset
	[[ ! -v $name ]]

	site_file "$1 = hidden"
	export "$name=$2"
	apply "${@:4}"
	same "${!name}" "$3"
	apply --unset
	same "${!name}" "$2"
)

adds_to_components() {
	merges coll ^han,sm ^han,sm,hcoll,ucc
	merges coll ^ucc ^ucc,hcoll
	merges coll basic,hcoll,libnbc basic,libnbc,weft
	merges coll basic,libnbc basic,libnbc --provider
	merges osc ^ucx,pt2pt ^ucx,pt2pt --provider
	merges osc ucx ^ucx --provider
	merges btl self,vader self,vader,ofi --provider
	merges btl ^openib,ofi self,ofi --provider
	# With a second choice, a job could run without weft and not say so.
	merges pml ob1 cm --provider
	merges pml ob1 weft
	merges osc ucx weft,sm
}

adds_to_component_path() {
	site_file "mca_base_component_path = /a:/b"
	apply
	same "$OMPI_MCA_opal_mca_base_component_path" "$lib/weft/openmpi4:/a:/b"
	OMPI_MCA_mca_base_component_path=/c apply
	same "$OMPI_MCA_opal_mca_base_component_path" "$lib/weft/openmpi4:/c"
}

chooses_collectives() {
	merges coll ^weft ^weft,hcoll,ucc
	merges coll ^weft ^hcoll,ucc --collectives
	merges coll ^han ^han,hcoll,ucc,weft --collectives=off
	merges coll basic,weft basic --collectives=off
	refuses 2 "takes on or off" weft env --collectives=no
	refuses 1 "needs a coll component" weft env --provider --collectives
}

# says TEXT [OPTION...]
says() {
	apply "${@:2}"
	same "$(tail -n 1 "$scratch/said")" "weft env: $1"
}

says_its_choice() {
	local version

	site_file ""
	version="Open MPI $(pkg-config --modversion ompi-c)"
	says "$version uses weft's components: pml, osc, coll"
	says "$version uses weft's components: pml, osc" --collectives=off
	says "MPI uses the libfabric provider" --provider

	# A library whose requests are not as long as in the headers
	LD_PRELOAD=$PWD/build/selftests/mpi/libresize.so says \
		"MPI uses the libfabric provider, since no components of weft's fit $version"
	matches "$(<"$scratch/said")" "declining, since ompi_request_t has"
	same "$OMPI_MCA_pml" cm
}

adds_to_paths() {
	site_file ""
	export FI_PROVIDER_PATH=/site:$awkward LD_PRELOAD=libm.so.6
	export FI_LOG_LEVEL=info FI_LOG_PROV=tcp
	export PMIX_MCA_pmdl_ompi_include_envars='OMPI_*,SITE_*'
	apply
	same "$FI_PROVIDER_PATH" "$lib:/site:$awkward"
	same "$LD_PRELOAD $FI_LOG_LEVEL $FI_LOG_PROV" "libm.so.6 info tcp,weft"
	same "$PMIX_MCA_pmdl_ompi_include_envars" \
		'OMPI_*,SITE_*,OPAL_*,FI_*,WEFT_OFFLOAD'
	FI_PROVIDER_PATH=@/site
	apply
	same "$FI_PROVIDER_PATH" "@$lib:/site"
}

adds_to_forwarded_variables() {
	merges mca_base_env_list "A=$awkward:b;B" "A=$awkward:b;B;$ours"
	site_file "mca_base_env_list = A;B+FI_PROVIDER_PATH=/a=b" \
		"mca_base_env_list_delimiter = +"
	apply
	[[ ! -v OMPI_MCA_mca_base_env_list_internal ]]
	same "$FI_PROVIDER_PATH" "$lib:/a=b"
	contains "$OMPI_MCA_mca_base_env_list" \
		"+FI_PROVIDER+FI_PROVIDER_PATH=$lib:/a=b+"
	site_file "-x A=1" "-x B"
	apply
	[[ ! -v OMPI_MCA_mca_base_env_list ]]
	same "$OMPI_MCA_mca_base_env_list_internal" "A=1;B;$ours"
}

repeats_and_restores() {
	local before once

	site_file "coll = ^han"
	export FI_PROVIDER=$awkward$'\n' FI_PROVIDER_PATH=:$awkward:: FI_LOG_LEVEL=
	export OMPI_MCA_pml=ucx OMPI_MCA_mca_base_env_list=A=$awkward
	export LD_PRELOAD="libm.so.6 libc.so.6"
	before=$(variables)
	apply --unset
	same "$(variables)" "$before"
	apply
	once=$(variables)
	apply
	same "$(variables)" "$once"
	apply --provider
	apply
	same "$(variables)" "$once"
	apply --collectives
	apply --unset
	same "$(variables)" "$before"
	[[ ! -e $scratch/ran ]]
}

keeps_later_changes() {
	site_file ""
	apply --collectives
	export OMPI_MCA_mca_base_env_list=A OMPI_MCA_coll=^han
	FI_PROVIDER_PATH+=:/mine
	apply --collectives
	[[ ! -v OMPI_MCA_mca_base_env_list_internal ]]
	OMPI_MCA_mca_base_env_list+=";B" OMPI_MCA_pml=ob1
	apply --unset
	same "$OMPI_MCA_mca_base_env_list $OMPI_MCA_coll" "A;B ^han"
	same "$FI_PROVIDER_PATH $OMPI_MCA_pml" "/mine ob1"
	[[ ! -v OMPI_MCA_opal_mca_base_component_path && ! -v FI_PROVIDER ]]
}

works_without_open_mpi() {
	local commands

	commands=$(PATH=$scratch build/bin/weft env 2>"$scratch/errors")
	same "$(<"$scratch/errors")" "weft env: MPI uses the libfabric provider"
	same "$(sh -c "$commands; printenv FI_PROVIDER")" weft
	ln -s /bin/false "$scratch/ompi_info"
	PATH=$scratch:$PATH refuses 0 "ompi_info failed" weft env
}

refuses_a_damaged_record() {
	local record

	for record in "" "[]" '{"A": 1}' '{"A": []}' '{"A;b": [null, ""]}'; do
		WEFT_ENV_UNDO=$record refuses 1 "WEFT_ENV_UNDO is not as" weft env
	done
}

check "lists of components" adds_to_components
check "the path of components" adds_to_component_path
check "collectives, on and off" chooses_collectives
check "it says what it chose, and why" says_its_choice
check "paths and logging" adds_to_paths
check "variables that mpirun forwards" adds_to_forwarded_variables
check "twice is as once, and --unset restores" repeats_and_restores
check "the user's later changes stay" keeps_later_changes
check "no Open MPI, or a broken one" works_without_open_mpi
check "a damaged record" refuses_a_damaged_record
finish
