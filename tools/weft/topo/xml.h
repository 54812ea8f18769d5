/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the readers of XML share.  A bad value fails the topology, with its
 * line, and reads as if it were absent.
 */
#ifndef TOOL_TOPO_XML_H
#define TOOL_TOPO_XML_H

#include <libxml/tree.h>

#include "topo.h"

#define for_each_element(child, node)                            \
	for (xmlNode *child = xmlFirstElementChild(node); child; \
	     child = xmlNextElementSibling(child))

void xml_fail(struct topo *topo, const xmlNode *node, const char *fmt, ...)
	__printf(3, 4);
void xml_bad(struct topo *topo, const xmlNode *node, const char *name,
	     const char *expected);
bool xml_is(const xmlNode *node, const char *name);
/* An attribute, or "". */
const char *xml_text(const xmlNode *node, const char *name);
bool xml_says(const xmlNode *node, const char *name, const char *value);
uint64_t xml_number(struct topo *topo, const xmlNode *node, const char *name,
		    int base, uint64_t max);
void xml_cpus(struct topo *topo, const xmlNode *node, const char *name,
	      hwloc_bitmap_t cpus);
void xml_address(struct topo *topo, const xmlNode *node, const char *name,
		 char pci[20]);

void read_hwloc(struct topo *topo, xmlNode *root);
void read_nccl(struct topo *topo, xmlNode *root);

/* An object of hwloc's, by the index with which its tables name it. */
struct indexed {
	uint64_t index;
	struct part *part;
};

void read_hwloc_tables(struct topo *topo, xmlNode *root,
		       struct indexed *objects, size_t count);

#endif /* TOOL_TOPO_XML_H */
