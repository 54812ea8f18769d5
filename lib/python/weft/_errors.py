# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Exceptions, in the library's words."""

import errno

from ._native import ffi, lib


class Error(OSError):
    """A call or an operation failed. errno and strerror say why."""


class PeerError(Error, ConnectionError):
    """The peer has gone, refuses, or is out of reach."""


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
