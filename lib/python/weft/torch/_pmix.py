# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Rendezvous under mpirun and srun, which set none of PyTorch's variables.

The launcher's PMIx server gives each process its rank and the job's size, and
tells it where rank 0 has opened PyTorch's usual store.
"""

from __future__ import annotations

import functools
import itertools
import os
import socket
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qs, urlparse

import torch.distributed as dist
from cffi import FFI
from torch.distributed.rendezvous import _rendezvous_handlers

# A store, this process's rank, and the job's size.
Rendezvous = tuple[Any, int, int]

# The PMIx standard fixes these layouts and values.
_DECLARATIONS = """
    #define PMIX_GLOBAL 3
    #define PMIX_STRING 3
    #define PMIX_RANK_WILDCARD 0xfffffffe
    typedef struct { char nspace[256]; uint32_t rank; } pmix_proc_t;
    typedef struct {
        uint16_t type;
        union { char *string; uint32_t uint32; uint64_t largest[3]; } data;
    } pmix_value_t;
    int PMIx_Init(pmix_proc_t *, void *, size_t);
    int PMIx_Put(uint8_t, const char *, pmix_value_t *);
    int PMIx_Commit(void);
    int PMIx_Fence(void *, size_t, void *, size_t);
    int PMIx_Get(const pmix_proc_t *, const char *, void *, size_t, pmix_value_t **);
    int PMIx_Finalize(void *, size_t);
    const char *PMIx_Error_string(int);
"""
_STORE_KEY = b"weft.torch.store"
_uses = itertools.count()


class _Pmix:
    def __init__(self) -> None:
        self._ffi = FFI()
        self._ffi.cdef(_DECLARATIONS)
        self._lib = self._ffi.dlopen("libpmix.so.2", self._ffi.RTLD_NODELETE)
        self._self = self._ffi.new("pmix_proc_t *")
        self._call("PMIx_Init", self._self, self._ffi.NULL, 0)
        self.rank: int = self._self.rank
        self.size: int = self._get(
            self._lib.PMIX_RANK_WILDCARD, b"pmix.job.size"
        ).uint32

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._lib, name)(*arguments):
            why = self._ffi.string(self._lib.PMIx_Error_string(status)).decode()
            raise RuntimeError(
                f"weft: {name} failed with {why}: to do without PMIx, set RANK, "
                "WORLD_SIZE, MASTER_ADDR and MASTER_PORT"
            )

    def _get(self, rank: int, key: bytes) -> Any:
        owner = self._ffi.new(
            "pmix_proc_t *", (self._ffi.string(self._self.nspace), rank)
        )
        value = self._ffi.new("pmix_value_t **")
        self._call("PMIx_Get", owner, key, self._ffi.NULL, 0, value)
        return value[0].data

    def broadcast(self, text: str) -> str:
        """Return rank 0's text."""
        null = self._ffi.NULL
        if self.rank == 0:
            string = self._ffi.new("char[]", text.encode())
            value = self._ffi.new("pmix_value_t *", (self._lib.PMIX_STRING, (string,)))
            self._call("PMIx_Put", self._lib.PMIX_GLOBAL, _STORE_KEY, value)
        self._call("PMIx_Commit")
        self._call("PMIx_Fence", null, 0, null, 0)
        text = self._ffi.string(self._get(0, _STORE_KEY).string).decode()
        # Rank 0 must not finalize while another has yet to look.
        self._call("PMIx_Fence", null, 0, null, 0)
        return text

    def finalize(self) -> None:
        self._call("PMIx_Finalize", self._ffi.NULL, 0)


@functools.cache
def _open_store() -> Rendezvous:
    pmix = _Pmix()
    try:
        if pmix.rank == 0:
            host = os.environ.get("MASTER_ADDR") or socket.gethostname()
            port = int(os.environ.get("MASTER_PORT") or 0)
            store = dist.TCPStore(host, port, pmix.size, True, wait_for_workers=False)
            pmix.broadcast(f"{host} {store.port}")
        else:
            host, number = pmix.broadcast("").split()
            store = dist.TCPStore(host, int(number), pmix.size, False)
    finally:
        pmix.finalize()
    return store, pmix.rank, pmix.size


def extend_env_rendezvous() -> None:
    """Have env:// ask PMIx where it would otherwise fail for lack of a rank."""
    from_environment = _rendezvous_handlers["env"]

    def handler(url: str, **options: timedelta) -> Iterator[Rendezvous]:
        has_rank = "RANK" in os.environ or "rank" in parse_qs(urlparse(url).query)
        if has_rank or "PMIX_NAMESPACE" not in os.environ:
            yield from from_environment(url, **options)
        else:
            store, rank, size = _open_store()
            # A second init_process_group() must not see the first one's keys.
            yield dist.PrefixStore(str(next(_uses)), store), rank, size

    _rendezvous_handlers["env"] = handler
