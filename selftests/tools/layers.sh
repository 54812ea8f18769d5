#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# tools/lint/layers reports each breach that is planted in a small tree.
. selftests/tools/lib.sh

layers=$PWD/tools/lint/layers

# write FILE LINE...: a source also gets its object, where the build puts it.
write() {
	local object=build/obj/${1%.c}.o

	[[ $1 != driver/* ]] || object=build/kernel/lint/${1%.c}.o
	mkdir -p "${1%/*}" "${object%/*}"
	printf '%s\n' "${@:2}" >"$1"
	[[ $1 != *.c ]] || cc -I. -Ilib/include -c -o "$object" "$1"
}

# Enter a new tree that keeps its rules.
sound_tree() {
	local top

	cd "$(mktemp -d -p "$scratch")" || return
	for top in lib driver; do
		printf '%s\n' "$top/low:" "$top/high: $top/low" >>rules
		write $top/low/low.h 'void low(void);'
		write $top/low/low.c '#include "low.h"' 'void low(void) {}'
		write $top/high/high.h 'void high(void);'
		write $top/high/high.c '#include "../low/low.h"' \
			'void high(void) { low(); }'
	done
	printf '%s\n' 'lib/include:' 'tools: lib/include @' >>rules
	write lib/include/public.h 'void high(void);'
	write tools/tool.c '#include <public.h>' 'void tool(void) { high(); }'
}

passes() {
	sound_tree
	"$layers" rules
}

# reports MESSAGE FILE LINE...: with that file added, it says only MESSAGE.
reports() {
	local output

	sound_tree
	write "${@:2}"
	output=$(exits_with 1 "$layers" rules 2>&1)
	same "$output" "$2: $1"
}

needs_objects() {
	sound_tree
	rm build/obj/lib/low/low.o
	refuses 1 "build/obj/lib/low/low.o has not been built" "$layers" rules
}

check "a tree that keeps its rules" passes
for top in lib driver; do
	for header in ../high/high.h $top/high/high.h; do
		check "$top/low includes $header" reports \
			"includes $top/high/high.h, which $top/low may not use" \
			$top/low/breach.c "#include \"$header\""
	done
	check "$top/low calls up without an include" reports \
		"calls high of $top/high/high.c, which $top/low may not use" \
		$top/low/breach.c 'void high(void);' 'void breach(void) { high(); }'
done
check "a tool calls what is not public" reports \
	"calls low of lib/low/low.c, which tools may not use" \
	tools/breach.c 'void low(void);' 'void breach(void) { low(); }'
check "a folder that has no rule" reports "rules does not name its folder" \
	lib/new/new.c 'void new(void) {}'
check "a source that has no object" needs_objects
finish
