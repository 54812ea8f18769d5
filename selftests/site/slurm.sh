#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# An ordinary user's MPI job under Slurm, with two ranks on node0 and one on
# node1. Slurm holds it in cgroups.
. selftests/site/lib.sh

RING=$PWD/build/selftests/site/ring_mpi
SHAPE=(--nodes 2 --ntasks 3 --mem 256M)
SLICE=/sys/fs/cgroup/system.slice

# start_daemons MUNGE_KEY. The time-outs allow for emulation.
start_daemons() {
	local name

	mkdir -p /etc/{slurm,munge} /run/{munge,slurm} /var/{lib,log}/munge \
		/var/spool/slurm{d,ctld} /sys/fs/cgroup/system.slice
	cat >/etc/slurm/slurm.conf <<-END
		ClusterName=weft
		SlurmctldHost=node0
		StateSaveLocation=/var/spool/slurmctld
		SlurmctldLogFile=/var/log/slurmctld
		SlurmdLogFile=/var/log/slurmd
		MailProg=/bin/true
		ProctrackType=proctrack/cgroup
		TaskPlugin=task/cgroup
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core_Memory
		SlurmdParameters=config_overrides
		MessageTimeout=100
		NodeName=node[0-1] Sockets=1 CoresPerSocket=2 RealMemory=1024
		PartitionName=all Nodes=ALL Default=YES
	END
	cat >/etc/slurm/cgroup.conf <<-END
		CgroupPlugin=cgroup/v2
		IgnoreSystemd=yes
		CgroupAutomount=yes
		ConstrainCores=yes
		ConstrainRAMSpace=yes
		ConstrainDevices=yes
	END
	install -m 600 /dev/stdin /etc/munge/munge.key <<<"$1"
	# The daemons go by these names, which Debian's maintainer scripts give.
	for name in slurmctld slurmd slurmstepd; do
		ln -s /usr/sbin/$name-wlm /run/slurm/$name
	done

	# As systemd would. This Slurm overlooks the last controller in a list.
	echo +cpu +cpuset +memory +pids |
		tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control >/dev/null
	mkdir /sys/fs/cgroup/system.slice/daemons
	echo $$ >/sys/fs/cgroup/system.slice/daemons/cgroup.procs
	munged --force
	[[ $HOSTNAME != node0 ]] || /run/slurm/slurmctld -c
	/run/slurm/slurmd -c -d /run/slurm/slurmstepd
}

stop_daemons() {
	echo 1 >/sys/fs/cgroup/system.slice/cgroup.kill
	umount -l /usr
}

are_idle() {
	same "$(sinfo -h -o '%D %t')" "2 idle"
}

starts() {
	local node key

	key=$(od -An -tx1 -N32 /dev/urandom)
	for node in node0 node1; do
		on $node add_packages slurm
		on $node start_daemons "$key"
	done
	await are_idle
	same "$(as_user srun --nodes 2 hostname | sort | xargs)" "node0 node1" ||
		! cat /var/log/slurmd
}

# start_job OUTPUT COMMAND...: sets srun and job, and waits until messages flow.
start_job() {
	local out=$1

	: >"$out"
	as_user "${@:2}" --job-name "${out##*/}" "${SHAPE[@]}" "$RING" &>"$out" &
	srun=$!
	await is_past_round 2
	job=$(squeue -h -n "${out##*/}" -o %i)
}

start_ring() {
	trap 'scancel --user user' EXIT
	start_job "$out" srun --mpi=pmix
}

end_ring() {
	scancel --signal USR1 "$job"
	wait "$srun"
	ended_well
}

keeps_to_its_limits() {
	local near far step

	near=$(counter local.bytes_sent) far=$(counter rdma.bytes_sent)
	start_ring
	(($(counter local.bytes_sent) - near >= 3 << 20))
	(($(counter rdma.bytes_sent) - far >= 3 << 20))

	# weft's worker is among these, and node1's rank was given one core.
	on node1 threads >"$scratch/threads"
	matches "$(<"$scratch/threads")" '^weft'
	step=job_$job/step_0/user/
	same "$(sed "\\,/$step.* [01]\$,d" "$scratch/threads")" ""
	same "$(cat $SLICE/*.scope/"job_$job"/memory.max)" $((256 << 20))
	end_ring
	await is_clean
}

# shellcheck disable=SC2016 # jq expands it
is_seen_by_another_step() {
	start_ring
	holds "$(as_user srun --jobid "$job" --overlap --mpi=pmix weft stat --pending --json)" \
		'[.processes[] | [.rank, .host, .command, .deadlocked]] ==
		[[0, "node0", $name, false], [1, "node0", $name, false],
		[2, "node1", $name, false]]' --arg name "${RING##*/}"
	end_ring
	await is_clean
}

is_frozen() {
	rsh "$1" sh -c "grep -x 'frozen 1' $SLICE/*/job_$job/step_0/user/cgroup.events"
}

suspend_ring() {
	scontrol suspend "$job"
	await is_frozen node0
	await is_frozen node1
}

# The two jobs share the nodes' connection, in which the first has stopped.
runs_another() {
	local out=$scratch/other srun job

	start_job "$out" srun --mpi=pmix
	end_ring
}

suspends_and_resumes() {
	local since

	start_ring
	suspend_ring
	since=$SECONDS
	runs_another
	until_past_timeout "$since"
	scontrol resume "$job"
	goes_on
	end_ring
	await is_clean
}

# is_cancelled [COMMAND...]: after COMMAND
is_cancelled() {
	start_ring
	"$@"
	scancel "$job"
	wait "$srun" && return 1
	await is_clean
	await are_idle
	same "$(squeue -h -t all -j "$job" -o %T)" CANCELLED
}

runs_out_of_memory() {
	start_ring
	rsh node1 sh -c 'echo OOM kills are expected >/dev/kmsg'
	rsh node1 kill -USR2 "$(rsh node1 pgrep ring_mpi)"
	wait "$srun" && return 1
	rsh node1 sh -c 'echo OOM kills are not expected >/dev/kmsg'
	matches "$(rsh node1 dmesg)" 'Memory cgroup out of memory: Killed .*ring_mpi'
	await is_clean
	await are_idle
}

runs_mpirun_in_a_batch() {
	local sbatch

	trap 'scancel --user user' EXIT
	install -o user -m 644 /dev/null "$out"
	as_user sbatch --wait "${SHAPE[@]}" --output "$out" --wrap "mpirun $RING" &
	sbatch=$!
	await is_past_round 2
	same "$(weft stat --json | jq -c '[.endpoints[].command]')" \
		'["ring_mpi","ring_mpi"]'
	rsh node1 kill -USR1 "$(rsh node1 pgrep ring_mpi)"
	wait "$sbatch"
	ended_well
	await is_clean
}

eval "$(weft env 2>/dev/null)"
export HOME=/home/user

require "Slurm starts" starts
check "srun --mpi=pmix uses both links, within the job's cgroup" keeps_to_its_limits
check "weft stat --pending sees it from another step" is_seen_by_another_step
check "a job is suspended while another runs, and resumes" suspends_and_resumes
check "a cancelled job leaves nothing" is_cancelled
check "nor does one that is cancelled while suspended" is_cancelled suspend_ring
check "nor one that exceeds its memory" runs_out_of_memory
check "mpirun in a batch script" runs_mpirun_in_a_batch
on node0 stop_daemons
on node1 stop_daemons
finish
