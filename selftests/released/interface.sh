#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What a program of the first release has compiled in still holds: its
# functions, the layout of its structures and the values of its constants.
. selftests/tools/lib.sh

old=build/released

# compile_headers TREE OPTION...: the first release's headers, as TREE has them
compile_headers() {
	(cd $old/lib/include && printf '#include <%s>\n' weft.h weft/*.h) |
		cat - "$scratch/tail.c" |
		clang -xc -D_GNU_SOURCE -I"$1" -I"$1/lib/include" "${@:2}" -
}

# unchanged COMMAND: every line that it prints of the release, it prints today.
unchanged() {
	"$1" $old | sort -u >"$scratch/old"
	"$1" . | sort -u >"$scratch/new"
	(($(wc -l <"$scratch/old") > 50))
	same "$(comm -23 "$scratch/old" "$scratch/new")" ""
}

# Each field's offset and name, and each structure's size. A link allocates
# struct weft_chan, so that is here too. Reserved fields may be put to use.
layouts() {
	compile_headers "$1" -fsyntax-only -Xclang -fdump-record-layouts-complete |
		awk '/Dumping AST/ { getline; name = $NF }
			name !~ /^weft_/ || /unnamed|anonymous|reserved/ { next }
			/sizeof=/ { print name, $2 }
			/^ *[0-9:-]+ \|   [a-z_]/ { print name, $1, $NF }'
}

# Limits may rise, and are left out.
constants() {
	local name

	cat $old/lib/include/{,weft/}*.h |
		sed -En 's/^(#define |\t)(WEFT_[A-Z0-9_]+)(,| [^"]|$).*/\2/p' |
		grep -Ev '_(H|MAX|API)$' | sort -u | while read -r name; do
		echo "long long value_of_$name = (long long)($name);"
	done >"$scratch/tail.c"
	compile_headers "$1" -S -emit-llvm -o - | grep ^@value_of_
}

exported() {
	local name

	nm -D --defined-only build/lib/libweft.so.1 >"$scratch/symbols"
	compile_headers $old -fsyntax-only -Xclang -ast-dump -fno-color-diagnostics |
		sed -En "/ (static|inline)/d; s/^.-FunctionDecl.* (weft_\w+) '.*/\1/p" |
		sed 's/^weft_offload_plugin$//; /^$/d' >"$scratch/functions"
	(($(wc -l <"$scratch/functions") > 50))
	while read -r name; do
		grep -qw "$name" "$scratch/symbols" || same "no $name" "$name"
	done <"$scratch/functions"
}

: >"$scratch/tail.c"
if [[ -d $old/lib ]]; then
	check "every function is still there" exported
	check "structures keep their layout" unchanged layouts
	check "constants keep their values" unchanged constants
else
	skip "the first release's interface" "this tree has no git history"
fi
finish
