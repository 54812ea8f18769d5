# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

run-bench: $(if $(shell command -v micromamba),build/conda/pytorch)
