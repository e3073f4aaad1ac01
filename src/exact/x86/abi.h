// What the rest of the x86-64 back end needs of its conventions, beyond exact/arch.h.
#pragma once

#include "exact/arch.h"

// Points FS at `base`, and gives its earlier value.
uint64_t abi_exchange_fs_base(uint64_t base);
