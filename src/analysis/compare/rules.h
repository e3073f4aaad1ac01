// The rules of `fathom diff --fail-if`: [KIND:NAME:]QUANTITY (>|>=|<|<=) (+|-)NUMBER[%]
#pragma once

#include "analysis/compare/diff.h"

// Each is also an exit status, and outranks those before it.
enum outcome_of_rule {
    RULE_NOT_MET,
    RULE_MET,
    RULE_NOT_JUDGED,
};

struct rule {
    long double limit;
    const char *text;
    const char *name; // NULL for the totals
    const char *quantity;
    enum item_kind kind;
    bool above;
    bool or_equal;
    bool in_percent;

    struct change change; // unless it was not judged
    const char *reason;   // why it was not
    enum outcome_of_rule outcome;
};

typedef ARRAY(struct rule) rule_list;

// After an error, `mistake` is the offset in `text` that it is about. The rule's texts belong to
// the arena.
MUST_USE struct error *rule_parse(const char *text, struct arena *arena, struct rule *rule,
                                  size_t *mistake);

// A sentence that suggests `run --repeatable` if chance may have changed the counts, or NULL. The
// rules must have been judged.
const char *rules_suggestion(const rule_list *rules, const struct diff *diff);

// Fills in the rule's last three members.
void rule_judge(struct rule *rule, struct diff *diff);
