#include "cli/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/stop_request.h"
#include "cli/terminal.h"

// The cursor goes back to where it was, and the line never wraps. So a last line that the program
// left unfinished stays whole.
#define HOLD_CURSOR "\0337\033[?7l"
#define RELEASE_CURSOR "\033[?7h\0338"
#define ERASE_REST "\033[K"

enum {
    SILENT_SECONDS = 2
};

static struct {
    bool is_running;
    pthread_t thread;
    struct stop_request stop;
    _Atomic(const char *) step;
} progress;

// Without stdio or the heap, whose locks a fork in the main thread must not find taken.
static bool draw(const char *text, size_t length)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && write(STDERR_FILENO, text, length) > 0;
}

static void *tick(void *unused)
{
    uint64_t start_ns = clock_monotonic_ns();
    bool is_shown = false;
    for (int seconds = SILENT_SECONDS;
         stop_request_sleep_until(&progress.stop, start_ns + seconds * UINT64_C(1000000000));
         seconds++) {
        char line[128];
        int length = snprintf(line, sizeof line,
                              HOLD_CURSOR "fathom: %.60s (%d s)" ERASE_REST RELEASE_CURSOR,
                              progress.step, seconds);
        is_shown |= draw(line, (size_t)length);
    }
    if (is_shown)
        draw(ERASE_REST, sizeof ERASE_REST - 1);
    return unused;
}

// A pager at the other end of a pipe would share the terminal.
static bool is_wanted(void)
{
    struct stat output = {0};
    fstat(STDOUT_FILENO, &output);
    return terminal_takes_controls(stderr) && !S_ISFIFO(output.st_mode) &&
           !S_ISSOCK(output.st_mode);
}

void progress_begin(const char *step)
{
    progress.step = step;
    if (progress.is_running || !is_wanted())
        return;
    progress.stop = (struct stop_request){0};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    progress.is_running = pthread_create(&progress.thread, NULL, tick, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_yield_to(FILE *out)
{
    progress.step = "writing";
    if (progress.is_running && isatty(fileno(out)))
        progress_end();
}

void progress_end(void)
{
    if (!progress.is_running)
        return;
    stop_request_make(&progress.stop);
    pthread_join(progress.thread, NULL);
    progress.is_running = false;
}

static void begin_finishing(void)
{
    progress_begin("writing the profile");
}

void (*progress_for_end_of_run(void))(void)
{
    return is_wanted() ? begin_finishing : NULL;
}
