# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Exceptions, in the library's words."""

from __future__ import annotations

import errno

from ._native import ffi, lib


class Error(OSError):
    """A call or an operation failed. errno and strerror say why."""

    __module__ = "weft"
    # The index of the range that made a list fail, if one did.
    range: int | None = None


class PeerError(Error, ConnectionError):
    """The peer has gone, refuses, or is out of reach."""

    __module__ = "weft"


_OF_PEER = {errno.ECONNREFUSED, errno.ECONNRESET, errno.EHOSTUNREACH, errno.ETIMEDOUT}


def text(pointer: object) -> str:
    data: bytes = ffi.string(pointer)
    return data.decode(errors="replace")


def error(status: int, detail: str = "") -> Error:
    """The exception for a negative errno."""
    if status == -errno.ESHUTDOWN:
        words = "the endpoint is closed, or the group has been left"
    else:
        words = text(lib.weft_strerror(status))
    kind = PeerError if -status in _OF_PEER else Error
    return kind(-status, f"{words} ({detail})" if detail else words)


def check(result: int) -> int:
    if result < 0:
        raise error(result)
    return result
