// The translator as a program. It is exec'd in place of the measured one, which it then loads.
#pragma once

#include <stdint.h>

// `top` is the stack that the kernel made.
_Noreturn void start_main(uint64_t *top);
