#include "cpython/remote.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    BLOCK_SIZE = 1024,
    BLOCK_COUNT = 127,
};

struct python_remote {
    int fd;
    uint64_t addresses[BLOCK_COUNT]; // 0 for a block that is empty
    char blocks[BLOCK_COUNT][BLOCK_SIZE];
    uint64_t stack[PYTHON_STACK_CAPACITY / sizeof(uint64_t)];
};

static bool read_remote(void *context, void *to, uint64_t from, size_t size)
{
    struct python_remote *remote = context;
    for (size_t done = 0; done < size;) {
        uint64_t address = ALIGN_DOWN(from + done, BLOCK_SIZE), at = from + done - address;
        size_t number = address / BLOCK_SIZE % BLOCK_COUNT;
        if (remote->addresses[number] != address) {
            bool is_read =
                pread(remote->fd, remote->blocks[number], BLOCK_SIZE, (off_t)address) == BLOCK_SIZE;
            remote->addresses[number] = is_read ? address : 0;
        }
        if (!remote->addresses[number])
            return false;
        size_t step = MIN_OF(size - done, BLOCK_SIZE - at);
        memcpy((char *)to + done, remote->blocks[number] + at, step);
        done += step;
    }
    return true;
}

const struct python_stack *python_remote_stack(struct python_remote **remote,
                                               const struct python_interpreter *python,
                                               int memory_fd, int32_t tid, uint64_t *thread_state)
{
    struct python_remote *own = *remote = *remote ?: memory_zeroed(1, sizeof **remote);
    own->fd = memory_fd;
    memset(own->addresses, 0, sizeof own->addresses);
    const struct python_reader reader = {python, read_remote, own};
    *thread_state = python_thread_find(&reader, tid, *thread_state);
    return python_stack_check(
        own->stack, python_stack_write(&reader, *thread_state, own->stack, sizeof own->stack));
}
