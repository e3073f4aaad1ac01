// Huge pages for the C library's heap, in a process that fills much of it with small allocations.
#pragma once

// Once the heap has grown large, it grows further by huge pages.
void heap_expect_growth(void);
// For base/memory.c, after each allocation.
void heap_follow_growth(void);
