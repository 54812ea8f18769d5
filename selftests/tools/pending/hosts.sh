#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The hosts of weft stat --pending, through a stand-in for ssh that goes nowhere.
. selftests/tools/lib.sh

# It answers with records of no process: a first line, and three counts of 0.
cat >"$scratch/rsh" <<END
#!/bin/sh
echo "\$1" >>$scratch/asked
echo "Welcome to \$1"
case \$1 in
down) echo "no route" >&2; exit 255 ;;
old) echo "weft records 0.0.1" ;;
*) echo "weft records $(weft --version | cut -d ' ' -f 2)" ;;
esac
head -c "\$([ "\$1" = cut ] && echo 23 || echo 24)" /dev/zero
END
chmod +x "$scratch/rsh"

pending() {
	weft stat --pending --rsh "$scratch/rsh" "$@"
}

# asks HOSTS OPTION...: each of these, once for each of the two snapshots
asks() {
	: >"$scratch/asked"
	same "$(pending "${@:2}")" "You have no endpoint open."
	same "$(LC_ALL=C sort "$scratch/asked")" "$(tr ' ' '\n' <<<"$1" | LC_ALL=C sort | sed p)"
}

# file_asks HOSTS FORMAT: the file is what printf makes of FORMAT.
file_asks() {
	printf %b "$2" >"$scratch/hosts"
	asks "$1" --hostfile "$scratch/hosts"
}

# file_is_refused TEXT FORMAT
file_is_refused() {
	printf %b "$2" >"$scratch/hosts"
	refuses 1 "$1" pending --hostfile "$scratch/hosts"
}

lists() {
	asks "a b me@c fe80::1" --host a:2,b:2,a --host "me@c fe80::1"
	asks "a b" --host $'\xef\xbb\xbfa\r\nb\r\n'
	asks "$(echo n{1..70})" --host "$(echo n{1..70})"
}

files() {
	file_asks "a b c" '# Rack 1\na slots=2\n\n  b:4# spare\na\nc'
	file_asks "a b" '\xef\xbb\xbfa slots=2 \r\nb\t\r\n\r\n'
	file_asks "a b" '\xef\xbb\xbf# Rack 1\ra\rb\r'
}

bad_hosts() {
	refuses 2 "'-oProxyCommand=x' is not a host's name" pending --host a,-oProxyCommand=x
	refuses 2 "scontrol show hostnames" pending --host 'n[1-4]'
	refuses 2 "names no host" pending --host ,
	file_is_refused "line 3: 'b;c' is not a host's name" 'a\r\n\r\nb;c\r\n'
	file_is_refused "UTF-16" '\xff\xfea\0\r\0\n\0'
	file_is_refused "names no host" '# none\n'
	refuses 1 "No such file" pending --hostfile "$scratch/none"
	refuses 1 "Is a directory" pending --hostfile "$scratch"
	refuses 1 "longer than the 16 MiB" pending --hostfile /dev/zero
}

failing_hosts() {
	local errors

	: >"$scratch/asked"
	exits_with 1 pending --host a,down,old,cut --json >"$scratch/out" 2>"$scratch/errors"
	errors=$(<"$scratch/errors")
	holds "$(<"$scratch/out")" '. == { processes: [], findings: [] }'
	contains "$errors" "no route"
	same "$(grep -Ec '^weft stat: (down|old|cut) gave no records' <<<"$errors")" 3
	same "$(sort "$scratch/asked" | xargs)" "a a cut down old"
}

options_that_conflict() {
	refuses 2 "with no PID" pending --host a 1
	refuses 2 "go with --pending" weft stat --host a
	refuses 2 "only once" weft stat --pending --watch
	refuses 2 "give one of" weft stat --pending --prometheus
	refuses 2 "not JSON" weft stat --prometheus --json
	refuses 2 "needs a file" weft stat --prometheus --watch
}

check "lists of hosts" lists
check "files as people save them" files
check "bad lists and files" bad_hosts
check "hosts that fail are named, and the others reported" failing_hosts
check "options that conflict" options_that_conflict
finish
