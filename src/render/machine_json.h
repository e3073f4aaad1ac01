// The machine's figures as JSON values, each a new reference. docs/memory.md lists the keys.
#pragma once

#include "analysis/traffic.h"
#include "catalog/check.h"
#include "render/values.h"

json_t *value_traffic(const struct memory_traffic *traffic);
json_t *value_background(const background *points);
json_t *value_roofs(const roof_list *roofs);
json_t *value_checks(const check_list *checks);
