#include "base/large_stack.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

enum {
    USUAL_SIZE = 8 << 20,
    GUARD_SIZE = 256 << 10,
};

// makecontext passes only integers.
static struct {
    int (*function)(int argc, char **argv);
    int argc;
    char **argv;
    int result;
} call;

static void make_call(void)
{
    call.result = call.function(call.argc, call.argv);
}

int large_stack_run(int (*function)(int argc, char **argv), int argc, char **argv)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= USUAL_SIZE)
        return function(argc, argv);
    char *memory = mmap(NULL, GUARD_SIZE + USUAL_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return function(argc, argv);
    mprotect(memory, GUARD_SIZE, PROT_NONE);
    call.function = function;
    call.argc = argc;
    call.argv = argv;
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = memory + GUARD_SIZE, .ss_size = USUAL_SIZE};
    callee.uc_link = &caller;
    makecontext(&callee, make_call, 0);
    swapcontext(&caller, &callee);
    munmap(memory, GUARD_SIZE + USUAL_SIZE);
    return call.result;
}
