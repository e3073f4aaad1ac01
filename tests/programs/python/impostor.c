// lint: -DVERSION=0
// Exports what fathom looks for in CPython, with the version VERSION, and fills it with pointers
// that lead nowhere, into themselves, or to other such pointers.
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <sys/syscall.h>

enum {
    WORDS = 512,
    TID_WORD = 20, // native_thread_id in 3.11
};

const unsigned long Py_Version = VERSION;
volatile uintptr_t runtime[WORDS] __asm__("_PyRuntime");

void *PyGILState_GetThisThreadState(void);

void *PyGILState_GetThisThreadState(void)
{
    return NULL;
}

static uintptr_t wild_pointer(void)
{
    static uint64_t state = 1;
    static const char code[] = "code";
    state = state * 6364136223846793005U + 1442695040888963407U;
    switch (state >> 60) {
    case 0:
        return state;
    case 1:
        return 8;
    case 2:
    case 3:
        return (uintptr_t)code;
    default:
        return (uintptr_t)runtime;
    }
}

int main(void)
{
    uintptr_t tid = (uintptr_t)syscall(SYS_gettid);
    while (clock() < CLOCKS_PER_SEC / 5) {
        for (int i = 0; i < 4000 * WORDS; i++)
            runtime[i % WORDS] = i % WORDS == TID_WORD ? tid : wild_pointer();
    }
    puts("unharmed");
}
