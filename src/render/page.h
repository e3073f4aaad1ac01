// Text for a terminal. Everything that is written through a page is made harmless first.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/arena.h"

enum {
    PAGE_STANDARD_WIDTH = 80
};

struct grid;

// Takes the parts of a text one by one, for an output that lays them out itself.
struct page_sink {
    void (*heading)(struct page_sink *sink, const char *title, const char *remark);
    void (*paragraph)(struct page_sink *sink, const char *text); // with its indentation
    void (*table)(struct page_sink *sink, const struct grid *grid);
    void (*rest)(struct page_sink *sink, size_t count);
};

struct page {
    FILE *out;
    struct page_sink *sink; // in place of `out`
    size_t width;           // 0: lines are never cut, and prose has the standard width
    size_t prose_lines;     // the most that one paragraph may take; 0: any number
    bool bold;              // headings may use escape codes
    bool percent;           // sampled times are shown as shares of the whole
    bool started;
    struct arena arena; // for the texts that are made along the way
};

void page_deinit(struct page *page);

#define page_text(page, ...) arena_format(&(page)->arena, __VA_ARGS__)

// After an empty line, unless it is the first thing on the page. `remark` may be NULL.
void page_heading(struct page *page, const char *title, const char *remark);
// One line, cut at the page's width.
void page_line(struct page *page, const char *format, ...) PRINTF_LIKE(2);
// Wrapped at blanks. It starts at column `indent`, and later lines at `hanging`.
void page_prose(struct page *page, size_t indent, size_t hanging, const char *format, ...)
    PRINTF_LIKE(4);

// Ends a table that lacks `count` of its rows.
void page_rest(struct page *page, size_t count);

const char *page_printable(struct page *page, const char *text);
// These take printable text. A text that is too wide loses its end or its start.
size_t text_columns(const char *text);
const char *page_cut_end(struct page *page, const char *text, size_t columns);
const char *page_cut_start(struct page *page, const char *text, size_t columns);
