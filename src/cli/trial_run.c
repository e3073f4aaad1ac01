#include "cli/trial_run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "base/install.h"
#include "base/text.h"
#include "collect/job_folder.h"

static bool succeeded(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static struct error *error_from_log(const char *log)
{
    static const char prefix[] = "fathom: ";
    CLEANUP_FCLOSE FILE *file = fopen(log, "re");
    CLEANUP_FREE char *text = NULL;
    size_t capacity = 0;
    if (!file || getline(&text, &capacity, file) < 0)
        return error_create("a trial run failed");
    const char *message = text + (starts_with(text, prefix) ? strlen(prefix) : 0);
    return error_create("%.*s", (int)strcspn(message, "\n"), message);
}

static struct error *run(const char *counters, const char *const *command, const char *profile,
                         const char *log)
{
    CLEANUP_FREE char *fathom = install_path("bin/fathom");
    const char *const options[] = {fathom, "run", "-q", "-o", profile, "--counters", counters};
    CLEANUP(name_list_deinit) name_list arguments = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        *array_push(&arguments) = options[i];
    for (; *command; command++)
        *array_push(&arguments) = *command;
    array_push(&arguments);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int number = posix_spawn(&child, fathom, &actions, NULL, (char **)arguments.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (number)
        return error_from_errno(number, "cannot start %s", fathom);
    return succeeded(child) ? NULL : error_from_log(log);
}

static struct error *read_back(const char *profile, const char *const *quantities,
                               struct arena *arena, struct reading *readings)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(profile, &analysis));
    for (size_t i = 0; quantities[i]; i++)
        readings[i] = reading_kept(subject_reading(&analysis->run.subject, quantities[i]), arena);
    return NULL;
}

static void set_all(const char *const *quantities, struct reading *readings, struct reading reading)
{
    for (size_t i = 0; quantities[i]; i++)
        readings[i] = reading;
}

void trial_run_program(const char *counters, const char *const *command,
                       const char *const *quantities, struct arena *arena, struct reading *readings)
{
    CLEANUP_FREE char *folder = text_format("%s/fathom-doctor-XXXXXX", job_folder_root());
    if (!mkdtemp(folder)) {
        set_all(quantities, readings,
                reading_absent(arena_format(arena, "cannot write to %s: %s", job_folder_root(),
                                            strerror(errno)),
                               "set FATHOM_LEDGER_DIR to a local folder that you can write to"));
        return;
    }
    signal(SIGCHLD, SIG_DFL); // if it is ignored, there is no status to wait for
    const char *profile = arena_format(arena, "%s/trial.fathom", folder);
    const char *log = arena_format(arena, "%s/log", folder);
    struct error *error =
        run(counters, command, profile, log) ?: read_back(profile, quantities, arena, readings);
    if (error)
        set_all(quantities, readings,
                reading_absent(arena_format(arena, "%s", error->message), NULL));
    error_destroy(error);
    unlink(profile);
    unlink(log);
    rmdir(folder);
}

struct reading trial_run(const char *counters, const char *quantity, struct arena *arena)
{
    struct reading reading = {0};
    trial_run_program(counters, (const char *[]){"/bin/sh", "-c", ":", NULL},
                      (const char *[]){quantity, NULL}, arena, &reading);
    return reading;
}

// Yama treats a parent as it does a sibling: neither is a descendant.
bool trial_can_inspect_sibling(void)
{
    CLEANUP_FREE char *path = text_format("/proc/%d/syscall", getpid());
    pid_t child = fork();
    if (child == 0) {
        char byte;
        _exit(read(open(path, O_RDONLY | O_CLOEXEC), &byte, 1) != 1);
    }
    return succeeded(child);
}
