// Keeps a file for node_exporter's textfile collector, which must never see it half written.
#include "base/cleanup.h"
#include "collect/output.h"
#include "top/exposition.h"
#include "top/views.h"

struct textfile {
    struct view view;
    struct output output;
    struct exposition exposition;
    bool is_written;
    bool is_failing;
};

static struct error *print_text(const void *text, FILE *out)
{
    (void)fputs(text, out);
    return NULL;
}

// A disk that is full for a while must not end a service.
static struct error *show(struct view *view, const struct interval *interval)
{
    struct textfile *textfile = (struct textfile *)view;
    CLEANUP_FREE char *text = exposition_advance(&textfile->exposition, interval);
    struct error *error = output_print(&textfile->output, print_text, text);
    if (error && !textfile->is_written)
        return error;
    bool was_failing = textfile->is_failing;
    textfile->is_written = true;
    textfile->is_failing = error;
    if (error && !was_failing)
        command_fail(TAKE(error), 0);
    error_destroy(error);
    return NULL;
}

static struct error *close_textfile(struct view *view)
{
    struct textfile *textfile = (struct textfile *)view;
    exposition_deinit(&textfile->exposition);
    output_deinit(&textfile->output);
    free(textfile);
    return NULL;
}

struct error *textfile_view(const char *path, size_t most_series, struct view **view)
{
    struct textfile *textfile = memory_zeroed(1, sizeof *textfile);
    textfile->view = (struct view){.show = show, .close = close_textfile};
    textfile->exposition.most_series = most_series;
    *view = &textfile->view;
    TRY(file_output_init(&textfile->output, path));
    textfile->output.audience.follows_umask = true; // node_exporter runs as a user of its own.
    return NULL;
}
