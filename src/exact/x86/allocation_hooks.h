// The code that reports calls of allocators, as exact/objects/allocations.h describes.
#pragma once

#include "exact/x86/builder.h"

// Call it before each instruction that may start a superblock or the fragment, with no register
// borrowed.
void allocation_hooks_write(struct builder *builder);
