# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Regions, puts, gets, atomics and lists of ranges."""

import errno
import gc
import random
from array import array

import numpy as np
from support import HANG, LARGE, SEED, Pair, pattern
from weft import AtomicOp, Notice, RangeList, Ranges


class Regions(Pair):
    def test_put_and_get_with_notices(self):
        memory, out = bytearray(LARGE + 8), bytearray(LARGE)
        key = self.b.register(memory, put=True).key
        self.a.put(0, pattern(LARGE), key, 8, notice=7)
        self.assertEqual(self.b.event(HANG), Notice(0, key, LARGE, 7, written=True))
        self.assertEqual(memory, bytes(8) + pattern(LARGE))
        event = self.b.ievent()
        self.a.iget(0, out, key, 8, notice=0).wait()
        self.assertEqual(event.wait(HANG), Notice(0, key, LARGE, 0, written=False))
        self.assertEqual(out, pattern(LARGE))
        self.a.iput(0, b"quiet", key).wait()
        self.assertRaises(TimeoutError, self.b.event, 0)

    def test_events_wait_in_order(self):
        key = self.b.register(bytearray(1), put=True).key
        for notice in range(100):
            self.a.put(0, b"x", key, notice=notice)
        self.assertEqual([self.b.event().notice for _ in range(100)], [*range(100)])

    def test_a_region_keeps_its_buffer_until_closed(self):
        key = self.b.register(pattern(LARGE)).key
        gc.collect()
        out = bytearray(LARGE)
        self.a.get(0, out, key)
        self.assertEqual(out, pattern(LARGE))
        with self.b.register(out) as region:
            self.assertRaises(BufferError, out.clear)
        out.clear()
        region.close()
        with self.fails(errno.EKEYREVOKED, "no region"):
            self.a.get(0, bytearray(1), region.key)

    def test_rights_and_bounds(self):
        self.assertRaises(BufferError, self.b.register, b"fixed", put=True)
        key = self.b.register(b"fixed").key
        self.assertRaises(BufferError, self.a.get, 0, b"fixed", key)
        with self.fails(errno.EOPNOTSUPP, "without the right"):
            self.a.put(0, b"x", key)
        with self.fails(errno.ERANGE, "outside the region"):
            self.a.get(0, bytearray(2), key, 4)

    def test_atomics(self):
        words = array("Q", [0, 10])
        key = self.b.register(words, atomic=True).key
        self.assertEqual(self.a.atomic(0, AtomicOp.FETCH_ADD, key, 8, -3), 10)
        swap = AtomicOp.COMPARE_SWAP
        self.assertEqual(self.a.atomic(0, swap, key, 8, 1, compare=6), 7)
        self.assertEqual(self.a.atomic(0, swap, key, 8, 2**63, compare=7), 7)
        self.assertEqual(self.a.atomic(0, AtomicOp.FETCH_ADD, key, 0, -1, size=4), 0)
        self.assertEqual(bytes(words), b"\xff" * 4 + bytes(4) + bytes(words[1:]))
        self.assertEqual(self.a.iatomic(0, AtomicOp.LOAD, key, 8).wait(), 2**63)


class Lists(Pair):
    def test_100000_blocks(self):
        theirs = np.arange(100_000 * 4).reshape(-1, 4)
        ours = np.zeros_like(theirs)
        order = np.random.default_rng(SEED).permutation(len(theirs))
        key = self.b.register(theirs).key
        ranges = RangeList(Ranges(ours, key, np.arange(len(ours)) * 32, order * 32, 32))
        self.assertEqual(len(ranges), 100_000)
        for _ in range(2):
            theirs += 1
            self.a.get_list(0, ranges)
            np.testing.assert_array_equal(ours, theirs[order])

    def test_several_buffers_and_regions(self):
        draw = random.Random(SEED)
        memories = bytearray(1000), bytearray(1000)
        expected, parts = [bytearray(1000), bytearray(1000)], []
        # Offsets and sizes may be any sequence of integers.
        for index, kind in enumerate((list, lambda n: np.array(n, "i4"))):
            data = pattern(500, index)
            sizes = [draw.randrange(1, 100) for _ in range(10)]
            local = [draw.randrange(400) for _ in sizes]
            remote = draw.sample(range(0, 1000, 100), 10)
            key = self.b.register(memories[index], put=True).key
            parts.append(Ranges(data, key, kind(local), kind(remote), kind(sizes)))
            for here, there, size in zip(local, remote, sizes):
                expected[index][there : there + size] = data[here : here + size]
        total = sum(sum(part.size) for part in parts)
        ranges = RangeList(*parts)
        self.assertRaises(BufferError, self.a.get_list, 0, ranges)
        put = self.a.iput_list(0, ranges, notice=5)
        del ranges, parts, data
        put.wait()
        self.assertEqual(self.b.event(HANG)[2:], (total, 5, True))
        self.assertEqual(list(memories), expected)

    def test_a_bad_range_is_named(self):
        key, out = self.b.register(bytes(100)).key, bytearray(100)
        good = Ranges(out, key, [0], [0], np.int64(10))
        with self.fails(errno.ERANGE, "range 2") as caught:
            self.a.get_list(
                0, RangeList(good, Ranges(out, key, [10, 20], [50, 95], 10))
            )
        self.assertEqual(caught.exception.range, 2)
        with self.fails(errno.EINVAL) as caught:
            self.a.get_list(77, RangeList(good))
        self.assertIsNone(caught.exception.range)
        for local, size in (
            ([0, 91], 10),
            (np.array([0, -8]), 8),
            ([0, 1], [1, 2**64 - 1]),
        ):
            with self.assertRaisesRegex(ValueError, "range 2 lies outside"):
                RangeList(good, Ranges(out, key, local, [0, 0], size))
        with self.assertRaisesRegex(ValueError, "2 local offsets, 1 remote"):
            RangeList(Ranges(out, key, [0, 1], [0], 1))
        with self.assertRaisesRegex(ValueError, "not 0"):
            RangeList()
