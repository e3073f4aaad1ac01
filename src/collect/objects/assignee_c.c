// Looks on the line for a call that allocates, a container that grows or an object that is
// constructed, and goes back from there to the variable. Macros are not expanded.
#include <fnmatch.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/code/source_text.h"
#include "collect/objects/assignee.h"

enum {
    LINES_BEFORE = 8,  // in which the statement may begin
    LINES_AFTER = 200, // in which the function may return the variable
    MOST_TOKENS = 4000,
    MARGIN = 4,
};

static const char *const allocating =
    "@(*alloc*|*memalign|new|make_unique*|make_shared*|mmap?(64)|str?(n)dup|vector|valarray)";
static const char *const growing = "@(resize|reserve|assign|insert|append|push?(_back|_front)|?("
                                   "try_)emplace?(_back|_front)|reset)";
static const char *const keywords = "@(return|co_return|new|delete|else|do|throw|case)";

// Empty tokens stand before the first and after the last, so that looking around needs no check.
struct token {
    const char *text;
    size_t length;
    uint32_t line;
};

typedef ARRAY(struct token) token_list;

static token_list read_tokens(const char *at, uint32_t wanted)
{
    token_list tokens = {0};
    for (int i = 0; i < MARGIN; i++)
        *array_push(&tokens) = (struct token){.text = ""};
    for (uint32_t line = 1; *at && line < wanted + LINES_AFTER && tokens.count < MOST_TOKENS;) {
        const char *end = starts_with(at, "->") || starts_with(at, "::") ? at + 2 : c_token_end(at);
        bool is_code = !isspace((unsigned char)*at) && *at != '#' && (*at != '/' || end == at + 1);
        if (is_code && line + LINES_BEFORE >= wanted)
            *array_push(&tokens) = (struct token){at, (size_t)(end - at), line};
        // A brace in the first column ends the function.
        if (line >= wanted && starts_with(at, "\n}"))
            break;
        for (; at < end; at++)
            line += *at == '\n';
    }
    for (int i = 0; i < MARGIN; i++)
        *array_push(&tokens) = (struct token){.text = ""};
    return tokens;
}

static bool is(const struct token *token, const char *text)
{
    return token->length == strlen(text) && starts_with(token->text, text);
}

static bool is_one_of(const struct token *token, const char *characters)
{
    return token->length == 1 && strchr(characters, *token->text);
}

static bool is_name(const struct token *token)
{
    return is_word_character(*token->text) && !isdigit((unsigned char)*token->text) &&
           token->length < LONGEST_ASSIGNEE && is_word_character(token->text[token->length - 1]);
}

static bool matches(const struct token *token, const char *pattern)
{
    char word[LONGEST_ASSIGNEE] = "";
    if (!is_name(token))
        return false;
    memcpy(word, token->text, token->length);
    return fnmatch(pattern, word, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

// The other one of a pair of brackets, or else the nearest empty token.
static const struct token *partner(const struct token *at)
{
    static const char brackets[] = "()[]{}<>";
    size_t index = (size_t)(strchr(brackets, *at->text) - brackets);
    for (int depth = 0; at->length; at += index % 2 ? -1 : 1) {
        depth += (*at->text == brackets[index]) - (*at->text == brackets[index ^ 1]);
        if (!depth)
            break;
    }
    return at;
}

// Adds what ends at `last`, such as `a`, `m->rows[i]` or the `(*a)[N]` of a declaration.
static void add_target(struct assignee *assignee, const struct token *last)
{
    const struct token *first = last;
    for (;; first -= 2) {
        while (is(first, "]"))
            first = partner(first) - 1;
        if (is(first, ")") && is_name(first - 1) && is(partner(first) + 1, "*"))
            last = --first;
        if (!is_name(first))
            return;
        if (!(is(first - 1, ".") || is(first - 1, "->") || is(first - 1, "::")) ||
            is(first - 2, "this"))
            break;
    }
    char name[2 * LONGEST_ASSIGNEE + 2] = "";
    for (; first <= last && strlen(name) < LONGEST_ASSIGNEE; first++) {
        memcpy(strchr(name, '\0'), first->text, first->length);
        if (is(first, "["))
            first = partner(first) - 1;
    }
    if (first > last)
        assignee_add(assignee, name);
}

static bool add_receiver(struct assignee *assignee, const struct token *method)
{
    bool grows = (is(method - 1, ".") || is(method - 1, "->")) && matches(method, growing);
    if (grows)
        add_target(assignee, method - 2);
    return grows;
}

// What stands before the list of which `name` is a part: the type of `T a(n), b(n)`, or the colon
// before a constructor's initializers.
static const struct token *before_list(const struct token *name)
{
    while (is(name - 1, ",") && is_one_of(name - 2, ")}") && is_name(partner(name - 2) - 1))
        name = partner(name - 2) - 1;
    return name - 1;
}

static bool is_constructed(const struct token *name)
{
    const struct token *type = before_list(name);
    bool is_template = is(type, ">") && is_name(partner(type) - 1) &&
                       partner(type)->line == type->line && partner(type)->length;
    if (!is_name(name) || !(is_template || (is_name(type) && !matches(type, keywords))))
        return false;
    return is_one_of(name + 1, "({") ? is_one_of(partner(name + 1) + 1, ",;")
                                     : is_template && is(name + 1, "=");
}

static bool is_initializer(const struct token *name)
{
    const struct token *colon = before_list(name);
    return is(colon, ":") && is(colon - 1, ")");
}

// The line of one initializer among several may be that of another.
static bool is_only_initializer(const struct token *name)
{
    return is(name - 1, ":") && is_initializer(name) && is_name(name) &&
           is_one_of(name + 1, "({") && is(partner(name + 1) + 1, "{");
}

// Goes back from a call, over casts, to where its result goes.
static void follow_result(struct assignee *assignee, const struct token *call)
{
    const struct token *at = call - 1;
    while (at->length && !is_one_of(at, ";{},=") && !is(at, "return") &&
           !(is(at, "(") && is_name(at - 1) && !is(at - 1, "return")))
        at = (is_one_of(at, ")]") ? partner(at) : at) - 1;
    assignee->is_returned |= is(at, "return");
    if (is(at, "=") || (is(at, "(") && !add_receiver(assignee, at - 1) && is_initializer(at - 1)))
        add_target(assignee, at - 1);
}

static void add_first_argument(struct assignee *assignee, const struct token *at)
{
    bool is_address = false;
    for (; at->length && !is(at, ","); at++)
        is_address |= is(at, "&");
    do
        at--;
    while (is(at, ")"));
    if (is_address)
        add_target(assignee, at);
}

static void read_word(struct assignee *assignee, const struct token *word)
{
    bool is_called = is(word + 1, "(");
    if (is_called && is(word, "posix_memalign"))
        add_first_argument(assignee, word + 2);
    else if (is_constructed(word) || is_only_initializer(word))
        add_target(assignee, word);
    else if ((is_called || is(word + 1, "<") || is(word, "new")) && matches(word, allocating))
        follow_result(assignee, word);
    else if (is_called)
        add_receiver(assignee, word);
}

static bool returns(const struct token *at, const char *name)
{
    const struct token *before = is(at - 1, ")") ? partner(at - 1) - 1 : at - 1;
    return is(at, name) && is(before, "return") && is(at + 1, ";");
}

void assignee_read_c(struct assignee *assignee, const char *text, uint32_t line, const char *callee)
{
    token_list tokens = read_tokens(text, line);
    array_for_each (token, &tokens) {
        if (!is_name(token))
            continue;
        if (token->line == line && !callee)
            read_word(assignee, token);
        else if (token->line == line && is(token, callee))
            follow_result(assignee, token);
        if (assignee->names && returns(token, assignee->names))
            assignee->is_returned = true;
    }
    array_deinit(&tokens);
}
