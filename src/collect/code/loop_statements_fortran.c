// Finds Fortran's `do` loops, line by line. Array statements are loops too, but of one line.
#include <ctype.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "collect/code/loop_statements.h"
#include "collect/code/source_text.h"

#define BLANKS " \t\r"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

struct open_loop {
    size_t index;
    unsigned long label; // of the statement that ends it, or 0
};

struct reader {
    struct loop_statements *statements;
    ARRAY(struct open_loop) open;
    uint32_t line;
    uint32_t directive_line;
    bool is_continued; // the line before ended with an ampersand
};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

// What follows the word, or NULL if the text does not start with it.
static const char *after_word(const char *at, const char *word)
{
    return starts_with(at, word) ? at + strlen(word) : NULL;
}

// "do", "do 10 i = 1, n" or "dowhile (a)", but not "do = 1" or "done = 1".
static const char *after_do(const char *at)
{
    const char *name_end = skip_blanks(at + strspn(at, NAME_CHARACTERS));
    const char *rest = after_word(*name_end == ':' ? skip_blanks(name_end + 1) : at, "do");
    if (!rest || starts_with(rest, "while"))
        return rest;
    const char *next = skip_blanks(rest);
    return !*next || (next > rest && isalnum((unsigned char)*next)) ? next : NULL;
}

static bool is_end_do(const char *at)
{
    const char *end = after_word(at, "end");
    const char *rest = end ? after_word(skip_blanks(end), "do") : NULL;
    return rest && !strchr(rest, '=');
}

static void close_loop(struct reader *reader)
{
    size_t index = reader->open.items[--reader->open.count].index;
    reader->statements->all.items[index].last_line = reader->line;
}

static void read_statement(struct reader *reader, const char *text)
{
    char *after_label;
    unsigned long label = strtoul(text, &after_label, 10);
    const char *at = skip_blanks(after_label), *control = after_do(at);
    if (control) {
        *array_push(&reader->open) =
            (struct open_loop){reader->statements->all.count, strtoul(control, NULL, 10)};
        uint32_t line = reader->line;
        *array_push(&reader->statements->all) =
            (struct loop_statement){reader->directive_line ?: line, line, line, line};
    } else if (is_end_do(at) && reader->open.count) {
        close_loop(reader);
    }
    while (label && reader->open.count && reader->open.items[reader->open.count - 1].label == label)
        close_loop(reader);
    reader->directive_line = 0;
}

static void continue_statement(struct reader *reader)
{
    struct loop_statements *statements = reader->statements;
    struct loop_statement *last =
        statements->all.count ? &statements->all.items[statements->all.count - 1] : NULL;
    if (last && reader->open.count && last->control_last_line + 1 == reader->line)
        last->control_last_line = last->last_line = reader->line;
}

// Puts the line in lower case, blanks out its strings and cuts off its comment.
static void simplify(char *text)
{
    for (char quote = 0; *text; text++) {
        if (*text == '!' && !quote) {
            *text = '\0';
            return;
        }
        if (*text == quote || (!quote && (*text == '"' || *text == '\'')))
            quote = (char)(quote ? 0 : *text);
        *text = (char)(quote && *text != '&' ? '_' : tolower((unsigned char)*text));
    }
}

static void read_line(struct reader *reader, char *text, bool is_fixed_form)
{
    const char *first = skip_blanks(text);
    if (*first == '!' || *first == '#' || (is_fixed_form && *text && strchr("cC*", *text))) {
        if (strncasecmp(first + 1, "$omp", 4) == 0 && !reader->directive_line &&
            strcasestr(first, " do") && !strcasestr(first, "end "))
            reader->directive_line = reader->line;
        return;
    }
    bool continues = is_fixed_form ? strspn(text, " ") == CONTINUATION_COLUMN && *first != '0'
                                   : reader->is_continued;
    simplify(text);
    if (!*first)
        return;
    const char *ampersand = strrchr(text, '&');
    reader->is_continued = ampersand && !*skip_blanks(ampersand + 1);
    if (continues) {
        continue_statement(reader);
        return;
    }
    for (const char *statement; (statement = strsep(&text, ";"));)
        read_statement(reader, statement);
}

void loop_statements_read_fortran(struct loop_statements *statements, const char *text,
                                  bool is_fixed_form)
{
    struct reader reader = {.statements = statements};
    CLEANUP_FREE char *copy = text_copy(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        reader.line++;
        read_line(&reader, line, is_fixed_form);
    }
    array_deinit(&reader.open);
}
