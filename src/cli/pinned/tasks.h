// What fathom-machine does. Each prints its result, and gives the exit status.
#pragma once

#include <stdbool.h>

int task_peak(bool json, double seconds);
int task_check(bool json, const char *counters);
