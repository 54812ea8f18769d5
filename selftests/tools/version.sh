#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The build takes the version from WEFT_VERSION. These must repeat it.
. selftests/tools/lib.sh

version=$(sed -n 's/^#define WEFT_VERSION "\(.*\)"/\1/p' lib/include/weft.h)

# first_is_current REGEX FILE: the group of its first match is the version.
first_is_current() {
	same "$(sed -En "s/$1/\1/p" "$2" | head -n 1)" "$version"
}

manual_is_current() {
	same "$(grep -rEoh 'weft[-/][0-9]+\.[0-9]+\.[0-9]+' README.md Documentation |
		cut -c 6- | sort -u)" "$version"
}

check "the command" same "$(weft --version)" "weft $version"
check "the module" first_is_current '^MODULE_VERSION\("(.*)"\);' driver/main.c
check "the changelog" first_is_current '^## ([0-9.]+)$' CHANGELOG.md
check "Debian's changelog" first_is_current '^weft \((.*)\).*' \
	tools/packaging/debian/changelog
check "the manual's commands" manual_is_current
finish
