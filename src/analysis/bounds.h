// Which roof bounds a point. Private to the roofline.
#pragma once

#include "analysis/roofline.h"

// Sets the point's fields from `peak` on, and the roof and limit of each of its levels.
void bounds_judge(const struct analysis *analysis, struct roofline_point *point);

// The highest roof of a precision or level, or NULL.
const struct roof *bounds_fastest(const roof_list *roofs, const char *name);
