// What the memory controllers count while nothing of ours touches memory.
#pragma once

#include "sources/memory/meter.h"

// Spins in registers on none, one, half and all of the allowed CPUs, for several lengths of time.
// It takes about a second, or five if it is `thorough`.
MUST_USE struct error *background_measure(struct memory_meter *meter, bool thorough,
                                          background *points);

// The cached one, or else a quick measurement, which is kept if the machine was quiet.
MUST_USE struct error *background_obtain(struct memory_meter *meter, background *points);
