// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* XML, through libxml2, and the values that both formats hold. */
#include <ctype.h>
#include <errno.h>
#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>

#include "xml.h"

void xml_fail(struct topo *topo, const xmlNode *node, const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = vformat(fmt, args);
	va_end(args);
	topo_fail(topo, "line %ld: %s", xmlGetLineNo(node), text);
	free(text);
}

void xml_bad(struct topo *topo, const xmlNode *node, const char *name,
	     const char *expected)
{
	xml_fail(topo, node, "%s=\"%.40s\" is not %s", name,
		 xml_text(node, name), expected);
}

bool xml_is(const xmlNode *node, const char *name)
{
	return !strcmp((const char *)node->name, name);
}

/* With no entities declared, a value is one piece of text. */
const char *xml_text(const xmlNode *node, const char *name)
{
	for (const xmlAttr *attr = node->properties; attr; attr = attr->next)
		if (!strcmp((const char *)attr->name, name) && attr->children)
			return (const char *)attr->children->content ?: "";
	return "";
}

bool xml_says(const xmlNode *node, const char *name, const char *value)
{
	return !strcmp(xml_text(node, name), value);
}

uint64_t xml_number(struct topo *topo, const xmlNode *node, const char *name,
		    int base, uint64_t max)
{
	const char *text = xml_text(node, name);
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, base);
	if (!errno && !end[strspn(end, " ")] && !strchr(text, '-') &&
	    value <= max)
		return value;
	xml_bad(topo, node, name, "a number in range");
	return 0;
}

/* Words of 32 bits in hex, the highest first.  hwloc leaves zeros out. */
void xml_cpus(struct topo *topo, const xmlNode *node, const char *name,
	      hwloc_bitmap_t cpus)
{
	const char *text = xml_text(node, name);
	size_t word = 0;

	for (const char *c = text; *c; c++)
		word += *c == ',';
	for (;; word--) {
		char *end;
		uint64_t bits = strtoull(text, &end, 16);

		if (bits > UINT32_MAX || *end != (word ? ',' : '\0')) {
			xml_bad(topo, node, name, "a mask of CPUs");
			return;
		}
		if (bits && word >= TOPO_MAX_CPUS / 32) {
			xml_fail(topo, node, "more than %d CPUs",
				 TOPO_MAX_CPUS);
			return;
		}
		for (; bits; bits &= bits - 1)
			hwloc_bitmap_set(cpus,
					 word * 32 + __builtin_ctzll(bits));
		if (!word)
			return;
		text = end + 1;
	}
}

void xml_address(struct topo *topo, const xmlNode *node, const char *name,
		 char pci[20])
{
	if (!pci_parse_address(xml_text(node, name), pci))
		xml_bad(topo, node, name, "a PCI address such as 0000:3b:00.0");
}

static void note_error(void *topo, xmlError *error)
{
	const char *text = error->message ?: "";

	if (error->level == XML_ERR_FATAL)
		topo_fail(topo, "line %d: not well-formed XML: %.*s",
			  error->line, (int)strcspn(text, "\n"), text);
}

static void read_document(struct topo *topo, xmlDoc *doc)
{
	xmlNode *root = xmlDocGetRootElement(doc);

	if (doc->intSubset && doc->intSubset->entities)
		topo_fail(topo, "it declares entities, which no topology does");
	else if (xml_is(root, "topology"))
		read_hwloc(topo, root);
	else if (xml_is(root, "system"))
		read_nccl(topo, root);
	else
		xml_fail(
			topo, root,
			"<%.40s> is neither hwloc's <topology> nor NCCL's <system>",
			root->name);
}

void topo_parse(struct topo *topo, const char *text, size_t len)
{
	xmlDoc *doc;

	if (!len) {
		topo_fail(topo, "it is empty");
		return;
	}
	/* libxml2 2.12 made the error const. */
	xmlSetStructuredErrorFunc(topo, (xmlStructuredErrorFunc)note_error);
	doc = xmlReadMemory(text, len, NULL, NULL,
			    XML_PARSE_NONET | XML_PARSE_BIG_LINES);
	xmlSetStructuredErrorFunc(NULL, NULL);
	if (doc && !topo->error)
		read_document(topo, doc);
	else
		topo_fail(topo, "it is not XML");
	xmlFreeDoc(doc);
}
