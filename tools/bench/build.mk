# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# ONLY names the parts to run. A part's programs are prerequisites of run-bench.

include $(wildcard tools/bench/*/build.mk)

run-bench: all
	$(Q)tools/bench/run $(ONLY)
