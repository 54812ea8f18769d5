# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154 # part of run, which shares these
#
# The command line of run.

declare -A RDMA_DRIVER=([roce]=rxe [iwarp]=siw [strict]=rxe)
KERNELS=(6.1 6.12 debug 5.10 arm64)
NICS=(mlx5 bnxt e810 cxgb4 hfi1 efa)

nodes=1 cpus=2 memory=2048 kernel=6.12 fabric=roce timeout=600 kvm=0 log=0
rails=1 machine=plain kernels=("$kernel") nic='' dma=''
architecture=x86_64
shares=()

usage() {
	cat <<-END
	usage: tools/vm/run [OPTION...] -- COMMAND [ARG...]
	Boot a virtual cluster with weft loaded, and run COMMAND on node0.

	  --nodes N                guests, called node0, node1, ... ($nodes)
	  --cpus N                 CPUs in each ($cpus)
	  --memory MIB             memory in each ($memory)
	  --kernel NAME            one of ${KERNELS[*]} ($kernel);
	                           nodes take turns at a list like 6.1,6.12
	  --fabric roce|iwarp      ($fabric)
	  --nic NAME               the strict device, with the limits of one of
	                           ${NICS[*]}
	  --dma iommu|bounce       the strict device, with real DMA addresses
	  --rails N                networks that join the nodes ($rails)
	  --machine plain|pcie|hbm pcie has two NUMA nodes and PCIe switches, and
	                           hbm every kind of memory
	  --share DIR              also show DIR, writable; may be repeated
	  --timeout SECONDS        the limit for COMMAND ($timeout)
	  --log                    show the kernel logs even if all is well
	  --kvm                    use KVM instead of software emulation

	The exit status is COMMAND's, or 124 after a time-out, or 125 if the
	cluster failed or a kernel reported a problem.
	END
}

set_number() {
	local option=$1 value=$2 min=$3 max=$4

	if [[ ! $value =~ ^[1-9][0-9]{0,8}$ ]] ||
		((value < min || value > max)); then
		die "$option takes a number from $min to $max, not '$value'"
	fi
	printf -v "${option#--}" %s "$value"
}

set_choice() {
	local option=$1 value=$2 choice

	shift 2
	for choice; do
		if [[ $value == "$choice" ]]; then
			printf -v "${option#--}" %s "$value"
			return
		fi
	done
	die "$option takes one of $*, not '$value'"
}

set_kernels() {
	local name

	IFS=, read -ra kernels <<<"$1"
	for name in "${kernels[@]:-}"; do
		set_choice --kernel "$name" "${KERNELS[@]}"
	done
}

# A folder reached through a link appears under both of its names.
add_share() {
	local path

	[[ -d $1 ]] || die "cannot share '$1': it is not a folder"
	for path in "$(realpath -- "$1")" "$(realpath -s -- "$1")"; do
		case $path/ in
		// | /proc/* | /sys/* | /dev/* | /vm/* | /etc/ | /tmp/ | /usr/)
			die "cannot share '$1': a guest has its own $path"
			;;
		esac
		shares+=("$path")
	done
}

set_option() {
	case $1 in
	--nodes | --cpus) set_number "$@" 1 16 ;;
	--memory) set_number "$@" 512 1048576 ;;
	--timeout) set_number "$@" 1 604800 ;;
	--rails) set_number "$@" 1 8 ;;
	--kernel) set_kernels "$2" ;;
	--machine) set_choice "$@" "${MACHINES[@]}" ;;
	--fabric) set_choice "$@" roce iwarp ;;
	--nic) set_choice "$@" "${NICS[@]}" ;;
	--dma) set_choice "$@" iommu bounce ;;
	--share) add_share "$2" ;;
	*) die "unknown option $1; see --help" ;;
	esac
}

# Succeeds if each node's kernel matches the pattern.
kernels_are() {
	local name

	for name in "${kernels[@]}"; do
		[[ $name =~ ^($1)$ ]] || return 1
	done
}

parse_options() {
	while [[ ${1-} == -* ]]; do
		case $1 in
		--)
			shift
			break
			;;
		-h | --help)
			usage
			exit
			;;
		--kvm) kvm=1 ;;
		--log) log=1 ;;
		--*=*) set_option "${1%%=*}" "${1#*=}" ;;
		*)
			set_option "$1" "${2-}"
			shift
			;;
		esac
		shift
	done
	(($#)) || die "no command given; see --help"
	command=("$@")

	[[ $fabric != iwarp ]] || kernels_are '6.12|debug' ||
		die "--fabric iwarp needs --kernel 6.12 or debug:" \
			"Debian's 6.1 has no siw"
	if [[ $nic$dma ]]; then
		[[ $fabric == roce ]] || die "--nic and --dma need --fabric roce"
		kernels_are '6.12|debug' ||
			die "--nic and --dma need --kernel 6.12 or debug"
		fabric=strict nic=${nic:-mlx5}
	fi
	if [[ ${kernels[*]} == *arm64* ]]; then
		[[ ${kernels[*]}:$machine:$kvm == arm64:plain:0 ]] ||
			die "--kernel arm64 goes with no other kernel," \
				"no --machine and no --kvm"
		architecture=aarch64
	fi
	if [[ $machine == pcie ]]; then
		((cpus > 1)) || die "--machine pcie needs two CPUs or more"
		rails=$((rails > 1 ? rails : 2))
	fi
	add_share "$tree"
	mapfile -d '' shares < <(printf '%s\0' "${shares[@]}" |
		LC_ALL=C sort -zu)
}
