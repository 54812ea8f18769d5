# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Split kernel-doc's output into a page of section 3 for each call or structure.

/^\.TH / {
	close(page)
	name = $0
	sub(/^\.TH "[^"]*" 9 "(struct |enum )?/, "", name)
	sub(/".*/, "", name)
	page = folder "/" name ".3"
	print ".TH " name " 3 \"\" weft \"weft manual\"" >page
	# Names must stay whole, to be searched for.
	print ".nh\n.ad l" >page
	next
}

/^\.SH "?RETURN/ {
	$0 = ".SH \"RETURN VALUE AND ERRORS\""
}

{
	sub(/^struct /, after_name ? "" : "&")
	after_name = /^\.SH NAME/
	print >page
}

/^\.SH SYNOPSIS/ {
	print ".B #include <" header ">\n.PP" >page
}
