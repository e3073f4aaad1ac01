// The advice to madvise that gets pages ahead of their use. It came with Linux 5.14.
#pragma once

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
