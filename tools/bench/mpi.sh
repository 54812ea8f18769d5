# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the parts use these
#
# One MPI program over weft and over its peers.

shopt -s extglob
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export PROBE_MS=${PROBE_MS:-200}

# Open MPI's two ways through shared memory. Both copy large messages by CMA.
OPEN_MPI=(--mca pml ob1 --mca btl "self,vader"
	--mca btl_vader_single_copy_mechanism cma)
UCX=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any
	--mca btl self --mca osc ^ucx -x "UCX_TLS=self,posix,cma")
FABRIC=(--mca pml cm --mca mtl ofi)
# UCX's check of a datagram's address refuses all that soft-RoCE delivers.
OVER_VERBS=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any
	--mca btl self --mca osc ^ucx -x "UCX_TLS=self,sm,rc_verbs,ud_verbs"
	-x UCX_UD_ETH_DGID_CHECK=n)
TREE=$PWD

# The first words of figures about one node
LOCAL="MPI local"
[[ ${WHERE-} != model ]] || LOCAL="MPI native"

# The stacks for one node, for its collectives, and for two nodes. Open MPI's
# han leaves a single node to the other components.
NEAR=(weft "Open MPI" UCX)
NEAR_COLLECTIVES=("Open MPI, sm")
FAR=(weft "verbs;ofi_rxm" "UCX on verbs" "Open MPI on TCP")
HAS_WEFT5=
if [[ -x build/bench/mpi5_probe ]]; then
	NEAR+=("Open MPI 5" "Open MPI 5, UCX")
	NEAR_COLLECTIVES+=("Open MPI 5, sm")
	if [[ -e build/lib/weft/openmpi5/mca_pml_weft.so ]]; then
		HAS_WEFT5=1
		NEAR+=("Open MPI 5, weft")
	fi
fi
NEAR_COLLECTIVES=("${NEAR[@]}" "${NEAR_COLLECTIVES[@]}")

# A user runs weft env once for a shell, so no launch is timed with it.
WEFT_SETTINGS=$(build/bin/weft env 2>/dev/null)
[[ ! $HAS_WEFT5 ]] ||
	WEFT5_SETTINGS=$(PATH=$NEWER/bin:$PATH build/bin/weft env 2>/dev/null)

# More options for mpirun, and a command that each rank runs under
PLACEMENT=()
WRAPPER=()

# A guest has one CPU for its two ranks, and Open MPI must be told to yield it.
share_cpus() {
	PLACEMENT=(--bind-to none)
	[[ ! ${WEFT_BENCH_GUEST-} ]] || PLACEMENT+=(--mca mpi_yield_when_idle 1)
}

# launch STACK PLACES COMMAND...: PLACES is for --host.
launch() (
	local stack=$1 run=(mpirun) options=()

	[[ $stack != "Open MPI 5"* ]] || run=("$NEWER/bin/mpirun")
	case ${stack%, @(sm|han)} in
	weft) eval "$WEFT_SETTINGS" ;;
	"Open MPI 5, weft") eval "$WEFT5_SETTINGS" ;;
	*", stock") ;;
	"Open MPI") options=("${OPEN_MPI[@]}") ;;
	UCX) options=("${UCX[@]}") ;;
	"Open MPI 5") options=(--mca pml ob1 --mca btl "self,sm" --mca smsc cma) ;;
	"Open MPI 5, UCX")
		options=("${UCX[@]}" --mca opal_common_ucx_tls any
			--mca opal_common_ucx_devices any)
		;;
	"libfabric's shm")
		options=("${FABRIC[@]}" --mca mtl_ofi_provider_include shm
			-x "LD_PRELOAD=$PWD/build/bench/local_only.so")
		;;
	"verbs;ofi_rxm")
		options=("${FABRIC[@]}" --mca mtl_ofi_provider_include "$stack"
			-x FI_UNIVERSE_SIZE=4
			-x FI_OFI_RXM_MSG_RX_SIZE=128 -x FI_OFI_RXM_MSG_TX_SIZE=128)
		;;
	"UCX on verbs") options=("${OVER_VERBS[@]}") ;;
	"UCX on verbs, put")
		options=("${OVER_VERBS[@]}" -x UCX_RNDV_SCHEME=put_zcopy)
		;;
	"Open MPI on TCP") options=(--mca pml ob1 --mca btl "self,vader,tcp") ;;
	*)
		echo "bench: no stack is called '$stack'" >&2
		return 2
		;;
	esac
	[[ $stack != *,\ @(sm|han) ]] ||
		options+=(--mca "coll_${stack##* }_priority" 100)
	[[ $stack != *weft || ${WHERE-} != model ]] ||
		run=("$TREE"/selftests/native/model/run "${run[@]}")
	timeout 600 "${run[@]}" --host "$2" "${options[@]}" "${PLACEMENT[@]}" \
		"${WRAPPER[@]}" "${@:3}" </dev/null
)

need_mpich() {
	[[ ! -x build/bench/mpich_probe ]] || return 0
	echo "bench: ${0##*/} needs micromamba on PATH, which installs MPICH" >&2
	exit
}

# over_mpich STACK PLACES TEST...: on two ranks
over_mpich() (
	local run=("$MPICH/bin/mpiexec" -bind-to core -hosts "$2" -n 2)

	case $1 in
	*weft)
		eval "$(build/bin/weft env --provider 2>/dev/null)"
		export MPIR_CVAR_NOLOCAL=1
		[[ ${WHERE-} != model ]] ||
			run=(selftests/native/model/run "${run[@]}")
		;;
	*verbs)
		export FI_PROVIDER="verbs;ofi_rxm" MPIR_CVAR_CH4_NETMOD=ofi \
			FI_UNIVERSE_SIZE=4 FI_OFI_RXM_MSG_RX_SIZE=128 \
			FI_OFI_RXM_MSG_TX_SIZE=128
		;;
	esac
	timeout 600 "${run[@]}" build/bench/mpich_probe "${@:3}" </dev/null
)

# over STACK PLACES TEST...: mpi_probe's output
over() {
	local probe=build/bench/mpi_probe

	if [[ $1 == MPICH* ]]; then
		over_mpich "$@"
		return
	fi
	[[ $1 != "Open MPI 5"* ]] || probe=build/bench/mpi5_probe
	launch "$1" "$2" $probe "${@:3}"
}

# excuse STACK: after a failed run. A peer's is left out, and weft's is an error.
excuse() {
	echo "bench: a run on '$1' failed" >&2
	[[ $1 != *weft ]]
}

# mpi_sample STACK NAME UNIT TARGET VALUE: declare a figure, and add a sample.
# NAME starts with "MPI". weft in Open MPI 5 has figures of its own, "MPI 5",
# beside the peers of that version.
mpi_sample() {
	if [[ $1 != "Open MPI 5, weft" ]]; then
		figure "$2" "$3" "$4"
		sample "$2" "${1/*weft/weft}" "$5"
	fi
	if [[ $HAS_WEFT5 && $1 == "Open MPI 5"* ]]; then
		figure "MPI 5${2#MPI}" "$3" "$4"
		sample "MPI 5${2#MPI}" "${1/*weft/weft}" "$5"
	fi
}

# mpi_summary PREFIX WORST MEAN: as summary, for the figures of mpi_sample
mpi_summary() {
	summary "$@"
	[[ ! $HAS_WEFT5 ]] || summary "MPI 5${1#MPI}" "${@:2}"
}

# record STACK OUTPUT [PROBE_NAME FACTOR NAME UNIT TARGET]...
record() {
	local stack=$1 output=$2

	shift 2
	while (($#)); do
		mpi_sample "$stack" "${@:3:3}" "$(probe_figure "$output" "$1" "$2")"
		shift 5
	done
}

# record_hidden STACK OUTPUT TEST NAME TARGET: while asleep, and while computing
record_hidden() {
	record "$1" "$2" "$3_sleep_hidden" 1 "$4, asleep" % "$5" \
		"$3_compute_hidden" 1 "$4, computing" % "$5"
}

# record_sizes STACK OUTPUT PREFIX [TARGET]: figures "PREFIX TEST at N B"
record_sizes() {
	local name value unit test

	while read -r name value unit; do
		[[ $name == *_+([0-9]) ]] || continue
		test=${name%_*}
		[[ $test != */* ]] || test="${test%/*} of ${test#*/} B blocks"
		mpi_sample "$1" "$3 $test at ${name##*_} B" "$unit" \
			"${4-<= 1x}" "$value"
	done <<<"$2"
}

# curves PREFIX PLACES TEST...: those tests' times, on each of STACKS in turn
curves() {
	local round stack output

	for ((round = 0; round < ROUNDS; round++)); do
		for stack in "${STACKS[@]}"; do
			output=$(over "$stack" "${@:2}") || excuse "$stack"
			record_sizes "$stack" "$output" "$1"
		done
	done
}

# message_curves BLOCK: ping-pong and halo exchange on one node, at every size.
# BLOCK is empty for contiguous messages.
message_curves() {
	local STACKS=("${NEAR[@]}") test

	for test in pingpong halo; do
		mpi_summary "$LOCAL $test ${1:+of $1 B blocks }at" "<= 1" "<= 0.7"
	done
	curves "$LOCAL" "$NODE0:2" {pingpong,halo}"${1:+/$1}"
}
