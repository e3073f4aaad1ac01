// `fathom list` and `fathom doctor`.
#pragma once

#include <stdio.h>

#include "catalog/capability.h"
#include "render/page.h"

// Groups with no capabilities are left out. `details` adds formulas and what each set contains.
void render_capabilities(struct page *page, const struct capability_group *groups, size_t count,
                         bool details);
void render_checkup(struct page *page, const struct checkup *checkup);

void render_capabilities_json(const struct capability_group *groups, size_t count, FILE *out);
void render_checkup_json(const struct checkup *checkup, FILE *out);
