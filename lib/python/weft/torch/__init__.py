# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Importing this lets torch.distributed.init_process_group() take "weft"."""

import inspect

import torch.distributed as dist

from . import _pmix
from ._process_group import ProcessGroup

__all__ = ["ProcessGroup"]

if "devices" in inspect.signature(dist.Backend.register_backend).parameters:
    dist.Backend.register_backend("weft", ProcessGroup, devices=["cpu"])
else:
    dist.Backend.register_backend("weft", ProcessGroup)
_pmix.extend_env_rendezvous()
