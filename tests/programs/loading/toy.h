// A toy runtime. Its adapter adds 1000 to the result of toy_double, once for each wrapping.
#pragma once

extern int toy_was_started;

int toy_double(int number);
