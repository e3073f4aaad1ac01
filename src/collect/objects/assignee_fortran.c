// Reads the list of an `allocate` statement. Compilers give its code the number of any of its
// lines.
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/code/source_text.h"
#include "collect/objects/assignee.h"

#define KEYWORD "allocate("

// The statement that holds the line, in lower case, without blanks and comments.
static void read_statement(const char *at, uint32_t wanted, bool is_fixed_form, char *statement)
{
    char *end = statement;
    bool is_continued = false;
    for (uint32_t line = 1; *at; line++) {
        size_t length = strcspn(at, "!\n"), first = 0;
        bool is_comment = strspn(at, " \t\r") >= length || (is_fixed_form && strchr("cC*", *at));
        if (is_fixed_form && !is_comment) {
            is_continued = strspn(at, " ") == CONTINUATION_COLUMN && at[CONTINUATION_COLUMN] != '0';
            first = is_continued ? CONTINUATION_COLUMN + 1 : 0;
        }
        if (!is_comment && !is_continued && line > wanted)
            break;
        if (!is_comment && !is_continued)
            end = statement;
        for (size_t i = first; i < length && !is_comment; i++) {
            if (isspace((unsigned char)at[i]))
                continue;
            is_continued = at[i] == '&';
            if (!is_continued)
                *end++ = (char)tolower((unsigned char)at[i]);
        }
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    *end = '\0';
}

// Takes `a` from `a(n)`, and `grid()%u` from `grid(i)%u(n)`. Gives the end of the item.
static const char *read_item(struct assignee *assignee, const char *at)
{
    char name[LONGEST_ASSIGNEE + 3];
    size_t length = 0;
    bool is_variable = true;
    for (int depth = 0; *at && (depth || (*at != ',' && *at != ')')); at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth || length >= LONGEST_ASSIGNEE)
            continue;
        if (*at == ':') { // what came before was a type
            length = 0;
        } else if (at[0] == ')' && at[1] == '%') {
            name[length++] = '(';
            name[length++] = ')';
        } else if (is_word_character(*at) || *at == '%') {
            name[length++] = *at;
        } else {
            is_variable &= *at == ')' || *at == ']'; // and not an option such as `stat=`
        }
    }
    name[length] = '\0';
    if (*at && is_variable && length && length < LONGEST_ASSIGNEE)
        assignee_add(assignee, name);
    return at;
}

void assignee_read_fortran(struct assignee *assignee, const char *text, uint32_t line,
                           bool is_fixed_form)
{
    CLEANUP_FREE char *statement = memory_zeroed(strlen(text) + 1, 1);
    read_statement(text, line, is_fixed_form, statement);
    for (const char *at = statement; (at = strstr(at, KEYWORD));) {
        bool is_keyword =
            at == statement || !(isalpha((unsigned char)at[-1]) || strchr("_%", at[-1]));
        at += strlen(KEYWORD);
        while (is_keyword && *(at = read_item(assignee, at)) == ',')
            at++;
    }
}
