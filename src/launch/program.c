#include "launch/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <paths.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "base/install.h"
#include "base/raw_syscall.h"
#include "launch/unmeasured.h"
#include "loader/native_exec.h"

#define DEFAULT_SEARCH_PATH "/bin:/usr/bin"

static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

struct error *program_explain(const char *path, int number)
{
    if (number == ENOENT && access(path, F_OK) == 0)
        return error_from_errno(number, "cannot run %s: cannot find its interpreter", path);
    return error_from_errno(number, "cannot run %s", path);
}

static struct error *search_path(const char *name, char **path)
{
    CLEANUP_FREE char *folders = text_copy(getenv("PATH") ?: DEFAULT_SEARCH_PATH);
    CLEANUP_FREE char *refused = NULL;
    for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
        CLEANUP_FREE char *candidate = text_format("%s/%s", *folder ? folder : ".", name);
        int number = check_executable(candidate);
        if (!number) {
            *path = TAKE(candidate);
            return NULL;
        }
        if (number == EACCES && !refused && access(candidate, F_OK) == 0)
            refused = TAKE(candidate);
    }
    if (refused)
        return program_explain(refused, EACCES);
    struct error *error =
        check_executable(name) == 0
            ? error_create("cannot run %s: it is not on the PATH; try ./%s", name, name)
            : error_create("cannot run %s: command not found", name);
    error->number = ENOENT;
    return error;
}

struct error *program_find(const char *name, char **path)
{
    if (!strchr(name, '/'))
        return search_path(name, path);
    int number = check_executable(name);
    if (number)
        return program_explain(name, number);
    *path = text_copy(name);
    return NULL;
}

struct error *program_find_as_launcher(const char *name, char **path)
{
    struct error *error = program_find(name, path);
    if (!error || *name == '/')
        return error;
    if (!strchr(name, '/') && check_executable(name) == 0)
        *path = text_format("./%s", name);
    else if (strchr(name, '/') && *name != '.')
        error_destroy(search_path(name, path));
    if (*path)
        error_destroy(TAKE(error));
    return error;
}

// Loading it to learn its place is slow, so that is left for a machine unlike the builder's.
static struct error *find_decoder(char **path)
{
    CLEANUP_FREE char *bundled = install_path("lib/fathom/" FATHOM_DECODER_NAME);
    const char *const places[] = {bundled, FATHOM_DECODER_FOLDER "/" FATHOM_DECODER_NAME};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (access(places[i], R_OK) == 0) {
            *path = text_copy(places[i]);
            return NULL;
        }
    }
    struct link_map *map;
    void *library = dlopen(FATHOM_DECODER_NAME, RTLD_LAZY);
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return error_create("exact counts need Zydis: %s", dlerror());
    *path = realpath(map->l_name, NULL);
    return *path ? NULL : error_from_errno(errno, "cannot find %s", map->l_name);
}

static struct error *find_own_file(const char *relative, char **path)
{
    *path = install_path(relative);
    return access(*path, R_OK) == 0
               ? NULL
               : error_from_errno(errno, "fathom's installation is broken: %s", *path);
}

struct error *program_find_translator(char **translator, char **decoder)
{
    TRY(find_own_file(TRANSLATOR_PATH, translator));
    return find_decoder(decoder);
}

struct error *program_find_monitor(enum counters_choice counters, char **translator, char **library)
{
    if (counters != COUNTERS_EXACT)
        return find_own_file(NATIVE_AGENT_PATH, library);
    return program_find_translator(translator, library);
}

// The environment with room for one more entry, at `*end`. A shell sets `_` to what it starts.
static char **copy_environment(const char *program, size_t *end)
{
    for (*end = 0; environ[*end];)
        ++*end;
    char **copy = memory_zeroed(*end + 2, sizeof *copy);
    for (size_t i = 0; i < *end; i++) {
        bool names_us =
            strncmp(environ[i], "_=", 2) == 0 && is_same_file(environ[i] + 2, "/proc/self/exe");
        copy[i] = names_us ? text_format("_=%s", program) : environ[i];
    }
    return copy;
}

static int exec_translated(const char *translator, const struct handoff *handoff,
                           char *const *command)
{
    size_t end;
    CLEANUP_FREE char **environment = copy_environment(handoff->program, &end);
    char entry[HANDOFF_CAPACITY];
    struct raw_text text = RAW_TEXT(entry);
    handoff_write(handoff, &text);
    if (text.truncated)
        return ENAMETOOLONG;
    environment[end] = entry;
    execve(translator, command, environment);
    return errno;
}

static int exec_native(struct handoff handoff, char *const *command, size_t argument_count)
{
    size_t end;
    CLEANUP_FREE char **environment = copy_environment(handoff.program, &end);
    int number = -native_exec_first(&handoff, command, environment);
    if (number != ENOEXEC)
        return number;
    // A script with no #! line.
    CLEANUP_FREE const char **words = memory_zeroed(argument_count + 2, sizeof *words);
    memcpy(words + 1, command, argument_count * sizeof *words);
    words[1] = handoff.program;
    words[0] = handoff.program = _PATH_BSHELL;
    return -native_exec_first(&handoff, (char *const *)words, environment);
}

int program_resume(const struct handoff *handoff, char *const *command, size_t argument_count)
{
    if (strcmp(basename(handoff->library), basename(NATIVE_AGENT_PATH)) == 0)
        return exec_native(*handoff, command, argument_count);
    CLEANUP_FREE char *translator = install_path(TRANSLATOR_PATH);
    return exec_translated(translator, handoff, command);
}

// Returns the pid of the collector.
static pid_t await_release(int socket, const struct inheritance *inheritance)
{
    pid_t collector;
    if (recv(socket, &collector, sizeof collector, 0) != sizeof collector)
        _exit(EXIT_OWN_FAILURE);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
    return collector;
}

struct error *program_create(struct program *program, const struct job *job, char *const *command,
                             const char *folder, const struct inheritance *inheritance)
{
    CLEANUP_FREE char *translator = NULL;
    CLEANUP_FREE char *library = NULL;
    TRY(program_find_monitor(job->counters, &translator, &library));
    program->start_error =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (program->start_error == MAP_FAILED)
        return error_from_errno(errno, "cannot start a process");
    TRY(helper_fork(&program->process));
    if (program->process.pid != 0)
        return NULL;

    const struct handoff handoff = {
        .folder = folder,
        .library = library,
        .program = job->program,
        .sample_period_ns = job->sample_period_ns,
        .collector_pid = (uint64_t)await_release(program->process.socket, inheritance),
    };
    int number = translator ? exec_translated(translator, &handoff, command)
                            : exec_native(handoff, command, job->command.count);
    if (translator)
        unmeasured_run_if_rank(
            &(struct ticket){.job = job_has_program(job) ? NULL : job->id, .program = job->program},
            command, program_explain(translator, number));
    *program->start_error = number;
    _exit(EXIT_CANNOT_EXECUTE);
}

uint64_t program_head_start_ns(const struct program *program)
{
    clockid_t clock;
    return clock_getcpuclockid(program->process.pid, &clock) == 0 ? raw_clock_ns(clock) : 0;
}

void program_release(struct program *program, pid_t collector)
{
    send(program->process.socket, &collector, sizeof collector, MSG_NOSIGNAL);
    program_let_go(program);
}

void program_let_go(struct program *program)
{
    close(program->process.socket);
}

int program_start_error(const struct program *program)
{
    return *program->start_error;
}
