#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A real solver gives the energies that it gives on Open MPI's own transports.
. selftests/mpi/lib.sh

energies() {
	four "$@" lmp -in selftests/mpi/argon.lmp -log none |
		awk '$1 == "Step" { on = 1; next } $1 == "Loop" { on = 0 } on'
}

agree() {
	local ours theirs

	ours=$(energies)
	eval "$(weft env --unset)"
	theirs=$(energies --mca pml ob1 --mca btl self,vader,tcp)
	same "$(wc -l <<<"$ours")" 5
	same "$ours" "$theirs"
}

check "LAMMPS" on_both_links agree
finish
