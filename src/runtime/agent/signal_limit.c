// Keeps our timers from using up the program's RLIMIT_SIGPENDING; see ledger/sample_timer.h.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "runtime/agent/agent.h"
#include "runtime/agent/threads.h"

// Says whether that has made room.
static bool give_up_timers(void)
{
    if (!agent_is_recording())
        return false;
    agent_lock();
    bool had_any = threads_give_up_timers();
    agent_unlock();
    return had_any;
}

static int after_change(int result, bool concerns_signals)
{
    if (result == 0 && concerns_signals && agent_is_recording()) {
        agent_lock();
        threads_check_signal_limit();
        agent_unlock();
    }
    return result;
}

INTERPOSED int setrlimit(__rlimit_resource_t resource, const struct rlimit *rlimits)
{
    return after_change(NEXT_DEFINITION(setrlimit)(resource, rlimits),
                        resource == RLIMIT_SIGPENDING);
}

INTERPOSED int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *new_limit,
                       struct rlimit *old_limit)
{
    return after_change(NEXT_DEFINITION(prlimit)(pid, resource, new_limit, old_limit),
                        resource == RLIMIT_SIGPENDING && new_limit);
}

INTERPOSED int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *rlimits)
{
    return after_change(NEXT_DEFINITION(setrlimit64)(resource, rlimits),
                        resource == RLIMIT_SIGPENDING);
}

INTERPOSED int prlimit64(pid_t pid, enum __rlimit_resource resource,
                         const struct rlimit64 *new_limit, struct rlimit64 *old_limit)
{
    return after_change(NEXT_DEFINITION(prlimit64)(pid, resource, new_limit, old_limit),
                        resource == RLIMIT_SIGPENDING && new_limit);
}

INTERPOSED int sigqueue(pid_t pid, int sig, const union sigval val)
{
    __auto_type queue = NEXT_DEFINITION(sigqueue);
    int result = queue(pid, sig, val);
    return result != 0 && errno == EAGAIN && give_up_timers() ? queue(pid, sig, val) : result;
}

INTERPOSED int pthread_sigqueue(pthread_t threadid, int signo, const union sigval value)
{
    __auto_type queue = NEXT_DEFINITION(pthread_sigqueue);
    int error = queue(threadid, signo, value);
    return error == EAGAIN && give_up_timers() ? queue(threadid, signo, value) : error;
}

// Before glibc 2.34 it is in librt, which a plug-in may have loaded for itself alone. And before
// 2.36, a search with RTLD_NEXT would give its oldest version, whose timer_t is another type.
static __typeof__(timer_create) *find_timer_create(void)
{
    return dlvsym(RTLD_NEXT, "timer_create", "GLIBC_2.34")
               ?: dlsym(dlopen("librt.so.1", RTLD_LAZY), "timer_create");
}

INTERPOSED int timer_create(clockid_t clock_id, struct sigevent *evp, timer_t *timerid)
{
    static __typeof__(timer_create) *create;
    if (!create)
        create = find_timer_create();
    int result = create(clock_id, evp, timerid);
    return result != 0 && errno == EAGAIN && give_up_timers() ? create(clock_id, evp, timerid)
                                                              : result;
}
