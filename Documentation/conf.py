# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Sphinx's settings; make docs adds the release and the reference pages."""

project: str = "weft"
author: str = "The weft developers"
highlight_language: str = "none"
html_show_copyright: bool = False
man_pages: list[tuple[str, str, str, list[str], int]] = [
    ("command", "weft", "set up, watch and measure weft", [], 1),
]
