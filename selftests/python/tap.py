#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: tap.py TEST...

Run modules, classes or methods of unittest's, and print TAP.
"""

import faulthandler
import sys
import unittest

import support


class TapResult(unittest.TestResult):
    def startTest(self, test):  # noqa: N802
        super().startTest(test)
        self.errors.clear()
        self.failures.clear()
        self.skipped.clear()
        faulthandler.dump_traceback_later(support.HANG * 1.5, exit=True)

    def stopTest(self, test):  # noqa: N802
        problems = self.errors + self.failures
        for part, trace in problems:
            print(f"{part}\n{trace}".replace("\n", "\n# ").join(("# ", "")))
        skip = "".join(f" # SKIP {reason}" for _, reason in self.skipped)
        verdict = "not ok" if problems else "ok"
        print(f"{verdict} {self.testsRun} {test.id()}{skip}", flush=True)
        self.all_passed &= not problems

    all_passed = True


faulthandler.enable()
print(f"TAP version 13\n# Python {sys.version.split()[0]}")
print(f"# WEFT_TEST_SEED={support.SEED}", flush=True)
result = TapResult()
unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]).run(result)
print(f"1..{result.testsRun}")
sys.exit(not result.all_passed)
