// Finds the loops of C and C++ by their keywords and brackets. Macros are not expanded, and both
// sides of an #if are read, so a statement that never closes is left out.
#include "base/macros.h"
#include "base/text.h"
#include "collect/code/loop_statements.h"
#include "collect/code/source_text.h"

enum {
    DEEPEST_STATEMENT = 64, // without braces
};

// Punctuation stands for itself.
enum token_kind {
    TOKEN_END = 0,
    TOKEN_LOOP = 256, // for, while
    TOKEN_DO,
    TOKEN_IF, // and switch
    TOKEN_ELSE,
    TOKEN_OTHER,
};

struct token {
    int kind;
    uint32_t line;
    uint32_t directive_line; // of the first OpenMP directive since the token before, or 0
    uint32_t closer;         // of an opening bracket, or 0
};

typedef ARRAY(struct token) token_list;

// Gives the end of the token, comment or directive at `at`. `kind` stays as it is for the last two.
static const char *read_token(const char *at, int *kind)
{
    static const struct {
        const char *word;
        int kind;
    } keywords[] = {{"for", TOKEN_LOOP}, {"while", TOKEN_LOOP}, {"do", TOKEN_DO},
                    {"if", TOKEN_IF},    {"switch", TOKEN_IF},  {"else", TOKEN_ELSE}};
    const char *end = c_token_end(at);
    size_t length = (size_t)(end - at);
    if (strchr("(){};", *at))
        *kind = (unsigned char)*at;
    if (!is_word_character(*at))
        return end;
    *kind = TOKEN_OTHER;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strncmp(at, keywords[i].word, length) == 0 && !keywords[i].word[length])
            *kind = keywords[i].kind;
    return end;
}

static bool is_openmp_directive(const char *at)
{
    at += 1 + strspn(at + 1, " \t");
    return starts_with(at, "pragma") && starts_with(at + 6 + strspn(at + 6, " \t"), "omp");
}

static void match_brackets(token_list *tokens)
{
    ARRAY(uint32_t) open = {0};
    for (uint32_t i = 0; i < tokens->count; i++) {
        int kind = tokens->items[i].kind;
        if (kind == '(' || kind == '{')
            *array_push(&open) = i;
        else if ((kind == ')' || kind == '}') && open.count)
            tokens->items[open.items[--open.count]].closer = i;
    }
    array_deinit(&open);
}

// Three tokens of kind TOKEN_END follow the last, so that looking ahead needs no check.
static token_list read_tokens(const char *at)
{
    token_list tokens = {0};
    for (struct token next = {.line = 1}; *at;) {
        if (*at == '#' && !next.directive_line && is_openmp_directive(at))
            next.directive_line = next.line;
        const char *end = read_token(at, &next.kind);
        if (next.kind) {
            *array_push(&tokens) = next;
            next = (struct token){.line = next.line};
        }
        for (; at < end; at++)
            next.line += *at == '\n';
    }
    match_brackets(&tokens);
    for (int i = 0; i < 3; i++)
        array_push(&tokens);
    return tokens;
}

// The parenthesis that ends the condition after a keyword, or 0.
static uint32_t condition_end(const struct token *tokens, uint32_t keyword)
{
    const struct token *open = &tokens[keyword + 1];
    open += tokens[keyword].kind == TOKEN_IF && open->kind == TOKEN_OTHER; // if constexpr
    return open->kind == '(' ? open->closer : 0;
}

static uint32_t expression_end(const struct token *tokens, uint32_t at)
{
    for (; tokens[at].kind && tokens[at].kind != '}'; at++) {
        // Braces after a parenthesis are the body of a macro that is written like a loop.
        if (tokens[at].kind == '{' && tokens[at - 1].kind == ')')
            return tokens[at].closer;
        if (tokens[at].kind == ';')
            return at;
        at = MAX_OF(at, tokens[at].closer);
    }
    return 0;
}

// The last token of the statement that starts at `at`, or 0.
static uint32_t statement_end(const struct token *tokens, uint32_t at, int depth)
{
    int kind = tokens[at].kind;
    if (kind == '{' || depth > DEEPEST_STATEMENT)
        return tokens[at].closer;
    if (kind != TOKEN_DO && kind != TOKEN_LOOP && kind != TOKEN_IF)
        return expression_end(tokens, at);
    uint32_t before_body = kind == TOKEN_DO ? at : condition_end(tokens, at);
    uint32_t end =
        before_body || kind == TOKEN_DO ? statement_end(tokens, before_body + 1, depth + 1) : 0;
    if (end && kind == TOKEN_DO)
        return tokens[end + 1].kind == TOKEN_LOOP ? statement_end(tokens, end + 1, depth + 1) : 0;
    if (end && kind == TOKEN_IF && tokens[end + 1].kind == TOKEN_ELSE)
        return statement_end(tokens, end + 2, depth + 1);
    return end;
}

void loop_statements_read_c(struct loop_statements *statements, const char *text)
{
    token_list tokens = read_tokens(text);
    for (uint32_t i = 0; i < tokens.count; i++) {
        const struct token *token = &tokens.items[i];
        bool is_do = token->kind == TOKEN_DO;
        uint32_t end = is_do || token->kind == TOKEN_LOOP ? statement_end(tokens.items, i, 0) : 0;
        if (!end)
            continue;
        *array_push(&statements->all) = (struct loop_statement){
            .directive_line = token->directive_line ?: token->line,
            .line = token->line,
            .control_last_line = is_do ? 0 : tokens.items[condition_end(tokens.items, i)].line,
            .last_line = tokens.items[end].line,
        };
        // The `while` that ends a `do` begins no loop. Nothing reads it again: statements that hold
        // it began earlier, and those inside the `do` end before it.
        if (is_do)
            tokens.items[statement_end(tokens.items, i + 1, 1) + 1].kind = TOKEN_OTHER;
    }
    array_deinit(&tokens);
}
