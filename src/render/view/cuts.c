// The sentences that say what the page leaves out.
#include "base/cleanup.h"
#include "render/view/records.h"

void view_cut(json_t *cuts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP_FREE char *sentence = text_format_list(format, arguments);
    va_end(arguments);
    // A diff and a scaling study may leave out the same.
    for (size_t i = 0; i < json_array_size(cuts); i++)
        if (strcmp(json_string_value(json_array_get(cuts, i)), sentence) == 0)
            return;
    json_array_append_new(cuts, value_text(sentence));
}

void view_cut_rows(json_t *cuts, const json_t *rows, size_t count, const char *what)
{
    if (json_array_size(rows) < count)
        view_cut(cuts, "The page has %zu of %zu %s.", json_array_size(rows), count, what);
}
