#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# usage: model.sh [PYTHON]
#
# The Python package on the model.
export PYTHONPATH=$PWD/build/python
exec selftests/native/model/run "${1-/usr/bin/python3}" selftests/python/tap.py \
	messages waiting collectives one_sided services tensors kv_cache
