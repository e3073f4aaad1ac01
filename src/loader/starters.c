#include "loader/starters.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"
#include "ledger/channel.h"
#include "loader/elf_file.h"
#include "loader/program_file.h"

enum {
    LONGEST_WORD = 16
};

typedef char word[LONGEST_WORD];

static const word engines[] = {"docker",     "docker-compose", "podman",
                               "podman-hpc", "nerdctl",        "kubectl"};
static const word engine_commands[] = {"run", "exec", "start", "up"};
static const word written_in_go[] = {"apptainer", "singularity", "runc"};

static bool is_among(const char *text, const word *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text, words[i]) == 0)
            return true;
    }
    return false;
}

bool starter_uses_engine(const char *program, const char *const *argv)
{
    if (!is_among(path_file_name(program), engines, COUNT_OF(engines)))
        return false;
    for (; argv && *argv; argv++) {
        if (is_among(*argv, engine_commands, COUNT_OF(engine_commands)))
            return true;
    }
    return false;
}

static bool has_name_of_go_starter(const char *program)
{
    return is_among(path_file_name(program), written_in_go, COUNT_OF(written_in_go));
}

static bool is_in_go(int fd)
{
    return elf_has_section(fd, ".go.buildinfo");
}

bool starter_keeps_escort(const char *program, int fd)
{
    return is_in_go(fd) &&
           (has_name_of_go_starter(program) || channel_ask(CHANNEL_HAS_HOST_ROOT, -1) == 0);
}

static void exec_translator(struct handoff handoff, const struct exec_call *call, int program_fd)
{
    size_t count = 0;
    while (call->envp && call->envp[count])
        count++;
    size_t list_size = (count + 2) * sizeof(char *);
    long memory = raw_syscall(SYS_mmap, NULL, list_size + HANDOFF_CAPACITY, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(memory))
        return;
    char **environment = (char **)memory;
    for (size_t i = 0; i < count; i++)
        environment[i] = call->envp[i];
    environment[count] = (char *)memory + list_size;
    long translator = channel_open_file(CHANNEL_TRANSLATOR, O_RDONLY);
    handoff.is_escort = true;
    handoff.checked_fd_plus_1 = (uint64_t)program_fd + 1;
    handoff.channel = (uint64_t)channel_set_inherited(true);
    handoff_write(&handoff,
                  &(struct raw_text){.bytes = environment[count], .capacity = HANDOFF_CAPACITY});
    raw_syscall(SYS_fcntl, program_fd, F_SETFD, 0);
    if (translator >= 0)
        raw_syscall(SYS_execveat, translator, "", call->argv, environment, AT_EMPTY_PATH);
    channel_set_inherited(false);
    raw_syscall(SYS_close, translator);
    raw_syscall(SYS_munmap, memory, list_size + HANDOFF_CAPACITY);
}

// This is never inlined, so that other programs are spared its variables on the stack.
__attribute__((noinline)) static bool escort_if_in_go(const struct handoff *handoff,
                                                      const struct exec_call *call)
{
    struct program_file file;
    program_file_open(&file, MONITOR_TRANSLATOR, AT_FDCWD, handoff->program, 0, false);
    if (file.fd < 0)
        return !file.error;
    bool needs_escort = !file.script_count && is_in_go(file.fd);
    if (needs_escort && channel_open(handoff->folder) && !channel_is_filtered())
        exec_translator(*handoff, call, file.fd);
    raw_syscall(SYS_close, file.fd);
    return needs_escort;
}

bool starter_exec_escorted(const struct handoff *handoff, const struct exec_call *call)
{
    return has_name_of_go_starter(handoff->program) && escort_if_in_go(handoff, call);
}
