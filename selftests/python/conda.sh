#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The same build of the package, in conda-forge's Python.
python=build/conda/pytorch/bin/python3
if [[ ! -x $python ]]; then
	echo "1..0 # SKIP make build/conda/pytorch installs that Python, with micromamba"
	exit
fi
exec selftests/python/model.sh "$(realpath $python)"
