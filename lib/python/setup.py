# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What pyproject.toml cannot say: the extension, and the library's version."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup

header = Path("../include/weft.h").read_text()

# pip builds in the tree, where make lint would find what it left.
with TemporaryDirectory() as scratch:
    setup(
        version=re.findall(r'#define WEFT_VERSION "(.*)"', header)[0],
        cffi_modules=["native/binding.py:builder"],
        options={
            "bdist_wheel": {"py_limited_api": "cp39"},
            "build": {"build_base": scratch},
            "egg_info": {"egg_base": scratch},
        },
    )
