# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the tests of the Python package share."""

import contextlib
import os
import random
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import weft

ON_MODEL = "WEFT_MODEL_ARENA" in os.environ
# Only a test that has failed waits this long.
HANG = float(os.environ.get("WEFT_TEST_HANG", "60"))
SEED = int(os.environ.get("WEFT_TEST_SEED") or random.getrandbits(31))
LARGE = 1 << 20


class Case(unittest.TestCase):
    def endpoint(self, **options):
        ep = weft.Endpoint(**options)
        self.addCleanup(ep.close)
        return ep

    def start(self, *arguments, node=0):
        """Run Python on a node, with pipes of text to and from it."""
        command = [sys.executable, "-u", *map(str, arguments)]
        if ON_MODEL:
            command = ["env", f"WEFT_MODEL_NODE={node}", *command]
        elif node:
            path = "PYTHONPATH=" + os.environ["PYTHONPATH"]
            command = ["rsh", f"node{node}", "env", path, *command]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    @contextlib.contextmanager
    def fails(self, number, words=""):
        with self.assertRaises(weft.Error) as caught:
            yield caught
        self.assertEqual(caught.exception.errno, number, caught.exception)
        self.assertIn(words, caught.exception.strerror)

    def threads(self, function, *arguments):
        """Call function for each of the arguments at once; return the results."""
        pool = ThreadPoolExecutor(len(arguments[0]))
        self.addCleanup(pool.shutdown, wait=False)
        return list(pool.map(function, *arguments, timeout=HANG))


class Pair(Case):
    """Two endpoints, a and b, each of which is the other's peer 0."""

    def setUp(self):
        self.a, self.b = self.endpoint(), self.endpoint()
        self.assertEqual(self.a.add_peer(self.b.address), 0)
        self.assertEqual(self.b.add_peer(self.a.address), 0)


def pattern(size, salt=0):
    return random.Random(salt).randbytes(size)
