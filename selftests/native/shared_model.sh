#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
exec selftests/native/model/run build/selftests/native/shared_model "$@"
