# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What pyproject.toml cannot say: the extensions, and the library's version."""

import re
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Extension, setup

header = Path("../include/weft.h").read_text()
binding = runpy.run_path("native/binding.py")
# Before 3.11, the stable ABI lacks the buffers that native/direct.c needs.
stable = sys.version_info >= (3, 11)
direct = Extension(
    "weft._direct",
    ["native/direct.c", *binding["SOURCES"]],
    py_limited_api=stable,
    **binding["OPTIONS"],
)

# pip builds in the tree, where make lint would find what it left.
with TemporaryDirectory() as scratch:
    setup(
        version=re.findall(r'#define WEFT_VERSION "(.*)"', header)[0],
        cffi_modules=["native/binding.py:builder"],
        ext_modules=[direct],
        options={
            "bdist_wheel": {"py_limited_api": stable and "cp311"},
            "build": {"build_base": scratch},
            "egg_info": {"egg_base": scratch},
        },
    )
