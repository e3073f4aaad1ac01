// Every new thread calls __ctype_init before its routine, so we take that function's place.
#include "runtime/agent/libc_threads.h"

#include <locale.h>
#include <pthread.h>

#include "runtime/agent/agent.h"
#include "runtime/agent/patch.h"

// How glibc describes a member of a thread's descriptor to debuggers.
struct member_layout {
    uint32_t bits;
    uint32_t count;
    uint32_t offset;
};

static void (*notify)(void *(*routine)(void *));
static uint32_t routine_offset;

// The original points the thread's character tables at its locale, and so does uselocale.
static void start_in_thread(void)
{
    uselocale(uselocale(NULL));
    notify(*(void *(**)(void *))(pthread_self() + routine_offset));
}

void libc_threads_follow(void (*on_start)(void *(*routine)(void *)))
{
    const struct member_layout *routine = dlsym(RTLD_NEXT, "_thread_db_pthread_start_routine");
    if (!routine) {
        dlerror(); // the program must not find our error
        return;
    }
    notify = on_start;
    routine_offset = routine->offset;
    patch_libc("__ctype_init", start_in_thread);
}
