// Reads one version's column of data/python.txt.
#include "base/raw_text.h"
#include "cpython/interpreter.h"

enum {
    LARGEST_OFFSET = 1 << 20
};

struct word {
    const char *start;
    const char *end;
};

static bool is_in_word(char c)
{
    return (unsigned char)c > ' ' && (unsigned char)c <= '~' && c != '#';
}

// Empty if the line has fewer.
static struct word word_of_line(const char *at, unsigned number)
{
    struct word word = {at, at};
    for (unsigned i = 0; i <= number; i++) {
        while (*at && *at != '\n' && *at != '#' && !is_in_word(*at))
            at++;
        word.start = at;
        while (is_in_word(*at))
            at++;
        word.end = at;
    }
    return word;
}

static bool word_is(struct word word, const char *text)
{
    for (; word.start < word.end; word.start++) {
        if (*word.start != *text++)
            return false;
    }
    return !*text;
}

// The line that begins with `name`, or an empty one.
static const char *line_of(const char *at, const char *name)
{
    while (*at && !word_is(word_of_line(at, 0), name)) {
        while (*at && *at++ != '\n') {
        }
    }
    return at;
}

// 0 if there is none.
static unsigned column_of(const char *heads, uint32_t version)
{
    char wanted[16];
    struct raw_text text = RAW_TEXT(wanted);
    raw_text_add_number(&text, version >> 24);
    raw_text_add(&text, ".");
    raw_text_add_number(&text, version >> 16 & 0xff);
    for (unsigned column = 1;; column++) {
        struct word head = word_of_line(heads, column);
        if (head.start == head.end)
            return 0;
        if (word_is(head, wanted))
            return column;
    }
}

static bool take_cell(const struct python_reader *reader, struct word cell, uint32_t *offset)
{
    if (word_is(cell, "-")) {
        *offset = PYTHON_NO_FIELD;
        return true;
    }
    bool is_indirect = *cell.start == '@';
    const char *digits = cell.start + is_indirect, *end = digits;
    uint64_t value = raw_text_read_number(&end, 10);
    if (end == digits || end != cell.end ||
        (is_indirect &&
         !reader->read(reader->context, &value, reader->python->runtime + value, sizeof value)))
        return false;
    *offset = (uint32_t)value;
    return value < LARGEST_OFFSET;
}

enum python_support python_take_layout(struct python_interpreter *python, const char *table,
                                       python_read_function *read, void *context)
{
    // Characters, not pointers, so that the table needs no relocation.
    static const char names[][24] = {
#define X(constant, name) name,
        PYTHON_FIELDS(X)
#undef X
    };
    const struct python_reader reader = {python, read, context};
    const char *heads = line_of(table, "version");
    unsigned column = column_of(heads, python->version);
    if (!*heads)
        return PYTHON_BAD_TABLE;
    if (!column || python_is_preview(python->version))
        return PYTHON_UNKNOWN_VERSION;
    for (size_t field = 0; field < PYTHON_FIELD_COUNT; field++) {
        struct word cell = word_of_line(line_of(table, names[field]), column);
        if (!take_cell(&reader, cell, &python->offsets[field]))
            return PYTHON_BAD_TABLE;
    }
    uint32_t free_threaded = python->offsets[PYTHON_FREE_THREADED];
    return free_threaded && free_threaded != PYTHON_NO_FIELD ? PYTHON_IS_FREE_THREADED
                                                             : PYTHON_READABLE;
}
