# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Judge one test from its output and the variables test, status and seconds.
# Prints a line for each case: pass, FAIL or skip, and what it was.

function report(verdict, what)
{
	print verdict, test ": " what
	failed += verdict == "FAIL"
}

function report_skip(what)
{
	if (what ~ /# SKIP +[^ ]/)
		report("skip", what)
	else
		report("FAIL", what " gives no reason")
}

/^1\.\.[0-9]+/ {
	plans++
	planned = substr($1, 4) + 0
	plan = $0
}

/^(not )?ok( |$)/ {
	cases++
	name = $0
	sub(/^(not )?ok *[0-9]* *(- )?/, "", name)
	if ($1 == "not")
		report("FAIL", name)
	else if (name ~ /# SKIP/)
		report_skip(name)
	else
		report("pass", name)
}

END {
	# kselftest programs exit with 4 when they skip everything.
	skipped_all = plans == 1 && !planned && !cases && plan ~ /# SKIP/
	if (status == 124)
		report("FAIL", "timed out after " seconds " s")
	else if (status > 128)
		report("FAIL", "killed by signal " status - 128)
	else if (skipped_all && (status == 0 || status == 4))
		report_skip(plan)
	else if (status && !failed)
		report("FAIL", "exited with status " status)
	else if (plans != 1)
		report("FAIL", "printed " plans + 0 " plans instead of one")
	else if (cases != planned || !cases)
		report("FAIL", "planned " planned " cases and ran " cases + 0)
}
