// `fathom peak` and `fathom mem --check`, as text.
#pragma once

#include "base/machine_figures.h"
#include "catalog/check.h"
#include "render/page.h"

void render_roofs(struct page *page, const roof_list *roofs);
void render_checks(struct page *page, const check_list *checks);
