#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/heap.h"

enum {
    SMALLEST_WITH_HUGE_PAGES = 4 << 20
};

void *memory_checked(void *allocation)
{
    if (!allocation) {
        (void)fputs("fathom: out of memory\n", stderr);
        _exit(EXIT_OWN_FAILURE);
    }
    return allocation;
}

// The faults of fresh pages would be a third of the collector's time.
static void *with_huge_pages(void *allocation, size_t size)
{
    heap_follow_growth();
    if (size >= SMALLEST_WITH_HUGE_PAGES) {
        uintptr_t before = (uintptr_t)allocation % (uintptr_t)getpagesize();
        // Up to the allocator's own end, since it can grow only a mapping that is in one piece.
        madvise((char *)allocation - before, before + malloc_usable_size(allocation),
                MADV_HUGEPAGE);
    }
    return allocation;
}

void *memory_zeroed(size_t count, size_t size)
{
    return with_huge_pages(memory_checked(calloc(MAX_OF(count, 1), size)), count * size);
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return with_huge_pages(memory_checked(reallocarray(old, MAX_OF(count, 1), size)), count * size);
}

char *text_copy(const char *text)
{
    return memory_checked(strdup(text));
}

char *text_format_list(const char *format, va_list arguments)
{
    char *text;
    return memory_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}
