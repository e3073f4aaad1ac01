#include "render/page.h"

#include <stdarg.h>

#include "base/printable.h"

void page_deinit(struct page *page)
{
    arena_deinit(&page->arena);
}

const char *page_printable(struct page *page, const char *text)
{
    return arena_keep(&page->arena, printable_copy(text));
}

// wcwidth needs a locale. East Asian scripts and emoji, which take two columns, start at U+3000.
static size_t columns_of_byte(char byte)
{
    unsigned char lead = (unsigned char)byte;
    return (size_t)((lead & 0xc0) != 0x80) + (lead >= 0xe3);
}

size_t text_columns(const char *text)
{
    size_t columns = 0;
    for (; *text; text++)
        columns += columns_of_byte(*text);
    return columns;
}

static size_t bytes_within(const char *text, size_t columns)
{
    size_t length = 0;
    for (size_t used = 0; text[length]; length++)
        if ((used += columns_of_byte(text[length])) > columns)
            break;
    return length;
}

const char *page_cut_end(struct page *page, const char *text, size_t columns)
{
    if (text_columns(text) <= columns)
        return text;
    return page_text(page, "%.*s...", (int)bytes_within(text, MAX_OF(columns, 3) - 3), text);
}

const char *page_cut_start(struct page *page, const char *text, size_t columns)
{
    size_t whole = text_columns(text);
    if (whole <= columns)
        return text;
    // One more column goes, in case the cut would fall inside a wide character.
    text += bytes_within(text, whole - columns + 3);
    return page_text(page, "..%s", text + strspn(text, ":"));
}

static const char *fitted(struct page *page, const char *text)
{
    text = page_printable(page, text);
    return page->width ? page_cut_end(page, text, page->width) : text;
}

void page_heading(struct page *page, const char *title, const char *remark)
{
    if (page->sink) {
        page->sink->heading(page->sink, title, remark);
        return;
    }
    const char *line = fitted(page, remark ? page_text(page, "%s (%s)", title, remark) : title);
    int length = (int)MIN_OF(strlen(page_printable(page, title)), strlen(line));
    fprintf(page->out, "%s%s%.*s%s%s\n", page->started ? "\n" : "", page->bold ? "\033[1m" : "",
            length, line, page->bold ? "\033[0m" : "", line + length);
    page->started = true;
}

void page_line(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = fitted(page, arena_keep(&page->arena, text_format_list(format, arguments)));
    va_end(arguments);
    if (page->sink)
        page->sink->paragraph(page->sink, line);
    else
        fprintf(page->out, "%s\n", line);
    page->started = true;
}

void page_rest(struct page *page, size_t count)
{
    if (count && page->sink)
        page->sink->rest(page->sink, count);
    else if (count)
        page_line(page, "  ... and %zu more, which --all shows", count);
}

// The bytes of the words that fit. A word that is wider than a line is split only on a page that
// has an edge.
static size_t line_length(const struct page *page, const char *text, size_t columns)
{
    size_t length = bytes_within(text, columns);
    if (!text[length])
        return length;
    const char *blank = memrchr(text, ' ', length + 1);
    if (blank)
        return (size_t)(blank - text);
    return page->width ? length : strcspn(text, " ");
}

void page_prose(struct page *page, size_t indent, size_t hanging, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text =
        page_printable(page, arena_keep(&page->arena, text_format_list(format, arguments)));
    va_end(arguments);
    if (page->sink) {
        page_line(page, "%*s%s", (int)indent, "", text);
        return;
    }

    size_t width = page->width ? page->width : PAGE_STANDARD_WIDTH;
    for (size_t line = 1; *(text += strspn(text, " ")); line++, indent = hanging) {
        if (line == page->prose_lines)
            text = page_cut_end(page, text, width - indent);
        size_t length = line_length(page, text, width - indent);
        fprintf(page->out, "%*s%.*s\n", (int)indent, "", (int)length, text);
        text += length;
    }
    page->started = true;
}
