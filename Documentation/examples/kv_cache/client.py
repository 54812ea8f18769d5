#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Prefill each line of the input as a prompt, with help from a KV-cache server."""

from __future__ import annotations

import argparse
import hashlib
import sys
import zlib
from array import array
from collections.abc import Sequence

import weft
from kv_protocol import ANSWER, BLOCK_BYTES, BLOCKS_MAX, FIND, RESERVE, SERVICE

# Here a token is a byte.
BLOCK_TOKENS = 16


class Cache:
    """A server's blocks. If it restarts, they are gone, and it is found again."""

    def __init__(self, ep: weft.Endpoint, host: str | None, name: str) -> None:
        self.ep = ep
        self.service = host, name
        self.server = ep.resolve(host, name, wait=True)
        self.answer = array("Q", [0]) * (1 + BLOCKS_MAX)

    def ask(self, what: int, hashes: Sequence[int]) -> tuple[int, Sequence[int]]:
        """Return the key of the server's region, and the slots that it holds."""
        self.ep.send(self.server, array("Q", hashes[:BLOCKS_MAX]), what)
        words = self.ep.recv(self.server, self.answer, ANSWER).size // 8
        return self.answer[0], self.answer[1:words]

    def exchange(self, what: int, hashes: Sequence[int], blocks: memoryview) -> int:
        key, slots = self.ask(what, hashes)
        if slots:
            here = range(0, len(slots) * BLOCK_BYTES, BLOCK_BYTES)
            there = [slot * BLOCK_BYTES for slot in slots]
            ranges = weft.RangeList(weft.Ranges(blocks, key, here, there, BLOCK_BYTES))
            move = self.ep.get_list if what == FIND else self.ep.put_list
            move(self.server, ranges, notice=0)
        return len(slots)

    def move(self, what: int, hashes: Sequence[int], blocks: memoryview) -> int:
        """Fetch or store the first of these blocks, and return how many."""
        try:
            return self.exchange(what, hashes, blocks)
        except weft.Error as error:
            print(f"lost the server: {error.strerror}", flush=True)
        self.ep.remove_peer(self.server)
        self.server = self.ep.resolve(*self.service, wait=True)
        return self.exchange(what, hashes, blocks)


def block_hashes(prompt: bytes) -> list[int]:
    """One for each whole block, of all tokens up to its end."""
    prefix = hashlib.blake2b(digest_size=8)
    hashes = []
    for end in range(BLOCK_TOKENS, len(prompt) + 1, BLOCK_TOKENS):
        prefix.update(prompt[end - BLOCK_TOKENS : end])
        hashes.append(int.from_bytes(prefix.digest(), "little"))
    return hashes


def attend(block: int) -> bytes:
    """This stands for the model, whose keys and values follow from the prefix."""
    return hashlib.shake_128(b"%d" % block).digest(BLOCK_BYTES)


def prefill(cache: Cache, prompt: bytes) -> str:
    hashes = block_hashes(prompt)
    blocks = memoryview(bytearray(len(hashes) * BLOCK_BYTES))
    found = cache.move(FIND, hashes, blocks)
    missing = blocks[found * BLOCK_BYTES :]
    missing[:] = b"".join(map(attend, hashes[found:]))
    stored = cache.move(RESERVE, hashes[found:], missing) if missing else 0
    return (
        f"{len(hashes)} blocks: {found} found, {stored} stored,"
        f" checksum {zlib.crc32(blocks):08x}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", nargs="?", help="the server's; by default this one")
    parser.add_argument("--name", default=SERVICE)
    options = parser.parse_args()

    with weft.Endpoint() as ep:
        cache = Cache(ep, options.host, options.name)
        for line in sys.stdin.buffer:
            print(prefill(cache, line.rstrip(b"\n")), flush=True)


if __name__ == "__main__":
    try:
        main()
    except weft.Error as error:
        sys.exit(f"client: {error.strerror}")
