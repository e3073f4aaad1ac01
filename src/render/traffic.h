// Memory traffic and its background, as text.
#pragma once

#include "analysis/traffic.h"
#include "render/page.h"

// The table with bars, the verdict and the notes. `host` may be NULL.
void render_traffic(struct page *page, const struct memory_traffic *traffic, const char *host);
// One sentence, for a summary, on the `which` machine.
void render_traffic_in_brief(struct page *page, const struct memory_traffic *traffic,
                             const char *which);
void render_background(struct page *page, const background *points);
