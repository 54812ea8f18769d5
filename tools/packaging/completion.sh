# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Completion for the weft command, from its own help.

_weft() {
	local word=${COMP_WORDS[COMP_CWORD]} words

	if ((COMP_CWORD == 1)); then
		words=$(weft --help | awk '/^  [a-z]/ { print $1 }')
	else
		words=$(weft "${COMP_WORDS[1]}" --help 2>/dev/null |
			awk '/^  [-a-z]/ { print $1 }')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words --help" -- "$word")
}

complete -o default -F _weft weft
