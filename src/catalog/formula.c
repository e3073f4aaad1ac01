#include "catalog/formula.h"

#include <ctype.h>
#include <math.h>

#include "catalog/names.h"

enum {
    DEEPEST_NESTING = 32,
    MOST_NODES = 500,
};

enum operation {
    NUMBER,
    NAME,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MINIMUM,
    MAXIMUM,
    ELSE,
};

struct formula_node {
    enum operation operation;
    long double number;
    size_t name;        // its place in the formula's names
    const char *reason; // what a division gives when its divisor is zero
    const struct formula_node *left, *right;
};

// By precedence, the loosest first.
static const struct infix {
    const char *token;
    enum operation operation;
    int precedence;
} infixes[] = {
    {"else", ELSE, 1}, {"+", ADD, 2}, {"-", SUBTRACT, 2}, {"*", MULTIPLY, 3}, {"/", DIVIDE, 3},
};

struct parser {
    const char *next;
    struct arena *arena;
    struct formula *formula;
    unsigned nesting;
};

static struct error *parse_expression(struct parser *parser, int precedence,
                                      const struct formula_node **result);

static bool accept(struct parser *parser, const char *token)
{
    const char *start = parser->next + strspn(parser->next, " ");
    size_t length = strlen(token);
    if (strncmp(start, token, length) != 0 || (name_length(token) && name_length(start) != length))
        return false;
    parser->next = start + length;
    return true;
}

static struct error *expected(const struct parser *parser, const char *what)
{
    const char *rest = parser->next + strspn(parser->next, " ");
    if (*rest == '\0')
        return error_create("expected %s at the end of the formula", what);
    return error_create("expected %s before '%.24s'", what, rest);
}

static struct error *expect(struct parser *parser, const char *token, const char *quoted)
{
    return accept(parser, token) ? NULL : expected(parser, quoted);
}

static struct error *add_node(struct parser *parser, struct formula_node node,
                              const struct formula_node **result)
{
    if (++parser->formula->node_count > MOST_NODES)
        return error_create("the formula has more than %d terms and operators", MOST_NODES);
    *result =
        memcpy(arena_zeroed(parser->arena, 1, sizeof(struct formula_node)), &node, sizeof node);
    return NULL;
}

static struct error *parse_name(struct parser *parser, size_t length, bool is_event,
                                const struct formula_node **result)
{
    const char *name = arena_format(parser->arena, "%.*s", (int)length, parser->next);
    parser->next += length;
    if (!is_event && accept(parser, "("))
        return error_create("unknown function '%s'; there are min and max", name);
    struct formula_node node = {.operation = NAME, .name = parser->formula->names.count};
    *array_push(&parser->formula->names) = (struct term){.text = name, .is_event = is_event};
    return add_node(parser, node, result);
}

static struct error *parse_event(struct parser *parser, const struct formula_node **result)
{
    size_t length = strcspn(parser->next, "} ");
    if (length == 0)
        return expected(parser, "an event");
    TRY(parse_name(parser, length, true, result));
    return expect(parser, "}", "'}'");
}

static struct error *parse_number(struct parser *parser, const struct formula_node **result)
{
    char *end;
    long double number = strtold(parser->next, &end);
    if (end == parser->next || !isfinite((double)number))
        return expected(parser, "a finite number");
    parser->next = end;
    return add_node(parser, (struct formula_node){.operation = NUMBER, .number = number}, result);
}

static struct error *parse_arguments(struct parser *parser, enum operation function,
                                     const struct formula_node **result)
{
    struct formula_node node = {.operation = function};
    TRY(expect(parser, "(", "'('"));
    TRY(parse_expression(parser, 0, &node.left));
    TRY(expect(parser, ",", "','"));
    TRY(parse_expression(parser, 0, &node.right));
    TRY(expect(parser, ")", "')'"));
    return add_node(parser, node, result);
}

static struct error *parse_operand(struct parser *parser, const struct formula_node **result)
{
    if (accept(parser, "(")) {
        TRY(parse_expression(parser, 0, result));
        return expect(parser, ")", "')'");
    }
    if (accept(parser, "-")) {
        static const struct formula_node zero = {.operation = NUMBER};
        struct formula_node node = {.operation = SUBTRACT, .left = &zero};
        TRY(parse_expression(parser, infixes[COUNT_OF(infixes) - 1].precedence, &node.right));
        return add_node(parser, node, result);
    }
    if (accept(parser, "min"))
        return parse_arguments(parser, MINIMUM, result);
    if (accept(parser, "max"))
        return parse_arguments(parser, MAXIMUM, result);
    if (accept(parser, "{"))
        return parse_event(parser, result);
    parser->next += strspn(parser->next, " ");
    if (isdigit((unsigned char)*parser->next) || *parser->next == '.')
        return parse_number(parser, result);
    if (name_length(parser->next))
        return parse_name(parser, name_length(parser->next), false, result);
    return expected(parser, "a name, a number or '('");
}

static const struct infix *accept_infix(struct parser *parser, int precedence)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].precedence > precedence && accept(parser, infixes[i].token))
            return &infixes[i];
    return NULL;
}

// Takes operators that bind more tightly than `precedence`.
static struct error *parse_expression(struct parser *parser, int precedence,
                                      const struct formula_node **result)
{
    if (++parser->nesting > DEEPEST_NESTING)
        return error_create("the formula nests more than %d deep", DEEPEST_NESTING);
    TRY(parse_operand(parser, result));
    for (const struct infix *infix; (infix = accept_infix(parser, precedence));) {
        struct formula_node node = {.operation = infix->operation, .left = *result};
        const char *right = parser->next + strspn(parser->next, " ");
        TRY(parse_expression(parser, infix->precedence, &node.right));
        if (node.operation == DIVIDE)
            node.reason = arena_format(parser->arena, "undefined, since %.*s is zero",
                                       (int)(parser->next - right), right);
        TRY(add_node(parser, node, result));
    }
    parser->nesting--;
    return NULL;
}

struct error *formula_parse(const char *text, const char *origin, struct arena *arena,
                            struct formula **formula)
{
    *formula = arena_zeroed(arena, 1, sizeof(struct formula));
    **formula = (struct formula){.text = text, .origin = origin};
    struct parser parser = {.next = text, .arena = arena, .formula = *formula};
    struct error *error = parse_expression(&parser, 0, &(*formula)->root);
    arena_keep(arena, (*formula)->names.items);
    if (!error && parser.next[strspn(parser.next, " ")])
        error = expected(&parser, "an operator");
    return error_wrap(error, "%s", origin);
}

static long double apply(enum operation operation, long double a, long double b)
{
    switch (operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    case MINIMUM:
        return MIN_OF(a, b);
    default:
        return MAX_OF(a, b);
    }
}

static struct reading evaluate(const struct formula *formula, const struct formula_node *node,
                               formula_input *input, void *context)
{
    if (node->operation == NUMBER)
        return reading_of(node->number, READING_KERNEL);
    if (node->operation == NAME)
        return input(context, &formula->names.items[node->name]);

    struct reading a = evaluate(formula, node->left, input, context);
    if (node->operation == ELSE)
        return a.reason ? evaluate(formula, node->right, input, context) : a;
    struct reading b = evaluate(formula, node->right, input, context);
    if (a.reason || b.reason)
        return a.reason ? a : b;
    if (node->operation == DIVIDE && b.value == 0)
        return reading_absent(node->reason, NULL);
    long double value = apply(node->operation, a.value, b.value);
    if (!isfinite((double)value))
        return reading_absent("the result is too large to represent", NULL);
    return reading_derive(value, a, b);
}

struct reading formula_evaluate(const struct formula *formula, formula_input *input, void *context)
{
    return evaluate(formula, formula->root, input, context);
}
