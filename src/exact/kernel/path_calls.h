// System calls on paths. To the kernel the translator is the executable; to the program, it is not.
#pragma once

#include "exact/kernel/syscalls.h"

long path_call(struct thread *thread, struct syscall *call);
