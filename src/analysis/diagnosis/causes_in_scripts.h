// The causes that a Python script's own lines can mend.
#pragma once

#include "analysis/diagnosis/diagnosis.h"

void script_causes_find(struct diagnosis *diagnosis);
