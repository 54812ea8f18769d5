# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What peers do of their own accord."""

from __future__ import annotations

from typing import NamedTuple, Union

from ._errors import Error, check, error
from ._native import lib
from ._queue import Op


class PeerCame(NamedTuple):
    peer: int


class PeerGone(NamedTuple):
    """The number stays in use until remove_peer()."""

    peer: int
    reason: Error


class Notice(NamedTuple):
    """A peer has put or got size bytes of the region with this key."""

    peer: int
    key: int
    size: int
    notice: int
    written: bool


Event = Union[PeerCame, PeerGone, Notice]


def event_of(op: Op) -> Event:
    done = op.done
    if done.flags & lib.WEFT_PEER_GONE:
        return PeerGone(done.peer, error(done.status))
    check(done.status)
    if done.flags & lib.WEFT_PEER_CAME:
        return PeerCame(done.peer)
    written = bool(done.flags & lib.WEFT_WRITTEN)
    return Notice(done.peer, done.tag, done.len, done.data, written)
