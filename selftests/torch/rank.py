# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One rank of a job that runs every case. At the end its last rank is killed.

usage: rank.py RANK SIZE URL [CASE...]
"""

import sys
import warnings
from datetime import timedelta

import collectives
import failures
import messages
import torch
import torch.distributed as dist
import training
import weft.torch  # noqa: F401
from job import Skip


def main(rank, size, url, *chosen):
    torch.set_num_threads(1)
    # Those of PyTorch's calls that it has deprecated are tested too.
    warnings.simplefilter("ignore")
    dist.init_process_group("weft", url, timedelta(seconds=300), int(size), int(rank))
    for module in collectives, messages, training, failures:
        for name, case in vars(module).items():
            if not name.startswith("test_") or (chosen and name not in chosen):
                continue
            try:
                case(int(rank), int(size))
                print("ok", name, flush=True)
            except Skip as reason:
                print("skip", name, reason, flush=True)


main(*sys.argv[1:])
