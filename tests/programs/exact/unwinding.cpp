// Programs that walk their own stacks.
#include "scenario.h"

#include <execinfo.h>
#include <stdexcept>

struct Cleanup {
    ~Cleanup()
    {
        work(1);
    }
};

__attribute__((noipa)) static void throw_from(int depth)
{
    Cleanup cleanup;
    if (depth == 0)
        throw std::runtime_error("deep");
    throw_from(depth - 1);
}

SCENARIO(exceptions, 1000)
{
    for (int i = 0; i < 100; i++) {
        try {
            throw_from(9);
        } catch (const std::exception &error) {
            REQUIRE(strcmp(error.what(), "deep") == 0);
        }
    }
}

static void throw_in_handler(int, siginfo_t *, void *)
{
    throw_from(0);
}

__attribute__((noipa)) static void store_to(volatile int *address)
{
    Cleanup cleanup;
    *address = 1;
}

SCENARIO(exceptions_from_faults, 20)
{
    handle(SIGSEGV, throw_in_handler, SA_NODEFER);
    for (int i = 0; i < 10; i++) {
        try {
            store_to(nullptr);
        } catch (const std::exception &) {
            puts("caught");
        }
    }
}

static volatile bool started;

static void *block(void *)
{
    Cleanup cleanup;
    started = true;
    for (;;)
        pause();
}

__attribute__((noipa)) static void spin()
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    for (;;)
        started = true;
}

static void *compute(void *)
{
    Cleanup cleanup;
    spin();
    return nullptr;
}

SCENARIO(cancelled_threads_run_destructors, 40)
{
    for (int i = 0; i < 40; i++) {
        started = false;
        pthread_t thread = start_thread(i % 2 ? block : compute, nullptr);
        while (!started)
            usleep(100);
        void *result;
        REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        REQUIRE(result == PTHREAD_CANCELED);
    }
}

static void print_frames(int, siginfo_t *, void *)
{
    void *frames[32];
    int count = backtrace(frames, 32);
    for (int i = 0; i < count; i++)
        printf("%lx\n", (uintptr_t)frames[i] % PAGE);
}

SCENARIO(backtrace_through_a_handler, 0)
{
    handle(SIGUSR1, print_frames, 0);
    raise(SIGUSR1);
}
