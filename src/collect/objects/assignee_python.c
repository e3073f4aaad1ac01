// The names on the left of a line's assignments: `u = ...`, `self.u = ...`, `a, b = ...`. What is
// assigned to an element or a slice is only a temporary, and has no name.
#include <ctype.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/objects/assignee.h"

static bool is_in_target(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80 || (c && strchr("_., \t", c));
}

static void read_statement(struct assignee *assignee, const char *start)
{
    const char *end = start;
    while (is_in_target(*end))
        end++;
    if (end[0] != '=' || end[1] == '=' || end - start > LONGEST_ASSIGNEE)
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
    bool starts_statement = true;
    for (const char *at = text; *at && at_line <= line;) {
        if (starts_statement && at_line == line)
            read_statement(assignee, at);
        const char *next = at + 1;
        if (*at == '#')
            next = at + strcspn(at, "\n");
        else if (*at == '"' || *at == '\'')
            next = past_string(at);
        depth += (strchr("([{", *at) != NULL) - (depth && strchr(")]}", *at));
        starts_statement = !depth && strchr("\n;:", *at);
        for (; at < next; at++)
            at_line += *at == '\n';
    }
}
