// Runs the intervals, and hands each to the outputs.
#pragma once

#include "cli/options.h"
#include "top/watch/watch.h"

// The first member of each kind of output. All but `show` may be NULL.
struct view {
    // An error ends the session.
    struct error *(*show)(struct view *view, const struct interval *interval);
    // Called when standard input has something, and after a signal. False ends the session.
    bool (*listen)(struct view *view);
    // Also frees the view.
    struct error *(*close)(struct view *view);
    bool shows_notices; // if none does, each goes to stderr, once
};

struct session {
    struct watch_options watch;
    uint64_t intervals;  // 0: until it is stopped
    bool steps_on_input; // an interval ends with each line of standard input
    ARRAY(struct view *) views;
    bool saw_end; // of the chosen processes
};

// The options that veperf has: -d, -n and the operand. False if `option` is none of them.
bool session_take_option(struct session *session, const struct command_line *line, int option);
void session_take_operands(struct session *session, const struct command_line *line, int argc,
                           char **argv);

// These reject anything but a number above 0 and at most `most`. `what` starts the message.
double option_number(const struct command_line *line, const char *what, const char *text,
                     double most);
uint64_t option_count(const struct command_line *line, const char *what, const char *text,
                      uint64_t most);

// Goes on until the last interval, SIGINT, SIGTERM or SIGHUP.
MUST_USE struct error *session_run(struct session *session, struct watch *watch);
// Closes the views, destroys `watch` if there is one, reports errors, and gives the exit status.
int session_finish(struct session *session, struct watch *watch, struct error *error);

#define SESSION_DEFAULTS ((struct session){.watch = {.delay_ns = 2000000000, .slow.intervals = 3}})
