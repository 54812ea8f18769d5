# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# See native/direct.c.
from collections.abc import Callable
from typing import Any

send: Callable[..., Any]
recv: Callable[..., Any]
collective: Callable[..., Any]
