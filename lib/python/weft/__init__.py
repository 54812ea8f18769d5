# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Messages, one-sided access and collectives, on one node or many."""

from ._endpoint import ALL_BITS, ANY_PEER, Endpoint, Message, counters
from ._errors import Error, PeerError
from ._events import Event, Notice, PeerCame, PeerGone
from ._group import Group, ReduceOp
from ._request import Request
from ._rma import AtomicOp, RangeList, Ranges, Region

__all__ = [
    "ALL_BITS",
    "ANY_PEER",
    "AtomicOp",
    "Endpoint",
    "Error",
    "Event",
    "Group",
    "Message",
    "Notice",
    "PeerCame",
    "PeerError",
    "PeerGone",
    "RangeList",
    "Ranges",
    "ReduceOp",
    "Region",
    "Request",
    "counters",
]
