#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# pip installs the package, with no network. The library stands in for an
# installed one.
. selftests/tools/lib.sh

export LIBRARY_PATH=$PWD/build/lib CFLAGS=-O0

pip() {
	/usr/bin/python3 -m pip -q --isolated --no-cache-dir "$1" --no-index \
		--no-build-isolation --no-deps "${@:2}"
}

# works FOLDER
works() {
	[[ -e $1/weft/py.typed && -e $1/weft/_native.pyi ]]
	same "$(cd "$1" && find weft -name '*.py' | sort)" \
		"$(cd lib/python && find weft -name '*.py' | sort)"
	PYTHONPATH=$1 selftests/native/model/run /usr/bin/python3 \
		selftests/python/tap.py messages.Messages.test_sizes
}

from_wheel() {
	local version

	version=$(sed -n 's/^#define WEFT_VERSION "\(.*\)"/\1/p' lib/include/weft.h)
	pip wheel -w "$scratch" "$scratch/tree/lib/python"
	same "$(git -C "$scratch/tree" status --short)" ""
	pip install -t "$scratch/wheel" "$scratch/weft-$version"-cp311-abi3-*.whl
	works "$scratch/wheel"
}

from_git() {
	pip install -t "$scratch/git" "git+file://$scratch/tree#subdirectory=lib/python"
	works "$scratch/git"
}

# The tree may have changes that are not committed, or be no checkout at all.
mkdir "$scratch/tree"
cp -r --parents lib/python lib/include "$scratch/tree"
git -C "$scratch/tree" init -q
echo __pycache__ >"$scratch/tree/.gitignore"
git -C "$scratch/tree" add .
git -C "$scratch/tree" -c user.name=test -c user.email=test@localhost commit -qm copy

check "from a git URL" from_git
check "from a wheel" from_wheel
finish
