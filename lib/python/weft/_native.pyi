# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# cffi makes this module from weft's headers; see native/binding.py.
from typing import Any

ffi: Any
lib: Any
