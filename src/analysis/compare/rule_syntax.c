#include <ctype.h>
#include <math.h>

#include "analysis/compare/rules.h"

struct parser {
    struct arena *arena;
    struct rule *rule;
    const char *at; // where a mistake is
};

static const char *skip_blanks(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static const char *trimmed(struct arena *arena, const char *start, const char *end)
{
    start = skip_blanks(start);
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return arena_format(arena, "%.*s", (int)MAX_OF(end - start, 0), start);
}

// A name may hold any character, so it ends at the last colon.
static struct error *parse_subject(struct parser *parser, const char *end)
{
    static const enum item_kind kinds[] = {ITEM_REGION, ITEM_FUNCTION, ITEM_MODULE, ITEM_OPERATION};
    struct rule *rule = parser->rule;
    for (size_t i = 0; i < COUNT_OF(kinds) && !rule->name; i++) {
        const char *word = item_kind_name(kinds[i]);
        size_t length = strlen(word);
        if (strncmp(parser->at, word, length) != 0 || parser->at[length] != ':')
            continue;
        parser->at += length + 1;
        const char *colon = memrchr(parser->at, ':', (size_t)(end - parser->at));
        rule->kind = kinds[i];
        rule->name = colon ? trimmed(parser->arena, parser->at, colon) : "";
        if (!*rule->name)
            return error_create("it needs a name and a quantity, as in %s:NAME:%s", word,
                                kinds[i] == ITEM_OPERATION ? "calls" : "instructions");
        parser->at = skip_blanks(colon + 1);
    }
    rule->quantity = trimmed(parser->arena, parser->at, end);
    if (!*rule->quantity)
        return error_create("a quantity is missing, such as instructions");
    const char *stray = strpbrk(rule->quantity, "<> \t");
    if (!stray)
        return NULL;
    parser->at += stray - rule->quantity;
    return error_create(strpbrk(stray, "<>")
                            ? "a rule has one comparison; repeat --fail-if for more"
                            : "a quantity is one word");
}

static struct error *parse_limit(struct parser *parser)
{
    struct rule *rule = parser->rule;
    const char *start = parser->at;
    bool has_sign = *start == '+' || *start == '-';
    parser->at = skip_blanks(start + has_sign);
    char *end;
    rule->limit = strtold(parser->at, &end) * (*start == '-' ? -1 : 1);
    if (end == parser->at || !(isdigit((unsigned char)*parser->at) || *parser->at == '.') ||
        !isfinite(rule->limit))
        return error_create("a change is missing, such as +2%% or -1000");
    parser->at = skip_blanks(end);
    rule->in_percent = *parser->at == '%';
    parser->at = skip_blanks(parser->at + rule->in_percent);
    if (*parser->at == ',')
        return error_create("a number has a decimal point, and no commas");
    if (*parser->at)
        return error_create("only %% may follow the number");
    parser->at = start;
    if (!has_sign && rule->limit != 0 && !(rule->in_percent && rule->above))
        return error_create("a rule is about a change, so its number needs + or -");
    return NULL;
}

static struct error *parse(struct parser *parser)
{
    const char *text = parser->at;
    const char *above = strrchr(text, '>'), *below = strrchr(text, '<');
    const char *sign = above && (!below || above > below) ? above : below;
    if (!sign) {
        parser->at = strchrnul(text, '=');
        return error_create(*parser->at ? "the comparisons are >, >=, < and <="
                                        : "a comparison is missing, such as >+2%%; in a shell, put "
                                          "the rule in quotes");
    }
    if (sign > text && sign[-1] == '=') {
        parser->at = sign - 1;
        return error_create("write %c= in place of =%c", *sign, *sign);
    }
    TRY(parse_subject(parser, sign));
    parser->rule->above = *sign == '>';
    parser->rule->or_equal = sign[1] == '=';
    parser->at = skip_blanks(sign + 1 + parser->rule->or_equal);
    return parse_limit(parser);
}

struct error *rule_parse(const char *text, struct arena *arena, struct rule *rule, size_t *mistake)
{
    *rule = (struct rule){.text = text, .kind = ITEM_TOTALS};
    struct parser parser = {arena, rule, skip_blanks(text)};
    struct error *error = parse(&parser);
    *mistake = (size_t)(parser.at - text);
    return error;
}
