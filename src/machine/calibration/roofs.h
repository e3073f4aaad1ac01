// The roofs that a calibration gives, for a machine on which `fathom peak` has not been run.
#pragma once

#include "base/calibration.h"
#include "base/machine_figures.h"

// It adds none unless the calibration is whole.
void calibration_roofs(const struct calibration *calibration, roof_list *roofs);
