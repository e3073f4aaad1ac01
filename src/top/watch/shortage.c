#include "top/watch/shortage.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/cleanup.h"

enum {
    RESERVED_DESCRIPTORS = 8
};

// Only trying tells: the free numbers need not be adjacent.
bool descriptors_are_free(size_t count)
{
    ARRAY(int) trials = {0};
    for (int fd; trials.count < count && (fd = open("/", O_PATH | O_CLOEXEC)) >= 0;)
        *array_push(&trials) = fd;
    bool suffice = trials.count == count;
    array_for_each (fd, &trials)
        close(*fd);
    array_deinit(&trials);
    return suffice;
}

bool descriptors_suffice(size_t count)
{
    return descriptors_are_free(count + RESERVED_DESCRIPTORS);
}
