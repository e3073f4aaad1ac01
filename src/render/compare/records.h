// The objects of `diff --json` and `scaling --json`, as new references.
#pragma once

#include "analysis/compare/rules.h"
#include "analysis/compare/scaling.h"
#include "render/values.h"

json_t *record_diff(const struct diff *diff, const rule_list *rules);
json_t *record_scaling(const struct scaling *scaling);
