# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# For the parts of make bench that are written in bash.
set -euo pipefail
shopt -s inherit_errexit

# How often each contender is measured, in turn with the others
: "${ROUNDS:=5}"

# A link named model_PART runs that part on this machine, on the model.
[[ ${0##*/} != model_* ]] || WHERE=model

# conda-forge's Open MPI, with its own UCX, and its MPICH
NEWER=$(realpath -m build/conda/openmpi)
MPICH=$(realpath -m build/conda/mpich)

# in_guests OPTION...: start this part again on node0 of a virtual cluster with
# those options of tools/vm/run. There, with HOSTS or on the model, the call
# just returns.
in_guests() {
	[[ ! ${WEFT_BENCH_GUEST-}${HOSTS-} && ${WHERE-} != model ]] ||
		return 0
	[[ ! -d $NEWER ]] || set -- "$@" --share "$NEWER"
	[[ ! -d $MPICH ]] || set -- "$@" --share "$MPICH"
	exec tools/vm/run --timeout 3600 "$@" -- \
		env WEFT_BENCH_GUEST=1 ROUNDS="$ROUNDS" \
		PROBE_MS="${PROBE_MS-}" "$0"
}

# figure NAME UNIT TARGET: declare a row; tools/bench/report explains targets.
# A part that runs on the model of the module sets WHERE=model.
figure() {
	local where=${WHERE-native}

	[[ ! ${WEFT_BENCH_GUEST-} ]] || where=emulated
	printf 'figure\t%s\t%s\t%s\t%s\n' "$1" "$2" "$where" "$3"
}

# sample NAME WHO VALUE: WHO is weft, or a peer.
sample() {
	if [[ ! $3 =~ ^-?[0-9.]+(e[-+]?[0-9]+)?$ ]]; then
		echo "bench: $2 gave '$3' for $1" >&2
		return 1
	fi
	printf 'sample\t%s\t%s\t%s\n' "$1" "$2" "$3"
}

# summary PREFIX WORST MEAN: one row for the worst ratio to the best peer, and one
# for the geometric mean, in place of the figures "PREFIX... at N B"
summary() {
	printf 'summary\t%s\t%s\t%s\n' "$@"
}

divide() {
	awk -v a="$1" -v b="$2" 'BEGIN { print a / b }'
}

# await_listener PID PORT: fails if that server ends first.
await_listener() {
	until [[ $(ss -Htln sport = "$2") ]]; do
		kill -0 "$1"
		sleep 0.1
	done
}
