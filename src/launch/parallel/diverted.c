#include "launch/parallel/diverted.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "base/printable.h"
#include "collect/journal.h"
#include "launch/parallel/ancestry.h"
#include "launch/parallel/command_line.h"
#include "launch/parallel/position.h"
#include "launch/parallel/ticket.h"
#include "launch/program.h"
#include "loader/diversion.h"
#include "loader/native_exec.h"
#include "sources/caches.h"

void diverted_announce(const struct job_folder *folder, const struct launchers *launchers)
{
    int fd = openat(folder->fd, DIVERSION_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    fchmod(fd, 0600); // whatever the umask
    CLEANUP_FCLOSE FILE *file = memory_checked(fdopen(fd, "w"));
    CLEANUP_FREE char *fathom = install_path("bin/fathom");
    (void)fprintf(file, "%s%cfathom/run%c", fathom, 0, 0);
    array_for_each (launcher, &launchers->launchers) {
        array_for_each (command, &launcher->commands)
            (void)fprintf(file, "%s%c", *command, 0);
    }
}

// All that a rank on another node must know to be measured as those here are.
static void write_prefix(const struct job *job, text_list *words)
{
    CLEANUP_FREE char *place = ticket_place();
    *array_push(words) = install_path("bin/fathom");
    *array_push(words) = text_copy("run");
    *array_push(words) = text_format("--counters=%s", counters_choice_name(job->counters));
    *array_push(words) = text_format(
        "--sample-rate=%.0f", job->sample_period_ns ? 1e9 / (double)job->sample_period_ns : 0);
    *array_push(words) =
        text_format("--simulate=%s", simulation_choice_name(job->simulation.choice));
    if (job->simulation.origin == CACHES_GIVEN) {
        CLEANUP_FREE char *caches = caches_text(job->simulation.caches);
        *array_push(words) = text_format("--caches=%s", caches);
    }
    if (job->region_cpu_time)
        *array_push(words) = text_copy("--region-cpu-time");
    if (job->is_repeatable)
        *array_push(words) = text_copy("--repeatable");
    if (job->trace.limit)
        *array_push(words) = text_format("--trace-limit=%ju", (uintmax_t)job->trace.limit);
    if (job->trace.starts_paused)
        *array_push(words) = text_copy("--trace-paused");
    array_for_each (pattern, &job->trace.patterns)
        *array_push(words) =
            text_format("--trace-%s=%s", **pattern == '+' ? "only" : "skip", *pattern + 1);
    if (job->event_set)
        *array_push(words) = text_format("--set=%s", job->event_set);
    if (job->events)
        *array_push(words) = text_format("--events=%s", job->events);
    array_for_each (pattern, &job->wrappers)
        *array_push(words) = text_format("--wrapper=%s", *pattern);
    if (job->sources.left_out)
        *array_push(words) = text_copy("--no-source");
    array_for_each (map, &job->sources.maps)
        *array_push(words) = text_format("--source-map=%s", *map);
    CLEANUP_FREE char *ancestor = job->role == JOB_ALONE ? ancestry_name(job->pid) : NULL;
    CLEANUP_FREE char *cgroup = ticket_cgroup();
    CLEANUP_FREE char *commands = install_path("bin");
    const struct ticket ticket = {
        .job = job->id,
        .place = place,
        .cgroup = cgroup,
        .address = job->address,
        .ancestor = ancestor,
        .parts = job->parts,
        .commands = commands,
    };
    ticket_write(&ticket, words);
    *array_push(words) = text_copy("--");
}

static struct error *read_job(const char *path, struct job *job)
{
    CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(images_deinit) image_list images = {0};
    return journal_read(&(struct job_folder){(char *)path, fd}, job, &images);
}

static struct error *rewrite(const struct handoff *handoff, char *const *argv, text_list *command)
{
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    CLEANUP(launchers_deinit) struct launchers launchers = {0};
    CLEANUP(job_deinit) struct job job = {0};
    TRY(catalog_load(&catalog));
    TRY(launchers_init(&launchers, catalog));
    TRY(read_job(handoff->folder, &job));
    CLEANUP(text_list_deinit) text_list prefix = {0};
    write_prefix(&job, &prefix);
    struct rewriting rewriting = {
        .launchers = &launchers,
        .launcher = handoff->program,
        .prefix = &prefix,
        .folder = job.parts,
    };
    if (!launchers_include(&launchers, handoff->program))
        return NULL;
    TRY(command_line_rewrite(&rewriting, argv, command));
    if (rewriting.programs)
        command_line_keep_job_name(&launchers, argv);
    else
        text_list_deinit(command);
    return NULL;
}

struct error *diverted_launch(const struct handoff *handoff, char *const *argv)
{
    CLEANUP(text_list_deinit) text_list command = {0};
    struct error *error = rewrite(handoff, argv, &command);
    bool is_rewritten = !error && command.count;
    if (error) {
        CLEANUP_FREE char *cause = printable_copy(error->message);
        (void)fprintf(stderr, "fathom: the ranks of %s will not be measured: %s\n",
                      basename(handoff->program), cause);
        error_destroy(error);
    }
    native_leave_note(handoff, is_rewritten ? LEDGER_NOTE_LAUNCHER : LEDGER_NOTE_CLOSED_LAUNCHER);
    array_push(&command);
    execvp(handoff->program, is_rewritten ? command.items : argv);
    return program_explain(handoff->program, errno);
}

struct error *diverted_join(const struct handoff *handoff, char *const *command)
{
    CLEANUP_FREE char *program = NULL;
    TRY(position_find_program(command[0], &program));
    struct handoff next = *handoff;
    next.program = program;
    next.checked_fd_plus_1 = 0;
    size_t count = 0;
    while (command[count])
        count++;
    return program_explain(program, program_resume(&next, command, count));
}
