// Headings, paragraphs and tables, for a terminal or as Markdown. In Markdown too, text stays text.
#pragma once

#include "analysis/compare/items.h"
#include "render/grid.h"

struct document {
    struct page page;
    bool is_markdown;
    size_t rows; // the most that a table may have
};

// `remark` may be NULL.
void document_heading(struct document *document, const char *title, const char *remark);
void document_paragraph(struct document *document, const char *text);
void document_warnings(struct document *document, const name_list *warnings);
// Prints and deinits the grid, which lacks `hidden` rows. Its left-aligned columns hold names.
void document_table(struct document *document, struct grid *grid, size_t hidden);

// "solve", or "MPI_Send a.c:12".
const char *document_item(struct document *document, const struct item *item);
