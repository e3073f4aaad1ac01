#include "exact/kernel/call_outputs.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "exact/program_memory.h"

enum {
    LARGEST_STRUCTURE = 256, // among the small outputs below
    MOST_VECTORS = 1024,     // the kernel refuses more
};

enum output_form {
    FORM_NONE,
    FORM_BYTES,
    FORM_EVENTS,
    FORM_VECTORS,
    FORM_MESSAGE,
    FORM_MESSAGES,
};

struct outputs {
    uint16_t number;
    uint8_t form;
    uint8_t buffer; // the argument that has that form; the one after it is its length
    uint8_t small;  // a bit for each other argument that points to an output
};

#define ARGUMENT(n) (1U << (n))

static const struct outputs known[] = {
    {SYS_read, FORM_BYTES, 1, 0},
    {SYS_pread64, FORM_BYTES, 1, 0},
    {SYS_recvfrom, FORM_BYTES, 1, ARGUMENT(4) | ARGUMENT(5)},
    {SYS_getdents, FORM_BYTES, 1, 0},
    {SYS_getdents64, FORM_BYTES, 1, 0},
    {SYS_getrandom, FORM_BYTES, 0, 0},
    {SYS_msgrcv, FORM_BYTES, 1, 0},
    {SYS_mq_timedreceive, FORM_BYTES, 1, ARGUMENT(3)},
    {SYS_epoll_wait, FORM_EVENTS, 1, 0},
    {SYS_epoll_pwait, FORM_EVENTS, 1, 0},
    {SYS_epoll_pwait2, FORM_EVENTS, 1, 0},
    {SYS_readv, FORM_VECTORS, 1, 0},
    {SYS_preadv, FORM_VECTORS, 1, 0},
    {SYS_preadv2, FORM_VECTORS, 1, 0},
    {SYS_vmsplice, FORM_VECTORS, 1, 0},
    {SYS_process_vm_readv, FORM_VECTORS, 1, 0},
    {SYS_process_vm_writev, FORM_VECTORS, 3, 0}, // a process may name itself
    {SYS_recvmsg, FORM_MESSAGE, 1, 0},
    {SYS_recvmmsg, FORM_MESSAGES, 1, ARGUMENT(4)},
    {SYS_accept, .small = ARGUMENT(1) | ARGUMENT(2)},
    {SYS_accept4, .small = ARGUMENT(1) | ARGUMENT(2)},
    {SYS_wait4, .small = ARGUMENT(1) | ARGUMENT(3)},
    {SYS_waitid, .small = ARGUMENT(2) | ARGUMENT(4)},
    {SYS_rt_sigtimedwait, .small = ARGUMENT(1)},
    {SYS_nanosleep, .small = ARGUMENT(1)},
    {SYS_clock_nanosleep, .small = ARGUMENT(3)},
    {SYS_select, .small = ARGUMENT(1) | ARGUMENT(2) | ARGUMENT(3) | ARGUMENT(4)},
    {SYS_pselect6, .small = ARGUMENT(1) | ARGUMENT(2) | ARGUMENT(3) | ARGUMENT(4)},
    {SYS_setitimer, .small = ARGUMENT(2)},
    {SYS_timer_settime, .small = ARGUMENT(3)},
    {SYS_timerfd_settime, .small = ARGUMENT(3)},
    {SYS_prlimit64, .small = ARGUMENT(3)},
    {SYS_sendfile, .small = ARGUMENT(2)},
    {SYS_splice, .small = ARGUMENT(1) | ARGUMENT(3)},
    {SYS_copy_file_range, .small = ARGUMENT(1) | ARGUMENT(3)},
    {SYS_clone, .small = ARGUMENT(2) | ARGUMENT(3)},
};

struct search {
    call_output_test *test;
    void *state;
};

static bool passes(struct search search, uint64_t start, uint64_t size)
{
    return start && size &&
           search.test((struct range){start, start + MIN_OF(size, UINT64_MAX - start)},
                       search.state);
}

static bool any_vector(struct search search, uint64_t address, uint64_t count)
{
    struct iovec vector;
    for (uint64_t i = 0; i < MIN_OF(count, (uint64_t)MOST_VECTORS) &&
                         program_read(&vector, address + i * sizeof vector, sizeof vector);
         i++) {
        if (passes(search, (uint64_t)vector.iov_base, vector.iov_len))
            return true;
    }
    return false;
}

static bool any_message(struct search search, uint64_t address, uint64_t count)
{
    struct msghdr head;
    for (uint64_t i = 0;
         i < MIN_OF(count, (uint64_t)MOST_VECTORS) && program_read(&head, address, sizeof head);
         i++, address += sizeof(struct mmsghdr)) {
        if (passes(search, address, sizeof(struct mmsghdr)) ||
            passes(search, (uint64_t)head.msg_name, head.msg_namelen) ||
            passes(search, (uint64_t)head.msg_control, head.msg_controllen) ||
            any_vector(search, (uint64_t)head.msg_iov, head.msg_iovlen))
            return true;
    }
    return false;
}

static bool any_in_buffer(struct search search, const struct syscall *call,
                          const struct outputs *outputs)
{
    uint64_t address = call->arguments[outputs->buffer];
    uint64_t length = call->arguments[outputs->buffer + 1];
    switch ((enum output_form)outputs->form) {
    case FORM_BYTES:
        // The length of a System V message leaves out its type.
        return passes(search, address, length + (call->number == SYS_msgrcv ? sizeof(long) : 0));
    case FORM_EVENTS:
        return passes(search, address, (uint32_t)length * sizeof(struct epoll_event));
    case FORM_VECTORS:
        return any_vector(search, address, length);
    case FORM_MESSAGE:
        return any_message(search, address, 1);
    case FORM_MESSAGES:
        return any_message(search, address, (uint32_t)length);
    case FORM_NONE:
        break;
    }
    return false;
}

bool call_outputs_any(const struct syscall *call, call_output_test *test, void *state)
{
    const struct search search = {test, state};
    const struct outputs *outputs = known;
    while (outputs < known + COUNT_OF(known) && outputs->number != call->number)
        outputs++;
    if (outputs == known + COUNT_OF(known))
        return false;
    for (unsigned i = 0; i < COUNT_OF(call->arguments); i++) {
        if (outputs->small & ARGUMENT(i) && passes(search, call->arguments[i], LARGEST_STRUCTURE))
            return true;
    }
    return any_in_buffer(search, call, outputs);
}

bool call_outputs_are_unknown(const struct syscall *call)
{
    return call->number == SYS_io_submit || call->number == SYS_io_uring_enter ||
           call->number == SYS_io_uring_register;
}
