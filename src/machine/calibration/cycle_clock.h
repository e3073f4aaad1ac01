// The rate at which this core runs now. It differs from that of the time-stamp counter, and from
// what /proc/cpuinfo says, so it is measured: an addition that waits for another takes one cycle.
#pragma once

// It takes about 50 microseconds, and being preempted does not change it.
double cycle_clock_hz(void);
