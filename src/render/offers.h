// `fathom list` and `fathom doctor`.
#pragma once

#include <stdio.h>

#include "catalog/offer.h"
#include "render/page.h"

// Groups with no offers are left out. `details` adds formulas and the members of sets.
void render_offers(struct page *page, const struct offer_group *groups, size_t count, bool details);
void render_diagnosis(struct page *page, const struct diagnosis *diagnosis);

void render_offers_json(const struct offer_group *groups, size_t count, FILE *out);
void render_diagnosis_json(const struct diagnosis *diagnosis, FILE *out);
