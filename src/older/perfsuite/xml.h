// PerfSuite's XML files as trees. Names match in any letter case, and a node may be NULL.
#pragma once

#include <libxml/tree.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

// "-" is standard input. Nothing but the file itself is ever loaded.
MUST_USE struct error *xml_read(const char *path, xmlDoc **document);
void xml_write(const xmlDoc *document, FILE *out);

// For CLEANUP(xml_cleanup).
static inline void xml_cleanup(xmlDoc **document)
{
    xmlFreeDoc(*document);
}

#define xml_for_each(child, node)                                         \
    for (xmlNode *child = xmlFirstElementChild((xmlNode *)(node)); child; \
         child = xmlNextElementSibling(child))

bool xml_is(const xmlNode *node, const char *name);
// The first element of that name at any depth below `node`, or NULL.
xmlNode *xml_find(const xmlNode *node, const char *name);
// Without blanks around them; NULL if there is none. They are the arena's.
const char *xml_text(const xmlNode *node, struct arena *arena);
const char *xml_attribute(const xmlNode *node, const char *name, struct arena *arena);
// Puts "FILE:LINE: " before an error. NULL stays NULL.
MUST_USE struct error *xml_error_at(const xmlNode *node, struct error *error);

// The root of a new document, which is its `doc`.
xmlNode *xml_create(const char *name);
// Bytes that XML cannot hold are written as \xNN.
xmlNode *xml_add(xmlNode *parent, const char *name);
xmlNode *xml_add_text(xmlNode *parent, const char *name, const char *format, ...) PRINTF_LIKE(3);
xmlNode *xml_set(xmlNode *node, const char *attribute, const char *value);
void xml_add_copy(xmlNode *parent, const xmlNode *node);
// A new document with a copy of the node as its root.
xmlDoc *xml_document_of(const xmlNode *node);
