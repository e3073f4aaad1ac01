#include "cli/mem_watch.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/options.h"
#include "cli/stop_request.h"
#include "cli/terminal.h"
#include "launch/program.h"
#include "launch/relay.h"
#include "render/machine_json.h"
#include "render/traffic.h"

#define CLEAR_SCREEN "\033[H\033[J"

enum {
    NS_PER_SECOND = 1000000000
};

struct showing {
    const struct mem_watch *watch;
    unsigned long intervals;
    bool redraws;
    bool started;
    struct stop_request stop;
    struct error *error;
};

static struct error *show(struct showing *showing, double busy_cpus, const char *period)
{
    const struct mem_watch *watch = showing->watch;
    CLEANUP(traffic_deinit) struct memory_traffic traffic;
    traffic_init(&traffic, watch->traffic, busy_cpus);
    if (traffic.machine.reason)
        return error_create("no memory traffic was measured: %s", traffic.machine.reason);
    CLEANUP(page_deinit)
    struct page page = {.out = watch->out,
                        .width = terminal_width(watch->out),
                        .bold = terminal_allows_bold(watch->out),
                        .started = showing->started && !showing->redraws};
    showing->started = true;
    if (showing->redraws)
        (void)fputs(CLEAR_SCREEN, watch->out);
    if (watch->json) {
        json_t *object = value_traffic(&traffic);
        json_object_set_new(object, "period", json_string(period));
        value_print_line(object, watch->out);
    } else {
        render_traffic(&page, &traffic, NULL);
    }
    return fflush(watch->out) == 0 ? NULL : error_from_errno(errno, "cannot write the output");
}

static void *show_intervals(void *context)
{
    struct showing *showing = context;
    const struct mem_watch *watch = showing->watch;
    uint64_t length_ns = (uint64_t)(watch->interval_seconds * NS_PER_SECOND);
    uint64_t due_ns = clock_monotonic_ns();
    for (unsigned long done = 0;
         !showing->error && (!showing->intervals || done < showing->intervals); done++) {
        // After a stop, the intervals that were missed are not made up for.
        due_ns = MAX_OF(due_ns + length_ns, clock_monotonic_ns() + length_ns / 2);
        if (!stop_request_sleep_until(&showing->stop, due_ns))
            break;
        memory_meter_read(watch->meter, &watch->traffic->channels);
        showing->error = show(showing, NAN, "interval");
    }
    return NULL;
}

struct error *mem_watch_live(const struct mem_watch *watch, unsigned long intervals)
{
    struct showing showing = {
        .watch = watch,
        .intervals = intervals,
        .redraws = !intervals && !watch->json && terminal_takes_controls(watch->out),
    };
    memory_meter_restart(watch->meter);
    show_intervals(&showing);
    return showing.error;
}

static int status_of_failure(int number)
{
    return number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static _Noreturn void become(const char *path, char *const *command,
                             const struct inheritance *inheritance)
{
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
    execvp(path, command);
    int number = errno;
    _exit(command_fail(program_explain(path, number), status_of_failure(number)));
}

static double cpu_seconds_of(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           1e-6 * (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec);
}

static struct error *follow(const struct mem_watch *watch, pid_t program,
                            const struct helper *sentinel, int *wait_status)
{
    struct showing showing = {.watch = watch};
    uint64_t start_ns = clock_monotonic_ns();
    pthread_t thread;
    bool has_thread =
        watch->interval_seconds && pthread_create(&thread, NULL, show_intervals, &showing) == 0;
    struct rusage usage = {0};
    *wait_status = relay_until_end(program, sentinel, &usage);
    double busy_cpus = cpu_seconds_of(&usage) / seconds_from_ns(clock_monotonic_ns() - start_ns);
    stop_request_make(&showing.stop);
    if (has_thread)
        pthread_join(thread, NULL);
    // What spoilt an interval spoils the whole too, and is told there.
    error_destroy(showing.error);
    memory_meter_read(watch->meter, &watch->traffic->channels);
    memory_meter_totals(watch->meter, &watch->traffic->channels);
    return show(&showing, busy_cpus, "program");
}

struct error *mem_watch_program(const struct mem_watch *watch, char *const *command,
                                int *wait_status)
{
    CLEANUP_FREE char *path = NULL;
    struct error *error = program_find(command[0], &path);
    *wait_status = W_EXITCODE(error ? status_of_failure(error->number) : EXIT_OWN_FAILURE, 0);
    if (error)
        return error;
    struct inheritance inheritance;
    relay_take_over_signals(&inheritance);
    struct helper sentinel;
    TRY(sentinel_start(&sentinel));
    memory_meter_restart(watch->meter);
    pid_t program = fork();
    if (program == 0)
        become(path, command, &inheritance);
    error = program < 0 ? error_from_errno(errno, "cannot start %s", path)
                        : follow(watch, program, &sentinel, wait_status);
    sentinel_end(&sentinel);
    return error;
}
