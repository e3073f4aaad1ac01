// Where each process and thread ran.
#pragma once

#include "render/page.h"
#include "render/records.h"

void section_placement(struct page *page, const struct analysis *analysis, size_t rows);
