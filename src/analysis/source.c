#include "analysis/source.h"

#include "base/text.h"

enum {
    TAB_WIDTH = 8
};

struct source_lines {
    const char **items;
    size_t count;
    size_t capacity;
};

static const char *clean_line(struct arena *arena, const char *text, size_t length)
{
    if (length && text[length - 1] == '\r')
        length--;
    size_t tabs = 0;
    for (size_t i = 0; i < length; i++)
        tabs += text[i] == '\t';
    char *line = arena_zeroed(arena, length + tabs * TAB_WIDTH + 1, 1);
    for (size_t i = 0, used = 0; i < length; i++) {
        size_t blanks = text[i] == '\t' ? TAB_WIDTH - used % TAB_WIDTH : 0;
        memset(line + used, blanks ? ' ' : text[i], MAX_OF(blanks, 1));
        used += MAX_OF(blanks, 1);
    }
    return line;
}

static void split(struct source_lines *lines, struct arena *arena, const struct profile_file *file)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *text = file->text, *end = text + file->size;
    if (starts_with(text, byte_order_mark))
        text += strlen(byte_order_mark);
    while (text < end) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        *array_push(lines) = clean_line(arena, text, (size_t)((newline ? newline : end) - text));
        text = newline ? newline + 1 : end;
    }
    arena_keep(arena, lines->items);
}

const char *sources_line(struct sources *sources, profile_id file, unsigned line)
{
    const struct profile *profile = sources->profile;
    const struct profile_file *source = &profile->files.items[file];
    if (!source->text)
        return NULL;
    if (!sources->files)
        sources->files =
            arena_zeroed(&sources->arena, profile->files.count, sizeof *sources->files);
    struct source_lines *lines = &sources->files[file];
    if (lines->count == 0)
        split(lines, &sources->arena, source);
    return line >= 1 && line <= lines->count ? lines->items[line - 1] : NULL;
}

void sources_deinit(struct sources *sources)
{
    arena_deinit(&sources->arena);
}
