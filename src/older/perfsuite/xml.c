#include "older/perfsuite/xml.h"

#include <errno.h>
#include <libxml/parser.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/printable.h"

#define SPACE " \t\r\n"

static xmlParserInput *load_nothing(const char *url, const char *id, xmlParserCtxt *context)
{
    (void)url, (void)id, (void)context;
    return NULL;
}

static struct error *read_all(const char *path, char **bytes, size_t *size)
{
    CLEANUP_FCLOSE FILE *in = strcmp(path, "-") == 0 ? fdopen(dup(0), "r") : fopen(path, "re");
    if (!in)
        return error_from_errno(errno, "cannot open %s", path);
    CLEANUP_FCLOSE FILE *copy = memory_checked(open_memstream(bytes, size));
    char block[1 << 16];
    for (size_t got; (got = fread(block, 1, sizeof block, in));) {
        fwrite(block, 1, got, copy);
        if (ftell(copy) > INT_MAX / 8)
            return error_create("%s is too large for one of PerfSuite's files", path);
    }
    return ferror(in) ? error_from_errno(errno, "cannot read %s", path) : NULL;
}

// XML allows nothing before its declaration, so blank lines there are moved behind it.
static void move_declaration_up(char *text)
{
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    size_t gap = strspn(text, SPACE);
    const char *end = strncmp(text + gap, "<?xml", 5) == 0 ? strstr(text, "?>") : NULL;
    if (!end)
        return;
    CLEANUP_FREE char *blanks = memory_checked(strndup(text, gap));
    size_t length = (size_t)(end + 2 - text) - gap;
    memmove(text, text + gap, length);
    memcpy(text + length, blanks, gap);
}

// Later errors mostly follow from the first.
static void keep_first_error(void *context, xmlError *cause)
{
    struct error **error = ((xmlParserCtxt *)context)->_private;
    if (!*error && cause->level == XML_ERR_FATAL && cause->message)
        *error = error_create("%d: not well-formed XML: %.*s", cause->line,
                              (int)strcspn(cause->message, "\n"), cause->message);
}

struct error *xml_read(const char *path, xmlDoc **document)
{
    CLEANUP_FREE char *bytes = NULL;
    size_t size = 0;
    TRY(read_all(path, &bytes, &size));
    move_declaration_up(memory_checked(bytes));
    xmlSetExternalEntityLoader(load_nothing);
    struct error *cause = NULL;
    xmlParserCtxt *parser = memory_checked(xmlNewParserCtxt());
    parser->_private = &cause;
    parser->sax->serror = (xmlStructuredErrorFunc)keep_first_error;
    *document = xmlCtxtReadMemory(parser, bytes, (int)size, NULL, NULL,
                                  XML_PARSE_NONET | XML_PARSE_NOBLANKS | XML_PARSE_BIG_LINES);
    xmlFreeParserCtxt(parser);
    struct error *error = NULL;
    if (*document)
        (*document)->name = memory_checked(xmlStrdup(BAD_CAST path));
    else
        error = error_create("%s:%s", path, cause ? cause->message : " it is empty");
    error_destroy(cause);
    return error;
}

void xml_write(const xmlDoc *document, FILE *out)
{
    xmlChar *bytes = NULL;
    int size = 0;
    xmlDocDumpFormatMemoryEnc((xmlDoc *)document, &bytes, &size, "UTF-8", true);
    fwrite(memory_checked(bytes), 1, (size_t)size, out);
    xmlFree(bytes);
}

bool xml_is(const xmlNode *node, const char *name)
{
    return node && xmlStrcasecmp(node->name, BAD_CAST name) == 0;
}

xmlNode *xml_find(const xmlNode *node, const char *name)
{
    xml_for_each (child, node) {
        xmlNode *found = xml_is(child, name) ? child : xml_find(child, name);
        if (found)
            return found;
    }
    return NULL;
}

// Entities that a file declares are left out, so that they cannot be made to swell.
static const char *join_texts(const xmlNode *first, struct arena *arena)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_checked(open_memstream(&text, &size));
    for (const xmlNode *part = first; part; part = part->next) {
        if (part->type == XML_TEXT_NODE || part->type == XML_CDATA_SECTION_NODE)
            fputs((const char *)part->content, out);
    }
    fclose(out);
    while (size && strchr(SPACE, text[size - 1]))
        text[--size] = '\0';
    arena_keep(arena, text);
    return text + strspn(text, SPACE);
}

const char *xml_text(const xmlNode *node, struct arena *arena)
{
    return node ? join_texts(node->children, arena) : NULL;
}

const char *xml_attribute(const xmlNode *node, const char *name, struct arena *arena)
{
    for (const xmlAttr *each = node ? node->properties : NULL; each; each = each->next) {
        if (xmlStrcasecmp(each->name, BAD_CAST name) == 0)
            return join_texts(each->children, arena);
    }
    return NULL;
}

struct error *xml_error_at(const xmlNode *node, struct error *error)
{
    return error_wrap(error, "%s:%ld", node->doc->name ?: "report", xmlGetLineNo(node));
}

xmlNode *xml_create(const char *name)
{
    xmlDoc *document = memory_checked(xmlNewDoc(BAD_CAST "1.0"));
    xmlNode *root = memory_checked(xmlNewDocNode(document, NULL, BAD_CAST name, NULL));
    xmlDocSetRootElement(document, root);
    return root;
}

xmlNode *xml_add(xmlNode *parent, const char *name)
{
    return memory_checked(xmlNewChild(parent, NULL, BAD_CAST name, NULL));
}

xmlNode *xml_add_text(xmlNode *parent, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP_FREE char *text = text_format_list(format, arguments);
    va_end(arguments);
    CLEANUP_FREE char *printable = printable_copy(text);
    return memory_checked(xmlNewTextChild(parent, NULL, BAD_CAST name, BAD_CAST printable));
}

xmlNode *xml_set(xmlNode *node, const char *attribute, const char *value)
{
    CLEANUP_FREE char *printable = printable_copy(value);
    xmlSetProp(node, BAD_CAST attribute, BAD_CAST printable);
    return node;
}

// A copy has no declarations, so a reference to an entity would leave it ill-formed.
static void drop_references(xmlNode *node)
{
    for (xmlNode *child = node->children, *next; child; child = next) {
        next = child->next;
        if (child->type == XML_ELEMENT_NODE) {
            drop_references(child);
        } else if (child->type == XML_ENTITY_REF_NODE) {
            xmlUnlinkNode(child);
            xmlFreeNode(child);
        }
    }
    for (xmlAttr *each = node->type == XML_ELEMENT_NODE ? node->properties : NULL; each;
         each = each->next)
        drop_references((xmlNode *)each);
}

static xmlNode *copy_into(xmlDoc *document, const xmlNode *node)
{
    xmlNode *copy = memory_checked(xmlDocCopyNode((xmlNode *)node, document, 1));
    drop_references(copy);
    return copy;
}

void xml_add_copy(xmlNode *parent, const xmlNode *node)
{
    xmlAddChild(parent, copy_into(parent->doc, node));
}

xmlDoc *xml_document_of(const xmlNode *node)
{
    xmlDoc *document = memory_checked(xmlNewDoc(BAD_CAST "1.0"));
    xmlDocSetRootElement(document, copy_into(document, node));
    return document;
}
