#include "loader/diversion.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/raw_syscall.h"
#include "base/text.h"
#include "ledger/channel.h"

enum {
    FILE_CAPACITY = PATH_MAX + 1024,
    ADDED_WORDS = 3,
    INTERPRETER_WORDS = 2,
};

// A script's arguments begin with its interpreter.
static const char *const *own_arguments(const char *program, const char *const *argv)
{
    for (size_t i = 0; i <= INTERPRETER_WORDS && argv[i]; i++) {
        if (strcmp(path_file_name(argv[i]), path_file_name(program)) == 0)
            return argv + i;
    }
    return argv;
}

static bool matches(const char *entry, const char *name, const char *first_argument)
{
    size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0)
        return false;
    return entry[length] == '/' ? first_argument && strcmp(entry + length + 1, first_argument) == 0
                                : !entry[length];
}

static void exec_fathom(const char *fathom, const struct handoff *handoff, const char *const *argv,
                        char *const *envp)
{
    size_t count = 0;
    while (argv[count])
        count++;
    size_t words_size = (ADDED_WORDS + count + 1) * sizeof *argv;
    long memory = raw_syscall(SYS_mmap, NULL, words_size + HANDOFF_CAPACITY, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(memory))
        return;
    const char **words = (const char **)memory;
    struct raw_text entry = {.bytes = (char *)memory + words_size, .capacity = HANDOFF_CAPACITY};
    handoff_write(handoff, &entry);
    words[0] = fathom;
    words[1] = DIVERSION_OPTION;
    words[2] = entry.bytes;
    memcpy(words + ADDED_WORDS, argv, count * sizeof *argv);
    raw_syscall(SYS_execve, fathom, words, envp);
    raw_syscall(SYS_munmap, memory, words_size + HANDOFF_CAPACITY);
}

// A container may show fathom's files, but lack the libraries that they need.
static bool fathom_can_run(void)
{
    return !channel_find() || channel_ask(CHANNEL_HAS_HOST_ROOT, -1) == 0;
}

void diversion_take(const struct handoff *handoff, const char *const *argv, char *const *envp)
{
    char bytes[FILE_CAPACITY];
    struct raw_text path = RAW_TEXT(bytes);
    raw_text_add(&path, handoff->folder);
    raw_text_add(&path, "/" DIVERSION_FILE);
    long fd = raw_syscall(SYS_openat, AT_FDCWD, bytes, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    long size = raw_syscall(SYS_read, fd, bytes, sizeof bytes - 1);
    raw_syscall(SYS_close, fd);
    if (size <= 0 || !argv || !argv[0])
        return;
    bytes[size] = '\0';
    argv = own_arguments(handoff->program, argv);
    for (const char *entry = bytes; (entry += strlen(entry) + 1) < bytes + size;) {
        if (matches(entry, path_file_name(handoff->program), argv[1]) &&
            raw_syscall(SYS_faccessat, AT_FDCWD, handoff->program, X_OK) == 0 && fathom_can_run())
            exec_fathom(bytes, handoff, argv, envp);
    }
}
