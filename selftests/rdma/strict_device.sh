#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The strict device itself: it has its family's limits, catches the mistakes
# that hardware catches, and lets the right thing pass.
. selftests/harness/tap.sh

device=/sys/kernel/debug/strict-rxe0
make=/sys/module/weft_mistakes/parameters/make

# ends_in MISTAKE OUTCOME VIOLATIONS
ends_in() {
	echo 0 >$device/violations
	echo "$1" >$make
	same "$(<$make), $(<$device/violations)" "$2, $3"
}

# expect MISTAKE OUTCOME VIOLATIONS
expect() {
	check "${1//_/ }: $2" ends_in "$@"
}

# Programs are told the lesser of the two limits on scatter entries.
has_limits() {
	local -A limits=(
		[mlx5]='30 32767 16777216' [bnxt]='6 8191 256' [e810]='13 0 4194304'
		[cxgb4]='4 8189 65536' [hfi1]='32 131071 65536')

	same "$(ibv_devinfo -v -d rxe0 | awk '{ limit[$1] = $2 } END {
		print limit["max_sge:"], limit["max_srq_wr:"] + 0, limit["max_mr:"]
	}')" "${limits[$WEFT_TEST_NIC]}"
}

reports_its_speed() {
	local was

	was=$(<$device/gbps)
	echo 25 >$device/gbps
	contains "$(</sys/class/infiniband/rxe0/ports/1/rate)" "25 Gb/sec"
	echo "$was" >$device/gbps
}

port_fails_on_request() {
	echo port_err >$device/event
	contains "$(</sys/class/infiniband/rxe0/ports/1/state)" DOWN
	echo port_active >$device/event
	contains "$(</sys/class/infiniband/rxe0/ports/1/state)" ACTIVE
}

fails_once() {
	echo 1 >"$device/$1"
	exits_with 1 tee $make <<<right_send
	ends_in right_send delivered 0
}

modprobe weft_mistakes
echo 1 >$device/tolerant

check "it has the limits of $WEFT_TEST_NIC" has_limits
expect right_send delivered 0
expect right_write delivered 0
expect right_refill delivered 0
expect send_before_poll refused 1
expect too_many_receives refused 1
expect too_many_completions fatal 1
expect trusted_error junk 0
[[ $WEFT_TEST_NIC == hfi1 ]] || expect long_registration refused 0
if [[ $WEFT_TEST_DMA ]]; then
	expect physical_address failed 1
	expect virtual_address failed 1
fi
case $WEFT_TEST_DMA in
iommu)
	expect unmapped_receive failed 1
	expect unmapped_region failed 1
	;;
bounce)
	for mistake in unmapped_{receive,region} no_sync_for_{device,cpu} \
		wrong_direction; do
		expect "$mistake" "wrong data" 0
	done
	;;
esac
check "a memory region is refused on request" fails_once fail_alloc_mr
check "so is a queue pair" fails_once fail_create_qp
check "it reports the speed that it is told" reports_its_speed
check "its port fails on request" port_fails_on_request

echo 0 | tee $device/{tolerant,violations} >/dev/null
rmmod weft_mistakes
finish
