// The outputs of `fathom top` and `veperf`. Those that can fail may leave a `view` to be closed.
#pragma once

#include "collect/output.h"
#include "top/session.h"

struct row_choice {
    bool by_process;
    bool busy_only;
};

static inline const task_row_list *chosen_rows(const struct row_choice *choice,
                                               const struct interval *interval)
{
    return choice->by_process ? &interval->processes : &interval->threads;
}

// veperf's table, to the letter.
struct view *veperf_view(void);
// The same with sources, regions, functions and marks. It borrows `choice`, as the next two do.
struct view *table_view(const struct row_choice *choice, bool explains);
// One object a line.
struct view *json_view(const struct row_choice *choice);
// NULL, with nothing changed, if the terminal cannot do it.
struct view *screen_view(struct row_choice *choice, uint64_t delay_ns);

// `command` is what the profile gives as the run's, and is borrowed.
MUST_USE struct error *recording_view(const char *path, char *const *command, struct view **view);

// For Prometheus: a file for node_exporter, and a server at [HOST:]PORT.
MUST_USE struct error *textfile_view(const char *path, size_t most_series, struct view **view);
MUST_USE struct error *server_view(const char *address, size_t most_series, struct view **view);

// For a file that is replaced again and again. The caller deinits `output` after a failure too.
MUST_USE struct error *file_output_init(struct output *output, const char *path);
// The error of writing to stdout, if there was one.
MUST_USE struct error *flush_stdout(void);
