# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NATIVE_TESTS += selftests/torch/torch_model.sh
TIMEOUT_torch_model.sh := 400
FULL_TESTS_mpi += selftests/torch/torch_guests.sh
TIMEOUT_torch_guests.sh := 2400

PACKAGES_test += python3-torch
PACKAGES_test-full += python3-torch
run-test-full: $(if $(shell command -v micromamba),build/conda/pytorch)
