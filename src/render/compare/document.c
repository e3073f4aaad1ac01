#include "render/compare/document.h"

#include "base/cleanup.h"
#include "render/words.h"

// An entity, unlike a backslash, also keeps a forge from seeing a mention or a reference.
static void put_escaped(struct page *page, const char *text)
{
    for (const char *c = page_printable(page, text); *c; c++) {
        if (*c == '@' || *c == '#')
            fprintf(page->out, "\\%c&#8203;", *c);
        else
            fprintf(page->out, "%s%c", strchr("\\`*_[]<>|~&$!", *c) ? "\\" : "", *c);
    }
}

// A code span ends at a run of backticks as long as the one that began it.
static void put_code(FILE *out, const char *text)
{
    size_t longest = 0;
    for (const char *c = text; *c; c++)
        longest = MAX_OF(longest, strspn(c, "`"));
    CLEANUP_FREE char *fence = memset(memory_zeroed(longest + 2, 1), '`', longest + 1);
    fprintf(out, "%s%s", fence, longest ? " " : "");
    for (const char *c = text; *c; c++)
        fprintf(out, "%s%c", *c == '|' ? "\\" : "", *c);
    fprintf(out, "%s%s", longest ? " " : "", fence);
}

static void begin_block(struct page *page, const char *lead)
{
    fprintf(page->out, "%s%s", page->started ? "\n" : "", lead);
    page->started = true;
}

void document_heading(struct document *document, const char *title, const char *remark)
{
    struct page *page = &document->page;
    if (!document->is_markdown) {
        page_heading(page, title, remark);
        return;
    }
    begin_block(page, page->started ? "### " : "## ");
    put_escaped(page, remark ? page_text(page, "%s (%s)", title, remark) : title);
    fputc('\n', page->out);
}

void document_paragraph(struct document *document, const char *text)
{
    struct page *page = &document->page;
    if (!document->is_markdown) {
        page_prose(page, 2, 4, "%s", text);
        return;
    }
    begin_block(page, "");
    put_escaped(page, text);
    fputc('\n', page->out);
}

void document_warnings(struct document *document, const name_list *warnings)
{
    array_for_each (warning, warnings)
        document_paragraph(document, page_text(&document->page, "Warning: %s", *warning));
}

static void put_markdown_table(struct grid *grid)
{
    FILE *out = grid->page->out;
    size_t count = grid->column_count;
    CLEANUP_FREE bool *is_shown = memory_zeroed(count, sizeof *is_shown);
    for (size_t i = 0; i < grid->cells.count; i++)
        is_shown[i % count] |= *grid->cells.items[i] || !grid->columns[i % count].optional;
    begin_block(grid->page, "|");
    for (size_t i = 0; i < count; i++)
        if (is_shown[i])
            fprintf(out, " %s |", grid->columns[i].heading);
    fputs("\n|", out);
    for (size_t i = 0; i < count; i++)
        if (is_shown[i])
            fputs(grid->columns[i].left ? ":--|" : "--:|", out);
    for (size_t i = 0; i < grid->cells.count; i++) {
        const char *cell = grid->cells.items[i];
        fputs(i % count ? "" : "\n|", out);
        if (!is_shown[i % count])
            continue;
        fputc(' ', out);
        if (grid->columns[i % count].left && *cell)
            put_code(out, cell);
        else
            put_escaped(grid->page, cell);
        fputs(" |", out);
    }
    fputc('\n', out);
    array_deinit(&grid->cells);
}

void document_table(struct document *document, struct grid *grid, size_t hidden)
{
    if (document->is_markdown && grid->cells.count)
        put_markdown_table(grid);
    else
        grid_finish(grid);
    if (hidden)
        document_paragraph(
            document, page_text(&document->page, "... and %zu more, which --all shows", hidden));
}

const char *document_item(struct document *document, const struct item *item)
{
    struct page *page = &document->page;
    if (item->kind == ITEM_FUNCTION)
        return words_function(page, item->name);
    if (item->kind == ITEM_SITE && item->file && item->line)
        return page_text(page, "%s %s:%u", item->name, basename(item->file), item->line);
    if (item->function)
        return page_text(page, "%s in %s", item->name, words_function(page, item->function));
    return item->name;
}
