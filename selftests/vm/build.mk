# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NATIVE_TESTS += selftests/vm/host.sh
# With an empty cache, its first run fetches a kernel and builds the module.
TIMEOUT_host.sh := 900

GUEST_TESTS += selftests/vm/cluster.sh
GUEST_TESTS_ONCE += selftests/vm/mpirun.sh
