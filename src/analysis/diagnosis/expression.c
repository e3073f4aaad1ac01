#include "analysis/diagnosis/expression.h"

#include <ctype.h>

enum {
    LONGEST_EXPRESSION = 48
};

struct name {
    const char *text;
    size_t length;
};

// An element of an array, or a member reached through a pointer.
struct shape {
    struct expression expression;
    bool is_indirect; // an index is itself an element, or a pointer is followed
    bool skips;       // the loop's counter is in an index that does not run fastest, or is scaled
    bool counts;      // it is in some index
};

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (is_in_name(text[length]))
        length++;
    return length;
}

// The name before the first = of the innermost `for` or `do` on the loop's first line.
static struct name counter_of(const struct spot *spot, const struct loop *loop)
{
    const char *line = loop ? sources_line(spot->sources, loop->row.file, loop->row.line) : NULL;
    const char *keyword = spot->build.language == LANGUAGE_FORTRAN ? "do" : "for", *end = NULL;
    for (const char *at = line ?: ""; *at; at += word_length(at) ?: 1)
        if (word_length(at) == strlen(keyword) && strncasecmp(at, keyword, strlen(keyword)) == 0)
            end = strchr(at, '=') ?: end;
    if (!end)
        return (struct name){"", 0};
    while (end > line && end[-1] == ' ')
        end--;
    const char *start = end;
    while (start > line && is_in_name(start[-1]))
        start--;
    return (struct name){start, (size_t)(end - start)};
}

static bool is_scaled(const char *line, const char *name, size_t length)
{
    const char *before = name;
    while (before > line && before[-1] == ' ')
        before--;
    return (before > line && before[-1] == '*') || name[length + strspn(name + length, " ")] == '*';
}

static struct shape shape_at(const char *start, struct name counter, bool is_fortran)
{
    struct shape shape = {.expression = {.text = start, .name_length = word_length(start)}};
    const char open = is_fortran ? '(' : '[', close = is_fortran ? ')' : ']';
    const char *at = start + shape.expression.name_length;
    size_t depth = 0, indices = 0, first_counted = 0, last_counted = 0;
    while (*at) {
        size_t length = word_length(at);
        size_t selector = at[0] == '-' && at[1] == '>' ? 2 : *at == (is_fortran ? '%' : '.');
        if (*at == open) {
            shape.is_indirect |= depth > 0 && is_in_name(at[-1]);
            shape.expression.has_member = false;
            indices += depth++ == 0;
        } else if (depth == 0 && selector) {
            shape.is_indirect |= selector == 2;
            shape.expression.has_member = true;
            length = selector + word_length(at + selector);
        } else if (depth == 0) {
            break;
        } else if (*at == close) {
            depth--;
        } else if (*at == ',') {
            indices += depth == 1;
        } else if (length && length == counter.length && strncmp(at, counter.text, length) == 0) {
            first_counted = first_counted ?: indices;
            last_counted = indices;
            shape.skips |= is_scaled(start, at, length);
        }
        at += length ?: 1;
    }
    shape.counts = first_counted > 0;
    shape.skips |= shape.counts && (shape.expression.has_member ||
                                    (is_fortran ? last_counted > 1 : first_counted < indices));
    if (depth == 0 && (indices || shape.is_indirect) && at - start <= LONGEST_EXPRESSION)
        shape.expression.length = (size_t)(at - start);
    return shape;
}

static bool fits(const struct shape *shape, enum miss_kind kind)
{
    if (kind == MISS_IRREGULAR)
        return shape->is_indirect || !shape->counts;
    return !shape->is_indirect && shape->counts && shape->skips == (kind == MISS_STRIDED);
}

static bool is_of_variable(const struct expression *expression, const char *variable)
{
    return strlen(variable) == expression->name_length &&
           strncasecmp(variable, expression->text, expression->name_length) == 0;
}

static const char *skip_constants(const char *at, const char *end)
{
    while (at < end &&
           (strchr(" +-", *at) || (isdigit((unsigned char)*at) && !isalpha((unsigned char)at[-1]))))
        at++;
    return at;
}

// Whether the indices are the same but for what is added to them, as in u[i][j] and v[i - 1][j].
static bool differ_by_constants(const struct expression *one, const struct expression *other)
{
    const char *a = one->text + one->name_length, *a_end = one->text + one->length;
    const char *b = other->text + other->name_length, *b_end = other->text + other->length;
    for (;; a++, b++) {
        a = skip_constants(a, a_end);
        b = skip_constants(b, b_end);
        if (a == a_end || b == b_end || *a != *b)
            return a == a_end && b == b_end;
    }
}

// Where several arrays skip alike, as in u[i][j] = f[i][j], any of them is true to the evidence.
struct expression expression_of_access(const struct spot *spot,
                                       const struct missing_access *missing)
{
    const char *line = spot_text_at(spot, spot_location_at(spot, missing->access->seen->location,
                                                           missing->access->seen->address));
    struct name counter = counter_of(spot, spot->loop);
    const struct data_object *object = access_main_object(missing->access);
    struct expression found = {.text = ""};
    bool is_ambiguous = false;
    for (const char *at = line; *at;) {
        struct shape shape = {0};
        if (isalpha((unsigned char)*at) || *at == '_')
            shape = shape_at(at, counter, spot->build.language == LANGUAGE_FORTRAN);
        // In Fortran a call looks like an element, so one that has no counter is passed over.
        bool may_be_call = spot->build.language == LANGUAGE_FORTRAN && !shape.counts;
        if (!shape.expression.length || may_be_call || !fits(&shape, missing->kind)) {
            at += word_length(at) ?: 1;
            continue;
        }
        const struct expression *next = &shape.expression;
        if (object && object->variable && is_of_variable(next, object->variable))
            return *next;
        bool same_array = found.name_length == next->name_length &&
                          strncmp(found.text, next->text, next->name_length) == 0;
        bool same_indices = missing->kind == MISS_STRIDED && differ_by_constants(&found, next);
        is_ambiguous |= found.length && !same_array && !same_indices;
        found = found.length ? found : *next;
        at += next->length;
    }
    return is_ambiguous ? (struct expression){0} : found;
}

const struct loop *expression_loop_in_order(const struct spot *spot, struct expression expression)
{
    for (const struct loop *loop = expression.length ? spot_outer_loop(spot) : NULL;
         loop && loop->row.function == spot->loop->row.function; loop = loop->parent) {
        struct shape shape = shape_at(expression.text, counter_of(spot, loop),
                                      spot->build.language == LANGUAGE_FORTRAN);
        if (shape.counts && !shape.skips)
            return loop;
    }
    return NULL;
}
