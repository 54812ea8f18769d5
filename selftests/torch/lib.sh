# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the tests use these
#
# What the tests of the PyTorch back end share.
. selftests/tools/lib.sh

EXAMPLE=Documentation/examples/ddp.py
SETTINGS=(PYTHONPATH="$PWD/build/python" PYTHONDONTWRITEBYTECODE=1 OMP_NUM_THREADS=1
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
export "${SETTINGS[@]?}"
# Debian 12's torchrun fails on the defaults of the last two options. These values
# leave standard output alone.
TORCHRUN=(-m torch.distributed.run --monitor_interval 1 --redirects 2 --tee 2)

# each_pytorch FUNCTION [debian|conda]: call it with a title and a Python.
each_pytorch() {
	local debian="Debian's PyTorch" conda="conda-forge's PyTorch"

	if [[ ${2-debian} != debian ]]; then
		:
	elif [[ -d /usr/lib/python3/dist-packages/torch ]]; then
		"$1" "$debian" /usr/bin/python3
	else
		skip "$debian" "python3-torch is not installed"
	fi
	if [[ ${2-conda} != conda ]]; then
		:
	elif [[ -d build/conda/pytorch ]]; then
		"$1" "$conda" "$(realpath build/conda/pytorch)/bin/python"
	else
		skip "$conda" "make build/conda/pytorch installs it, with micromamba"
	fi
}

# ranks_end_as_planned PID...: the last is killed, and the others succeed. One
# that fails ends the job, since the others would wait for it in the store.
ranks_end_as_planned() {
	local victim=${!#} pid status
	local -A left

	for pid; do
		left[$pid]=
	done
	while ((${#left[@]})); do
		status=0
		wait -n -p pid "${!left[@]}" 2>/dev/null || status=$?
		unset "left[$pid]"
		if ((status != (pid == victim ? 128 + 9 : 0))); then
			((${#left[@]} == 0)) || kill "${!left[@]}"
			tail -n 30 "$scratch"/rank*
			return 1
		fi
	done
}

# survivors_passed CASE
survivors_passed() {
	local outputs=("$scratch"/rank*)

	same "$(grep -Lx "ok $1" "${outputs[@]::${#outputs[@]}-1}")" ""
}

# cases TITLE JOB...: JOB runs rank.py, with each rank's output in $scratch/rankN.
cases() {
	local title=$1 verdict name reason

	rm -f "$scratch"/rank*
	check "$title: every rank reaches its end" "${@:2}"
	while read -r verdict name reason; do
		case $verdict in
		ok) check "$title: ${name#test_}" survivors_passed "$name" ;;
		skip) skip "$title: ${name#test_}" "$reason" ;;
		esac
	done <"$scratch/rank0"
}

# trains_as_alone PYTHON LAUNCHER...: the example's losses fall, and are those of
# one process.
trains_as_alone() {
	local alone=$scratch/alone-${1//\//-} output

	[[ -s $alone ]] || "$1" $EXAMPLE --alone >"$alone"
	awk 'NR == 1 { first = $4 } END { exit !($4 < first / 2) }' "$alone"
	output=$("${@:2}")
	same "$output" "$(<"$alone")"
}
