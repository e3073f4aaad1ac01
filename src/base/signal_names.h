// The names of signals, which glibc gives only from 2.32 on.
#pragma once

// "SIGSEGV" and so on, or NULL for a signal that has only a number.
const char *signal_name(int number);
