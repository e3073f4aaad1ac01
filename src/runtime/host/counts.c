#include "runtime/host/counts.h"

#include <stddef.h>

struct count_source *count_source_open(void)
{
    return NULL;
}

const struct exact_counts *count_source_read(struct count_source *source)
{
    (void)source;
    return NULL;
}
