# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Describe weft._native to cffi. As a script, write its C to the file named.

The declarations are those of post.h and of the headers of weft's that it
includes, as the C preprocessor leaves them.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from cffi import FFI

HERE = Path(__file__).parent
INCLUDE = HERE / ".." / ".." / "include"
LINE_MARKER = re.compile(r'# \d+ "(.*)"')
OWN_HEADER = re.compile(r"(^|/)(weft|weft/\w+|native/\w+)\.h$")
INTEGER_MACRO = re.compile(r'#define (WEFT_\w+) [^"]+$')
# The system's headers are beyond cffi's parser. The compiler fills in the rest.
SYSTEM_TYPES = "struct iovec { void *iov_base; size_t iov_len; ...; };"


def declarations() -> str:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, "-E", "-dD", f"-I{INCLUDE}", str(HERE / "post.h")]
    lines = [SYSTEM_TYPES]
    own = False
    for line in subprocess.check_output(command, text=True).splitlines():
        if marker := LINE_MARKER.match(line):
            own = bool(OWN_HEADER.search(marker[1]))
        elif own and (macro := INTEGER_MACRO.match(line)):
            lines.append(f"#define {macro[1]} ...")
        elif own and not line.startswith("#"):
            lines.append(line)
    return "\n".join(lines)


builder = FFI()
builder.cdef(declarations())
# setup.py builds weft._direct from the same.
SOURCES = [os.path.relpath(HERE / name) for name in ("post.c", "queue.c")]
OPTIONS = {
    "include_dirs": [str(HERE), str(INCLUDE)],
    "define_macros": [("_GNU_SOURCE", "1")],
    "libraries": ["weft"],
}
builder.set_source("weft._native", '#include "post.h"', sources=SOURCES, **OPTIONS)

if __name__ == "__main__":
    builder.emit_c_code(sys.argv[1])
