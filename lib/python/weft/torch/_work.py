# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""PyTorch's handle for operations that have been started."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
from torch._C._distributed_c10d import Work as TorchWork

from .. import Error, Request
from ._member import BackendError, Member, TaskThread
from ._tensors import Copies, Tensor, copy_back

_SENDERS_CHECK_S = 0.5


class Work(TorchWork):  # type: ignore[misc]
    """Any thread may wait for it. Its future needs none of the program's."""

    # In place of the group's time-out.
    timeout_s = 0.0
    _ended = False
    _failure: RuntimeError | None = None
    _future: Any = None
    _promise: Any = None

    def __init__(
        self,
        member: Member,
        requests: Sequence[Request[Any]],
        outputs: Sequence[Tensor],
        copies: Copies,
    ) -> None:
        super().__init__()
        self._member = member
        self._requests = requests
        self._outputs = outputs
        self._copies = copies
        self._lock = threading.RLock()
        if copies and len(requests) == 1:
            # A program may rely on a later barrier, and never wait for this.
            requests[0].add_done_callback(self._on_done)

    def _on_done(self, request: Request[Any]) -> None:
        self._await(0)

    def _wait_for(self, request: Request[Any], seconds: float) -> None:
        request.wait(seconds)

    def _give_up(self) -> None:
        self._member.group.abort()

    def _end(self, failure: RuntimeError | None) -> None:
        with self._lock:
            if self._ended:
                return
            self._failure = failure
            try:
                if self._copies and not failure:
                    copy_back(self._copies)
            except RuntimeError as refusal:
                self._failure = refusal
            self._copies = []
            self._ended = True

    def _await(self, seconds: float) -> bool:
        """Wait at most so long for each request, and say whether all have ended."""
        if not self._ended:
            try:
                for request in self._requests:
                    self._wait_for(request, seconds)
            except TimeoutError:
                return False
            except Error as failure:
                self._end(BackendError(f"weft: {failure.strerror}"))
            else:
                self._end(None)
        return True

    def finish(self) -> None:
        """Wait, and give up after the time-out."""
        seconds = self.timeout_s or self._member.timeout
        if not self._await(seconds):
            self._end(BackendError(f"weft: timed out after {seconds:g} s"))
            self._give_up()
        if self._promise is not None:
            self._fulfil()

    def _fulfil(self) -> None:
        with self._lock:
            promise, self._promise = self._promise, None
        if promise is None:
            return
        if self._failure:
            promise.set_exception(self._failure)
        else:
            promise.set_result(list(self._outputs))

    def wait(self, timeout: timedelta | None = None) -> bool:
        keeper.release(self, from_cpp=timeout is not None)
        seconds = timeout.total_seconds() if timeout else 0
        if seconds > 0 and not self._await(seconds):
            raise BackendError(f"weft: timed out after {seconds:g} s, and goes on")
        self.finish()
        if self._failure:
            raise self._failure
        if self._future is not None:
            self._future.wait()
        return True

    def get_future(self) -> Any:
        keeper.release(self, from_cpp=False)
        with self._lock:
            if self._future is not None:
                return self._future
            promise = torch.futures.Future()
            # C++ takes the exception of a Python future for its result, and
            # sees an error only in one that then() has made.
            self._future = promise.then(torch.futures.Future.wait)
            self._promise = promise
        if self._ended:
            self._fulfil()
        else:
            self._finish_later()
        return self._future

    def _finish_later(self) -> None:
        # A callback may wait for this future, which its own thread completes.
        if threading.current_thread() is self._member.thread:
            self.finish()
        else:
            self._member.submit(self.finish)

    def is_of_one_number(self) -> bool:
        return len(self._outputs) == 1 and self._outputs[0].numel() == 1

    def is_completed(self) -> bool:
        return self._await(0)

    def is_success(self) -> bool:
        return self._failure is None

    def exception(self) -> RuntimeError | None:
        return self._failure

    def result(self) -> list[Tensor]:
        if not self.is_completed():
            raise RuntimeError("the work has no result before it has completed")
        self.wait()
        return list(self._outputs)


class MessageWork(Work):
    """A send or a receive, which need not end in the order of its start."""

    # A receive's tag, as weft has it.
    tag: int

    def _give_up(self) -> None:
        self._requests[0].cancel()

    def _finish_later(self) -> None:
        thread = TaskThread()
        thread.tasks.put(self.finish)
        thread.stop()

    def _source_rank(self) -> int:
        return self._member.peers.index(self._requests[0].wait(0).peer)

    source_rank = _source_rank


class AnySourceWork(MessageWork):
    """weft lets a receive from anyone wait, even if the group has nobody left."""

    def _wait_for(self, request: Request[Any], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while deadline - time.monotonic() > _SENDERS_CHECK_S:
            try:
                request.wait(_SENDERS_CHECK_S)
                return
            except TimeoutError:
                pass
            try:
                self._member.check_any_sender(self.tag)
            except Error:
                if request.cancel():
                    raise
        request.wait(max(deadline - time.monotonic(), 0))


class _Keeper:
    """Keeps a collective's work alive while only C++ may have it.

    There, a work whose Python half has gone never completes. C++ has only a few
    at a time, and ends each with get_future(), or with wait() and a time-out.
    """

    _ROOM = 8
    # Later versions hold what C++ has started. They still lose the allreduce of
    # one number that DistributedDataParallel's join() hands over from Python.
    _HOLDS_ALL = torch.__version__ < "2.10"

    def __init__(self) -> None:
        self._unused: dict[int, Work] = {}
        self._waited: Work | None = None

    def hold(self, work: Work) -> Work:
        if self._HOLDS_ALL or work.is_of_one_number():
            self._unused[id(work)] = work
            for key in list(self._unused)[: -self._ROOM]:
                self._unused.pop(key, None)
        return work

    def release(self, work: Work, from_cpp: bool) -> None:
        # join() asks for the future after the wait.
        if self._unused.pop(id(work), None) and from_cpp and work.is_of_one_number():
            self._waited = work


keeper = _Keeper()
