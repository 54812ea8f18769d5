# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""This process's place in a process group. All groups share one endpoint."""

from __future__ import annotations

import atexit
import errno
import functools
import itertools
import os
import struct
import threading
import time
import weakref
from collections.abc import Callable
from datetime import timedelta
from queue import SimpleQueue
from typing import Any

import torch.distributed as dist

from .. import Endpoint, Error, PeerError

BackendError: type[RuntimeError] = getattr(dist, "DistBackendError", RuntimeError)

# An address, and the number that its process has given the group.
_ENTRY = struct.Struct("<64sI")
_LEAVE_RETRY_S = 0.005
_numbers = itertools.count(1)
_threads: weakref.WeakSet[TaskThread] = weakref.WeakSet()


class TaskThread(threading.Thread):
    """Runs tasks in order. It is a daemon, since one may wait for a peer."""

    def __init__(self) -> None:
        super().__init__(name="weft-futures", daemon=True)
        self.tasks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        _threads.add(self)
        self.start()

    def run(self) -> None:
        # A launcher binds a rank to one core, where this thread could not
        # work while the rank computes. The job's cpuset still confines it.
        os.sched_setaffinity(0, range(os.sysconf("SC_NPROCESSORS_CONF")))
        while task := self.tasks.get():
            task()
            # An idle thread must not keep the last task's tensors.
            del task

    def stop(self) -> None:
        self.tasks.put(None)


@functools.cache
def _endpoint() -> Endpoint:
    endpoint = Endpoint()
    atexit.register(_close, endpoint)
    return endpoint


def _close(endpoint: Endpoint) -> None:
    """A thread that is inside PyTorch when Python ends would abort the process."""
    endpoint.close()
    for thread in list(_threads):
        thread.stop()
        thread.join()


os.register_at_fork(after_in_child=_endpoint.cache_clear)


def _allgather(store: Any, rank: int, size: int, own: bytes) -> bytes:
    """Through rank 0, so that the store's requests grow only with the size."""
    if rank:
        store.set(f"weft/{rank}", own)
        return bytes(store.get("weft/all"))
    entries = [own]
    for other in range(1, size):
        entries.append(store.get(f"weft/{other}"))
        store.delete_key(f"weft/{other}")
    store.set("weft/all", b"".join(entries))
    return b"".join(entries)


class Member:
    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        self.rank = rank
        self.timeout = timeout.total_seconds()
        self.endpoint = _endpoint()
        self.thread: TaskThread | None = None
        self._thread_lock = threading.RLock()
        self._pid = os.getpid()
        own = _ENTRY.pack(self.endpoint.address, next(_numbers))
        entries = list(_ENTRY.iter_unpack(_allgather(store, rank, size, own)))
        self.peers = [self.endpoint.add_peer(address) for address, _ in entries]
        self._numbers: list[int] = [number for _, number in entries]
        self.group = self.endpoint.ijoin(self.peers, key=self._numbers[0]).wait(
            self.timeout
        )
        # PyTorch uses a group's name again after destroy_process_group(), and
        # torchrun keeps its store over a restart.
        if not rank:
            store.delete_key("weft/all")
        self.group.ibarrier().wait(self.timeout)

    def peer(self, rank: int) -> int:
        if not 0 <= rank < len(self.peers):
            raise ValueError(f"a group of {len(self.peers)} has no rank {rank}")
        return self.peers[rank]

    def tag(self, receiver: int, tag: int) -> int:
        """weft's tag for PyTorch's, which matches within this group alone."""
        if not -(1 << 31) <= tag < 1 << 31:
            raise ValueError(f"the tag {tag} does not fit in 32 bits")
        return self._numbers[receiver] << 32 | tag & 0xFFFFFFFF

    def check_any_sender(self, tag: int) -> None:
        """Raise if all other members have gone."""
        failure = None
        for peer in self.peers[: self.rank] + self.peers[self.rank + 1 :]:
            try:
                self.endpoint.peek(peer, tag)
                return
            except PeerError as gone:
                failure = gone
        if failure:
            raise failure

    def submit(self, task: Callable[[], object]) -> TaskThread:
        with self._thread_lock:
            self.thread = self.thread or TaskThread()
            self.thread.tasks.put(task)
            return self.thread

    def close(self) -> TaskThread | None:
        """Start to leave, once the collectives have ended. Returns who does it."""
        if os.getpid() != self._pid:
            return None
        thread = self.submit(self._leave)
        thread.stop()
        return thread

    def _leave(self) -> None:
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                return self.group.leave()
            except Error as failure:
                if failure.errno != errno.EBUSY:
                    raise
            if time.monotonic() > deadline + self.timeout:
                # A large send to a stuck member lasts until the endpoint closes.
                return None
            if time.monotonic() > deadline:
                self.group.abort()
            time.sleep(_LEAVE_RETRY_S)
