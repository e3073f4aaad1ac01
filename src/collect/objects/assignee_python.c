// The names on the left of a line's assignments: `u = ...`, `self.u = ...`, `a, b = ...` and
// `u: T = ...`. What is assigned to an element or a slice is only a temporary, and has no name.
#include <ctype.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/objects/assignee.h"

static bool is_in_target(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80 || (c && strchr("_., \t", c));
}

// After these keywords a colon begins another statement. Elsewhere it begins an annotation.
static bool opens_block(const char *start)
{
    start += strspn(start, " \t");
    const char *end = start;
    while (is_in_target(*end) && !strchr(", \t", *end))
        end++;
    CLEANUP_FREE char *word = text_format("%.*s", (int)(end - start), start);
    return fnmatch("@(if|elif|else|for|while|with|try|except|finally|def|class|async|case)", word,
                   FNM_EXTMATCH) == 0;
}

static void read_statement(struct assignee *assignee, const char *start)
{
    const char *end = start;
    while (is_in_target(*end))
        end++;
    bool is_assigned = end[0] == '=' || (end[0] == ':' && !opens_block(start));
    if (!is_assigned || end[1] == '=' || end - start > LONGEST_ASSIGNEE)
        return;
    CLEANUP_FREE char *targets = text_format("%.*s", (int)(end - start), start);
    char *rest = targets;
    for (char *target; (target = strtok_r(rest, ",", &rest));) {
        const char *name = text_trim(target, " \t");
        if (*name && !strpbrk(name, " \t"))
            assignee_add(assignee, name);
    }
}

// Where the string that begins at `at` ends.
static const char *past_string(const char *at)
{
    const char quote[] = {*at, *at, *at, '\0'};
    size_t length = starts_with(at, quote) ? 3 : 1;
    for (at += length; *at && strncmp(at, quote, length) != 0; at++)
        at += *at == '\\' && at[1];
    return *at ? at + length : at;
}

// Brackets may have been opened on an earlier line, and `name=value` is an argument there.
void assignee_read_python(struct assignee *assignee, const char *text, uint32_t line)
{
    uint32_t at_line = 1;
    int depth = 0;
    for (const char *at = text, *statement = text; *at && at_line <= line;) {
        if (at == statement && at_line == line)
            read_statement(assignee, at);
        const char *next = at + 1;
        if (*at == '#')
            next = at + strcspn(at, "\n");
        else if (*at == '"' || *at == '\'')
            next = past_string(at);
        else if (starts_with(at, "\\\n") || starts_with(at, "\\\r\n"))
            next = strchr(at, '\n') + 1;
        depth += (strchr("([{", *at) != NULL) - (depth && strchr(")]}", *at));
        if (!depth && (strchr("\n;", *at) || (*at == ':' && opens_block(statement))))
            statement = next;
        for (; at < next; at++)
            at_line += *at == '\n';
    }
}
