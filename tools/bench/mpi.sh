# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the parts use these
#
# One MPI program over weft and over its peers, for the parts that run on nodes.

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
PROBE=build/bench/mpi_probe
export PROBE_SCALE=${PROBE_SCALE:-0.1}

# The stacks that reach a peer on the same node, and on another.
NEAR=("Open MPI" UCX "libfabric's shm")
FAR=("verbs;ofi_rxm" "UCX on verbs" "Open MPI on TCP")
[[ ! -x build/bench/mpi5_probe ]] || NEAR+=("Open MPI 5" "Open MPI 5, UCX")

# over STACK PLACES COMMAND...: mpi_probe's output. PLACES is for --host.
over() (
	local stack=$1 run=(timeout 600 mpirun) options=() probe=$PROBE

	case $stack in
	weft) eval "$(weft env)" ;;
	"weft with collectives") eval "$(weft env --collectives)" ;;
	"Open MPI") options=("${OPEN_MPI[@]}") ;;
	UCX) options=("${UCX[@]}") ;;
	"Open MPI 5")
		run=(timeout 600 "$NEWER/bin/mpirun") probe=build/bench/mpi5_probe
		options=(--mca pml ob1 --mca btl "self,sm" --mca smsc cma)
		;;
	"Open MPI 5, UCX")
		run=(timeout 600 "$NEWER/bin/mpirun") probe=build/bench/mpi5_probe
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
	"Open MPI on TCP") options=(--mca pml ob1 --mca btl "self,vader,tcp") ;;
	esac
	"${run[@]}" --host "$2" "${options[@]}" "${PLACEMENT[@]}" $probe "${@:3}"
)
PLACEMENT=()

# record STACK OUTPUT [PROBE_NAME FACTOR FIGURE]...
record() {
	local who=${1/weft with collectives/weft} output=$2

	shift 2
	while (($#)); do
		sample "$3" "$who" "$(probe_figure "$output" "$1" "$2")"
		shift 3
	done
}

# record_hidden STACK OUTPUT PROBE_COMMAND NAME: for the rows of figure_hidden
record_hidden() {
	record "$1" "$2" "$3_sleep_hidden" 1 "$4, asleep" \
		"$3_compute_hidden" 1 "$4, computing"
}

# record_curve STACK OUTPUT PROBE_PREFIX TITLE UNIT TARGET
record_curve() {
	local name value bytes

	while read -r name value _; do
		[[ $name == "$3"_* ]] || continue
		bytes=${name#*_}
		figure "$4 at $bytes B" "$5" "$6"
		sample "$4 at $bytes B" "$1" "$value"
	done <<<"$2"
}
