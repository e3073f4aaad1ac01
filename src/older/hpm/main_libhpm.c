// libexec/fathom-libhpm: writes the files of hpmTerminate.
#include <ctype.h>

#include "base/cleanup.h"
#include "base/large_stack.h"
#include "collect/output.h"
#include "older/helper.h"
#include "older/hpm/events.h"
#include "older/hpm/report.h"
#include "older/report_file.h"

enum {
    LONGEST_PROGRAM_NAME = 128
};

struct file_names {
    const char *text;
    const char *profile;
};

// Callers pass argv[0], and names with blanks.
static const char *name_for_file(const char *program, struct arena *arena)
{
    char *name = arena_keep(
        arena, text_format("%.*s", LONGEST_PROGRAM_NAME, basename(program + strspn(program, " "))));
    for (char *c = name; *c; c++) {
        if (*c == ' ' || iscntrl((unsigned char)*c))
            *c = '_';
    }
    return name;
}

static struct file_names choose_names(const struct report_request *request, int task,
                                      struct arena *arena)
{
    const char *name = hpm_setting("HPM_OUTPUT_NAME", arena);
    if (!name)
        return (struct file_names){
            arena_format(arena, "perfhpm%04d.%d", task, request->pid),
            arena_format(arena, "hpm%04d_%s_%d.viz", task,
                         name_for_file(request_text(request, "program"), arena), request->pid),
        };
    const char *unique = hpm_setting("HPM_UNIQUE_FILE_NAME", arena);
    const struct profile *profile = request->analysis->profile;
    profile_id host = profile->processes.items[request->process].host;
    if (unique && strchr("yYtT1", *unique))
        name = arena_format(arena, "%s_%s_%d", name, profile->hosts.items[host].name, request->pid);
    return (struct file_names){arena_format(arena, "%s.hpm", name),
                               arena_format(arena, "%s.viz", name)};
}

static struct error *copy_profile(const char *profile, const char *name)
{
    CLEANUP(output_deinit) struct output output = {0};
    CLEANUP_FREE char *path = NULL;
    TRY(output_init(&output, name, ""));
    return output_copy(&output, profile, &path);
}

static void print(const void *report, FILE *out)
{
    render_libhpm(report, out);
}

static struct error *write_reports(struct report_request *request)
{
    const struct libhpm_report report = {
        .analysis = request->analysis,
        .process = request->process,
        .events = &request->events,
        .task = (int)request_number(request, "task"),
        .wall_ns = (uint64_t)request_number(request, "wall_ns"),
        .always_exclusive = request_number(request, "exclusive"),
    };
    struct file_names names = choose_names(request, report.task, &request->events.arena);
    TRY(report_file_write(names.text, print, &report));
    return copy_profile(request->profile, names.profile);
}

static int serve(int argc, char **argv)
{
    static const struct older_tool libhpm = {"?(LIB)HPM_*", hpm_events_choose, write_reports};
    return helper_main(&libhpm, argc, argv);
}

int main(int argc, char **argv)
{
    return large_stack_run(serve, argc, argv);
}
