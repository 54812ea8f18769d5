# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Debian's builds of real programs, on tiny inputs, for tests and benchmarks.
# prepare_NAME writes the input into the current folder, which all nodes must
# see. run_NAME LAUNCHER... prints the numbers that a run must reproduce.

INPUTS=$PWD/selftests/mpi/programs
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 GMX_MAXBACKUP=-1

# lane_share COUNT COMMAND...: the percentage of the remote eager messages of
# COMMAND that take a lane. COUNT NAME prints a counter's sum over the nodes.
lane_share() {
	local hits misses

	hits=$(($("$1" lane.messages_sent) - $("$1" lane.medium_sent)))
	misses=$("$1" lane.misses)
	"${@:2}" >&2 || return
	hits=$(($("$1" lane.messages_sent) - $("$1" lane.medium_sent) - hits))
	misses=$(($("$1" lane.misses) - misses))
	echo "$hits by lane, $misses through the kernel" >&2
	echo $((100 * hits / (hits + misses)))
}

prepare_lammps() {
	cp "$INPUTS/argon.lmp" .
}

run_lammps() {
	"$@" lmp -in argon.lmp -log none |
		awk '$1 == "Step" { on = 1; next } $1 == "Loop" { on = 0 } on'
}

prepare_gromacs() {
	printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' \
		'#include "oplsaa.ff/spce.itp"' '[ system ]' water \
		'[ molecules ]' >topol.top
	{
		gmx solvate -cs spc216.gro -box 2.4 -p topol.top -o conf.gro
		gmx grompp -f "$INPUTS/water.mdp"
	} >prepare.log 2>&1
}

# The potential energy at every tenth step
run_gromacs() {
	"$@" gmx_mpi_d mdrun -ntomp 1 -pin off -dlb no -notunepme -noconfout \
		>run.log 2>&1 || return
	awk '/A V E R A G E S/ { exit } / Potential / { getline; print $4 }' md.log
}

prepare_espresso() {
	zcat /usr/share/doc/quantum-espresso/examples/EPW/sic/pp/Si.pz-vbc.UPF.gz \
		>Si.UPF
	cp "$INPUTS/silicon.in" .
}

run_espresso() {
	"$@" pw.x -input silicon.in 2>run.log | awk '/^! +total energy/ { print $5 }'
}

# LU factorisations of two sizes, on a grid of RANKS processes, by default 4
prepare_scalapack() {
	printf '%s\n' "'LU'" "'weft'" "'LU.out'" 6 2 "57 300" "57 300" 1 16 1 3 1 3 \
		1 2 $((${RANKS:-4} / 2)) 1.0 F >LU.dat
}

# The tallies of runs that passed, failed and were skipped
run_scalapack() {
	"$@" /usr/lib/*/scalapack/openmpi-tests/xdlu 2>run.log |
		awk '$2 == "tests" { print $1 }'
}
