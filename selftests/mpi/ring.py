#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Pickled objects and plain buffers go round a ring of ranks."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
me, size = world.rank, world.size
right, left = (me + 1) % size, (me - 1) % size


def objects():
    got = world.sendrecv({"from": me, "text": "x" * 100_000}, right, source=left)
    return got == {"from": left, "text": "x" * 100_000}


def buffers():
    got = bytearray(200_000)
    out = bytes([me]) * len(got)
    MPI.Request.Waitall([world.Irecv(got, left), world.Isend(out, right)])
    return got == bytes([left]) * len(got)


def sums():
    terms = array("d", [me + 1] * 5000)
    world.Allreduce(MPI.IN_PLACE, terms)
    return set(terms) == {size * (size + 1) / 2}


for case in objects, buffers, sums:
    passed = all(world.allgather(case()))
    if me == 0:
        print("ok" if passed else "FAIL", case.__name__)
