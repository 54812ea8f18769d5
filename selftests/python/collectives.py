# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Collectives, against NumPy's answers. Each member is a thread."""

import asyncio
import errno
from array import array

import numpy as np
from numpy.testing import assert_array_equal
from support import SEED, Case
from weft import ReduceOp

SIZE = 3
REDUCTIONS = {
    ReduceOp.SUM: np.add,
    ReduceOp.PROD: np.multiply,
    ReduceOp.MIN: np.minimum,
    ReduceOp.MAX: np.maximum,
}
TYPES = "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8"


class Collectives(Case):
    def setUp(self):
        self.eps = [self.endpoint() for _ in range(SIZE)]
        joins = [
            ep.ijoin(ep.add_peer(other.address) for other in self.eps)
            for ep in self.eps
        ]
        self.groups = self.threads(lambda join: join.wait(), joins)

    def members(self, function):
        return self.threads(function, self.groups)

    def test_ranks(self):
        ranks = [(group.rank, group.size) for group in self.groups]
        self.assertEqual(ranks, [(rank, SIZE) for rank in range(SIZE)])

    def test_types_and_operations(self):
        def member(group):
            for name in TYPES.split():
                # The casts wrap, so a signed type differs from its unsigned twin.
                rows = np.arange(-5, 4 * SIZE - 5).reshape(SIZE, 4).astype(name)
                for op, function in REDUCTIONS.items():
                    data = rows[group.rank].copy()
                    group.allreduce(data, op=op)
                    assert_array_equal(data, function.reduce(rows, dtype=name))
            for name in "c8", "c16":
                data = np.array([group.rank + 2j * group.rank], name)
                group.allreduce(data, op=ReduceOp.AVG)
                assert_array_equal(data, [1 + 2j])
            for code in "bHlQfd":
                data = array(code, [group.rank, 1])
                group.allreduce(data)
                self.assertEqual(data.tolist(), [3, 3])

        self.members(member)

    def test_random_collectives(self):
        def member(group):
            draw = np.random.default_rng(SEED)
            for _ in range(25):
                self.each_collective(group, draw)

        self.members(member)

    def each_collective(self, group, draw):
        me, root = group.rank, int(draw.integers(SIZE))
        kind = draw.choice(["i2", "i8", "f4"])
        longest = draw.choice([2, 50, 20_000])
        equal, blocking = draw.integers(2, size=2)
        # lengths[r][s] elements go from rank r to rank s.
        lengths = draw.integers(longest, size=(SIZE, SIZE))
        if equal:
            lengths[:] = lengths[0, 0]
        counts = None if equal else lengths[0]

        def call(name, *arguments):
            if blocking:
                getattr(group, name)(*arguments)
            else:
                getattr(group, "i" + name)(*arguments).wait()

        def numbers(count):
            return draw.integers(100, size=count).astype(kind)

        def room(like):
            return np.full_like(like, -1)

        parts = [numbers(count) for count in lengths[0]]
        whole, rows = np.concatenate(parts), numbers((SIZE, sum(lengths[0])))
        total = rows.sum(0, kind)

        call("barrier")
        call("broadcast", out := whole.copy() if me == root else room(whole), root)
        assert_array_equal(out, whole)
        call("allreduce", rows[me], out := room(total))
        assert_array_equal(out, total)
        call("reduce", out := rows[me].copy(), None, ReduceOp.SUM, root)
        assert_array_equal(out, total if me == root else rows[me])
        call("gather", parts[me], out := room(whole), root, counts)
        assert_array_equal(out, whole if me == root else room(whole))
        call("allgather", parts[me], out := room(whole), counts)
        assert_array_equal(out, whole)
        data = whole if me == root else None
        call("scatter", data, out := room(parts[me]), root, counts)
        assert_array_equal(out, parts[me])
        call("reduce_scatter", rows[me], out := room(parts[me]), ReduceOp.SUM, counts)
        assert_array_equal(out, np.split(total, np.cumsum(lengths[0]))[me])

        blocks = [[numbers(count) for count in row] for row in lengths]
        mine = np.concatenate([row[me] for row in blocks])
        both = () if equal else (lengths[me], lengths[:, me])
        call("alltoall", np.concatenate(blocks[me]), out := room(mine), *both)
        assert_array_equal(out, mine)

    def test_gathering_in_place(self):
        def member(group):
            for count in 1, 100_000:
                rows = np.zeros((SIZE, count))
                rows[group.rank] = group.rank + 1
                group.allgather(rows[group.rank], rows)
                assert_array_equal(rows.T, [[1, 2, 3]] * count)

        self.members(member)

    def test_split(self):
        def member(group):
            with group.split(group.rank % 2, -group.rank) as part:
                data = np.array([group.rank])
                part.allreduce(data)
                return part.rank, part.size, data[0]

        self.assertEqual(self.members(member), [(1, 2, 2), (0, 1, 1), (0, 2, 2)])

    def test_awaiting(self):
        async def main():
            await asyncio.gather(*map(lambda g, r: g.iallreduce(r), self.groups, rows))

        rows = np.ones((SIZE, 100_000))
        asyncio.run(main())
        assert_array_equal(rows, SIZE)

    def test_bad_buffers(self):
        group, three, nine = self.groups[0], np.zeros(3), np.zeros(9)
        fixed = np.frombuffer(bytes(8))
        for kind, words, call, *arguments in (
            (ValueError, "should have 24", group.allreduce, three, nine),
            (ValueError, "should have 216", group.allgather, nine, three),
            (ValueError, "should have 216", group.reduce_scatter, three, nine),
            (ValueError, "should have 24", group.alltoall, three, nine),
            (ValueError, "should have 8", group.allgather, three, nine, [1, 4, 4]),
            (ValueError, "3 numbers", group.allgather, three, nine, [3, 6]),
            (ValueError, "negative", group.allgather, three, nine, [3, 7, -1]),
            (ValueError, "equal blocks", group.alltoall, nine[:4], nine[4:8]),
            (ValueError, "or neither", group.alltoall, three, nine, [1, 1, 1]),
            (ValueError, "must give out", group.gather, three),
            (ValueError, "overlap", group.allreduce, nine[:3], nine[2:5]),
            (ValueError, "overlap", group.allgather, nine[3:6], nine),
            (ValueError, "contiguous", group.allreduce, nine[::2]),
            (ValueError, "read-only", group.allreduce, fixed),
            (TypeError, "different types", group.allreduce, three, three.view("i8")),
            (TypeError, "'>f8'", group.allreduce, three.astype(">f8")),
            (TypeError, "'bool'", group.allreduce, three > 0),
            (TypeError, "objects", group.broadcast, three.astype(object)),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                call(*arguments)
        with self.fails(errno.EINVAL):
            group.allreduce(three, op=ReduceOp.BXOR)
        with self.fails(errno.EINVAL):
            group.broadcast(three, SIZE)
        self.members(lambda group: group.barrier())

    def test_a_disagreement_is_named(self):
        def member(ep):
            group = ep.join(range(SIZE), key=1, check=True)
            with self.fails(errno.EDOM, "allreduce of 2 fp64"):
                group.allreduce(np.zeros(1 + (group.rank == 1)))

        self.threads(member, self.eps)

    def test_a_member_that_closes(self):
        barriers = [group.ibarrier() for group in self.groups[:2]]
        with self.fails(errno.EBUSY):
            self.groups[0].leave()
        self.eps[2].close()
        for barrier in barriers:
            with self.fails(errno.ECONNRESET, "rank 2"):
                barrier.wait()
        self.groups[0].leave()
        for rank in 0, 2:
            with self.fails(errno.ESHUTDOWN):
                self.groups[rank].barrier()
