// What `fathom diff` and `fathom scaling` print. docs/comparing.md lists the keys of their JSON.
#pragma once

#include "analysis/compare/rules.h"
#include "analysis/compare/scaling.h"
#include "render/compare/document.h"

void render_diff(const struct diff *diff, const rule_list *rules, struct document *document);
void render_diff_json(const struct diff *diff, const rule_list *rules, FILE *out);
// One line: the rule, its outcome and the grounds. It belongs to the page.
const char *render_rule(struct page *page, const struct rule *rule);

void render_scaling(const struct scaling *scaling, struct document *document);
void render_scaling_json(const struct scaling *scaling, FILE *out);
