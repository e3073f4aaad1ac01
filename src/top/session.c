#include "top/session.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define SHORTEST_DELAY_SECONDS 0.01

enum {
    NS_PER_SECOND = 1000000000,
    LONGEST_DELAY_SECONDS = 86400,
};

static volatile sig_atomic_t stopped;

double option_number(const struct command_line *line, const char *what, const char *text,
                     double most)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || isnan(number))
        options_reject(line, "%s must be a number, not '%s'", what, text);
    if (number < 0)
        options_reject(line, "%s cannot be negative, as %s is", what, text);
    if (number == 0)
        options_reject(line, "%s must be more than zero", what);
    if (number > most)
        options_reject(line, "%s must be at most %.0f, not %s", what, most, text);
    return number;
}

uint64_t option_count(const struct command_line *line, const char *what, const char *text,
                      uint64_t most)
{
    double number = option_number(line, what, text, (double)most);
    if (number != floor(number))
        options_reject(line, "%s must be a whole number, not %s", what, text);
    return (uint64_t)number;
}

bool session_take_option(struct session *session, const struct command_line *line, int option)
{
    if (option == 'n')
        *array_push(&session->watch.nodes) = optarg;
    if (option != 'd')
        return option == 'n';
    double seconds = option_number(line, "the delay", optarg, LONGEST_DELAY_SECONDS);
    if (seconds < SHORTEST_DELAY_SECONDS)
        options_reject(line, "the delay must be at least %g seconds, a tick of the kernel's times",
                       SHORTEST_DELAY_SECONDS);
    session->watch.delay_ns = (uint64_t)(seconds * NS_PER_SECOND);
    return true;
}

void session_take_operands(struct session *session, const struct command_line *line, int argc,
                           char **argv)
{
    if (argc - optind > 1)
        options_reject(line, "unexpected '%s' after the number of intervals", argv[optind + 1]);
    if (optind < argc)
        session->intervals =
            option_count(line, "the number of intervals", argv[optind], UINT32_MAX);
}

static void stop(int number)
{
    stopped = number;
}

static void catch_signals(sigset_t *caught)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(caught);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        sigaction(numbers[i], NULL, &inherited);
        // As under nohup.
        if (inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = stop}, NULL);
        sigaddset(caught, numbers[i]);
    }
    sigaddset(caught, SIGWINCH);
    // A reader that goes away must not cost a recording.
    (void)signal(SIGPIPE, SIG_IGN);
}

// Signals are held back from the look at `stopped` to the start of the wait.
static int wait_for(struct pollfd *input, uint64_t wait_ns, const sigset_t *caught)
{
    struct timespec wait = {(time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND)};
    sigset_t before;
    sigprocmask(SIG_BLOCK, caught, &before);
    int ready = stopped ? -1 : ppoll(input, 1, &wait, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ready;
}

// These two give false if the session is to end.
static bool wait_for_line(const sigset_t *caught)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (char byte = 0; byte != '\n' && !stopped;)
        if (wait_for(&input, (uint64_t)LONGEST_DELAY_SECONDS * NS_PER_SECOND, caught) > 0 &&
            read(STDIN_FILENO, &byte, 1) != 1)
            return false;
    return !stopped;
}

static bool wait_until(const struct session *session, uint64_t due_ns, const sigset_t *caught)
{
    struct view *listener = NULL;
    array_for_each (view, &session->views)
        listener = (*view)->listen ? *view : listener;
    struct pollfd input = {.fd = listener ? STDIN_FILENO : -1, .events = POLLIN};
    for (uint64_t now_ns; !stopped && (now_ns = clock_monotonic_ns()) < due_ns;) {
        int ready = wait_for(&input, due_ns - now_ns, caught);
        if (ready > 0 && input.revents & (POLLHUP | POLLERR | POLLNVAL))
            return false;
        if (ready && listener && !listener->listen(listener))
            return false;
    }
    return !stopped;
}

static void tell_notices(const struct session *session, const struct interval *interval,
                         struct map *told)
{
    array_for_each (view, &session->views)
        if ((*view)->shows_notices)
            return;
    array_for_each (notice, &interval->notices) {
        bool is_new;
        map_insert(told, map_key_of_text(*notice), &is_new);
        if (is_new)
            command_fail(error_create("%s", *notice), 0);
    }
}

struct error *session_run(struct session *session, struct watch *watch)
{
    CLEANUP(map_deinit) struct map told = {0};
    sigset_t caught;
    catch_signals(&caught);
    uint64_t delay_ns = session->watch.delay_ns, due_ns = clock_monotonic_ns() + delay_ns;
    for (uint64_t done = 0; !session->intervals || done < session->intervals; done++) {
        if (!(session->steps_on_input ? wait_for_line(&caught)
                                      : wait_until(session, due_ns, &caught)))
            break;
        TRY(watch_advance(watch));
        const struct interval *interval = watch_interval(watch);
        if (interval->is_last) {
            session->saw_end = true;
            break;
        }
        tell_notices(session, interval, &told);
        array_for_each (view, &session->views)
            TRY((*view)->show(*view, interval));
        // After a stop, or a slow reading, intervals are not made up for by short ones.
        due_ns = MAX_OF(due_ns + delay_ns, clock_monotonic_ns() + delay_ns / 2);
    }
    return NULL;
}

int session_finish(struct session *session, struct watch *watch, struct error *error)
{
    if (error && (error->number == EPIPE || (error->number == EINTR && stopped)))
        error_destroy(TAKE(error));
    // The screen is the last view, and must be gone before anything is said.
    while (session->views.count) {
        struct view *view = session->views.items[--session->views.count];
        struct error *trouble = view && view->close ? view->close(view) : NULL;
        if (error && trouble)
            command_fail(error, 0);
        error = trouble ?: error;
    }
    if (session->saw_end)
        command_fail(error_create("what was being watched has ended"), 0);
    watch_destroy(watch);
    array_deinit(&session->views);
    array_deinit(&session->watch.nodes);
    array_deinit(&session->watch.pids);
    return error ? command_fail(error, EXIT_FAILURE) : 0;
}
