#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Each format of weft env, read by the real program, gives what sh gets. weft is
# installed at a path that would run a command if any of them took it for code.
. selftests/tools/lib.sh

eval "$(weft env --unset)"
unset "${!OMPI_@}" "${!PMIX_@}" "${!FI_@}" LD_PRELOAD LD_LIBRARY_PATH
export HOME=$scratch LANG=C.UTF-8 OMPI_MCA_mca_base_param_files=$scratch/site.conf
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
tree=$PWD
cd "$scratch" || exit
echo "coll = ^han" >site.conf

# install_at NAME: sets prefix, and puts that weft on PATH.
install_at() {
	prefix=$scratch/$1
	mkdir -p "$prefix"/{bin,lib}
	cp "$tree/build/bin/weft" "$prefix/bin"
	cp -a "$tree"/build/lib/{libweft.so.1,libweft-fi.so,weft} "$prefix/lib"
	PATH=$prefix/bin:$PATH
}

hostile='a  b'\''c$(touch ran)`touch ran`[exec touch ran](touch ran)}{x,y}*?!!#~%&|<>^'
install_at "\"$hostileé\\\"\\"

# Every character but a line break, in an order that the seed decides
seed=${WEFT_TEST_SEED:-$SRANDOM}
echo "# WEFT_TEST_SEED=$seed"
jumble=$(LC_ALL=C awk -v seed="$((seed % 2 ** 31))" 'BEGIN {
	srand(seed)
	for (i = 0; i < 1000; i++)
		if ((c = 1 + int(rand() * 126)) != 10)
			printf "%c", c
	printf "é\377"
}')

# settings COMMAND...: the variables that matter, of those that COMMAND prints
settings() {
	"$@" 2>said | grep -azE '^(OMPI|PMIX|FI|MPIR|WEFT_(OFF|ENV))' |
		LC_ALL=C sort -z | tr '\0' '\n'
	sed '/^weft env/d' said >&2
	[[ ! -e ran ]] || echo "$* ran a command"
}

# is_like_sh COMMAND APPLY UNDO
is_like_sh() {
	local expected

	export FI_PROVIDER=$jumble FI_PROVIDER_PATH=:${jumble//=/}:: FI_LOG_LEVEL=
	expected=$(settings bash -c 'eval "$(weft env)"; env -0')
	contains "$expected" "FI_PROVIDER_PATH=$prefix/lib:"
	contains "$expected" OMPI_MCA_pml=weft
	# shellcheck disable=SC2086 # the command has options
	same "$(settings $1 -c "$2; env -0")" "$expected"
	# shellcheck disable=SC2086
	same "$(settings $1 -c "$2; $2; $3; env -0")" "$(settings env -0)"
}

speaks_csh() {
	local apply='eval "`weft env --format csh`"'
	local undo='eval "`weft env --format csh --unset`"'

	is_like_sh "tcsh -f" "$apply" "$undo"
	is_like_sh "tcsh -f" "set backslash_quote; $apply" "$undo"
	FI_PROVIDER_PATH=$'a\nb' refuses 1 "FI_PROVIDER_PATH has a line break" \
		weft env --format csh
}

speaks_fish() {
	jumble+=$'\nx'
	is_like_sh "fish --no-config" "weft env --format fish | source" \
		"weft env --format fish --unset | source"
}

# Debian lets only one of the two be installed.
MODULES=/usr/share/modules/init/bash
[[ -e $MODULES ]] || MODULES=/usr/share/lmod/lmod/init/bash

with_modules() {
	bash -c ". $MODULES; module use $scratch/modules; $1; env -0"
}

loads_as_a_module() {
	local expected

	refuses 1 "Lmod would misread" weft env --format modulefile
	install_at "$hostile"
	mkdir modules
	# Nothing of its writer's own is in it.
	FI_PROVIDER_PATH=/admin FI_LOG_LEVEL=admin bash -c 'eval "$(weft env)"
		HOME=/admin weft env --format modulefile' >modules/weft 2>said
	lacks "$(<modules/weft)" "/admin|\"admin|UNDO"

	export FI_PROVIDER_PATH=/mine FI_LOG_LEVEL=info
	expected=$(settings bash -c 'eval "$(weft env)"; env -0' | grep -v ^WEFT_ENV)
	same "$(settings with_modules "module load weft")" \
		"${expected/":$HOME/.openmpi/components"/}"
	same "$(settings with_modules "module load weft; module unload weft")" \
		"$(settings env -0)"
}

# pml_of MPIRUN_OPTION...: what a job of two ranks on the model selects
pml_of() {
	(cd "$tree" && timeout 100 selftests/native/model/run mpirun -n 2 \
		--oversubscribe --mca pml_base_verbose 10 "$@" \
		build/selftests/mpi/semantics zero_length) >job 2>&1 || cat job
	grep -q '^ok ' job || echo failed
	sed -n 's/.*select: component \(.*\) selected$/\1/p' job | sort -u
}

is_the_default() {
	local lines

	printf '%s\n' "pml = ob1" "coll = ^han" "mca_base_component_path = $(
		ompi_info --parsable --path pkglibdir | cut -d: -f3)" >site.conf
	same "$(pml_of)" ob1
	lines=$(weft env --format openmpi 2>said)
	contains "$lines" "= $prefix/lib/weft/openmpi"
	contains "$lines" "coll = ^han,"
	echo "$lines" >>site.conf
	same "$(pml_of)" weft
	same "$(pml_of --mca pml ob1 --mca btl self,vader,tcp --mca osc ^weft)" ob1
	same "$(weft env --format openmpi 2>said)" "$lines"
	matches "$(weft doctor)" "mpi +Open MPI's settings files select weft's"
	[[ ! -e ran ]]
}

refuses_what_a_file_cannot_say() {
	refuses 2 "takes sh, csh, fish" weft env --format zsh
	refuses 2 "is for shells" weft env --format modulefile --unset
	refuses 2 "use --format modulefile" weft env --format openmpi --provider
	refuses 2 "use --format modulefile" weft env --format openmpi --nccl
	PATH=$prefix/bin refuses 1 "use --format modulefile" weft env --format openmpi
}

check "tcsh" speaks_csh
check "fish" speaks_fish
check "a modulefile" loads_as_a_module
check "Open MPI's settings file, with no variable set" is_the_default
check "what a file cannot say" refuses_what_a_file_cannot_say
finish
