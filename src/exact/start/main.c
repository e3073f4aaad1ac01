// The kernel starts the translator in the program's place, with the program's arguments and with no
// dynamic loader, so it first relocates itself. It then does what the kernel would have done: it
// maps the program and its loader, and rewrites the auxiliary vector on the stack to describe them.
// The first thread enters the dispatcher at the loader's entry point. If a step fails before that,
// the ledger gets a note of the reason and the program is started natively.
#include "exact/start/main.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/code/hot_paths.h"
#include "exact/code/mappings.h"
#include "exact/dispatch.h"
#include "exact/kernel/clone.h"
#include "exact/kernel/proc_files.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/timeouts.h"
#include "exact/start/escort.h"
#include "exact/start/executable.h"
#include "exact/start/initial_stack.h"
#include "exact/start/takeover.h"
#include "exact/start/traced_exec.h"
#include "ledger/channel.h"
#include "loader/diversion.h"
#include "loader/own_memory.h"
#include "loader/program_file.h"
#include "loader/starters.h"

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

static struct initial_stack stack;
static char handoff_text[HANDOFF_CAPACITY];

static void relocate_self(void)
{
    uint64_t base = (uint64_t)__ehdr_start, table = 0, size = 0;
    for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
        table = entry->d_tag == DT_RELA ? entry->d_un.d_val : table;
        size = entry->d_tag == DT_RELASZ ? entry->d_un.d_val : size;
    }
    for (const Elf64_Rela *entry = (const Elf64_Rela *)(base + table); size;
         size -= sizeof *entry) {
        *(uint64_t *)(base + entry->r_offset) = base + (uint64_t)entry->r_addend;
        entry++;
    }
    process.translator = (struct range){base, (uint64_t)_etext};
    own_memory_adopt_self();
}

static bool is_same_file(const char *path, int fd)
{
    struct stat named = {0}, open = {0};
    return raw_syscall(SYS_newfstatat, AT_FDCWD, path, &named, 0) == 0 &&
           raw_syscall(SYS_fstat, fd, &open) == 0 && named.st_dev == open.st_dev &&
           named.st_ino == open.st_ino;
}

// `fd` is the ELF file if it is known; the arguments of a script already name its interpreter.
static _Noreturn void run_natively(enum ledger_note_kind reason, int fd)
{
    enum {
        NOT_FOUND = 127,
        NOT_EXECUTABLE = 126
    };
    const char *path = process.handoff.program;
    struct ledger_note *note = NULL;
    if (process.has_ledger) {
        note = ledger_add_note(&process.ledger, reason, 0, path);
        ledger_end(&process.ledger, LEDGER_END_EXEC, 0);
    }
    if (fd >= 0 && !is_same_file(path, fd))
        path = process.program_path;
    long result = raw_syscall(SYS_execve, path, stack.arguments, stack.environment);
    if (fd >= 0)
        result =
            raw_syscall(SYS_execveat, fd, "", stack.arguments, stack.environment, AT_EMPTY_PATH);
    if (note)
        note->record.type = LEDGER_RECORD_VOID;
    if (process.has_ledger)
        ledger_end(&process.ledger, LEDGER_END_START_FAILED, (int)-result);
    for (;;)
        raw_syscall(SYS_exit_group, result == -ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

// The lists for an exec that starts the translator again, for the ELF file `fd`.
struct restart {
    struct range memory;
    const char **environment;
    const char **arguments; // with room before them for a script's interpreters
};

static bool restart_init(struct restart *restart, int fd)
{
    size_t variable_count = (size_t)((char **)stack.auxiliary - stack.environment) - 1;
    size_t words = variable_count + stack.argument_count + PROGRAM_MOST_ADDED_WORDS + 4;
    size_t size = words * sizeof(char *) + HANDOFF_CAPACITY;
    long memory = raw_syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(memory))
        return false;
    restart->memory = (struct range){(uint64_t)memory, (uint64_t)memory + size};
    restart->environment = (const char **)memory;
    restart->arguments = restart->environment + variable_count + 2 + PROGRAM_MOST_ADDED_WORDS;
    memcpy(restart->environment, stack.environment, variable_count * sizeof(char *));
    memcpy(restart->arguments, stack.arguments, stack.argument_count * sizeof(char *));
    struct raw_text entry = {(char *)(restart->environment + words), HANDOFF_CAPACITY, 0, false};
    struct handoff handoff = process.handoff;
    handoff.checked_fd_plus_1 = (uint64_t)fd + 1;
    handoff.channel = (uint64_t)channel_set_inherited(true);
    handoff_write(&handoff, &entry);
    restart->environment[variable_count] = entry.bytes;
    raw_syscall(SYS_fcntl, fd, F_SETFD, 0);
    return true;
}

static void restart_deinit(const struct restart *restart, int fd)
{
    raw_syscall(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC);
    channel_set_inherited(false);
    raw_syscall(SYS_munmap, restart->memory.start, restart->memory.end - restart->memory.start);
}

// A script's arguments need a stack of another size, which only the kernel can make.
static void restart_for_script(const struct program_file *file)
{
    struct restart restart;
    if (!restart_init(&restart, file->fd))
        return;
    raw_syscall(SYS_execve, process.translator_path,
                program_file_arguments(file, process.handoff.program, restart.arguments),
                restart.environment);
    restart_deinit(&restart, file->fd);
}

static bool become_executable(int fd)
{
    if (traced_exec_finish(&stack, fd) || executable_replace(&stack, fd))
        return true;
    struct restart restart;
    if (restart_init(&restart, fd)) {
        traced_exec(fd, restart.arguments, restart.environment);
        restart_deinit(&restart, fd);
    }
    return false;
}

static int open_program(void)
{
    if (process.handoff.checked_fd_plus_1) {
        raw_syscall(SYS_fcntl, process.handoff.checked_fd_plus_1 - 1, F_SETFD, FD_CLOEXEC);
        return (int)process.handoff.checked_fd_plus_1 - 1;
    }
    struct program_file file;
    program_file_open(&file, MONITOR_TRANSLATOR, AT_FDCWD, process.handoff.program, 0, true);
    if (file.fd >= 0 && !file.script_count)
        return file.fd;
    if (file.fd >= 0)
        restart_for_script(&file);
    process_create_ledger();
    run_natively(file.fd >= 0 ? LEDGER_NOTE_NO_MEMORY : file.obstacle, -1);
}

// Below the heap, as in a bare run, but with room for the code cache between them.
static uint64_t program_end_hint(void)
{
    const uint64_t room = UINT64_C(1) << 30, usual_heap = UINT64_C(0x555555554000);
    uint64_t heap = (uint64_t)raw_syscall(SYS_brk, 0);
    return (heap < process.translator.start ? heap : usual_heap) - room;
}

static bool load_interpreter(const struct elf_file *program, struct elf_file *interpreter)
{
    char path[PATH_MAX];
    if (!elf_file_interpreter(program, path))
        return false;
    *interpreter = (struct elf_file){.fd = -1};
    if (!path[0])
        return true;
    long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && elf_file_init(interpreter, (int)fd) && elf_file_map(interpreter, 0);
}

static void add_mappings(const struct elf_file *file, const char *path)
{
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t start = file->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            mappings_add(
                (struct range){ALIGN_DOWN(start, PAGE), ALIGN_UP(start + segment->p_memsz, PAGE)},
                elf_protection(segment), false, file->fd, ALIGN_DOWN(segment->p_offset, PAGE),
                path);
    }
}

static void add_vdso(void)
{
    uint64_t start = initial_stack_value(&stack, AT_SYSINFO_EHDR);
    if (!start)
        return;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(start + ((const Elf64_Ehdr *)start)->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    mappings_add((struct range){start, start + ALIGN_UP(segment->p_memsz, PAGE)},
                 PROT_READ | PROT_EXEC, false, -1, 0, "[vdso]");
}

static void start_thread(struct thread *thread, uint64_t entry)
{
    static struct signal_actions actions;
    const uint64_t all = ALL_SIGNALS;
    main_group = (struct thread_group){.actions = &actions, .pid = process.identity.pid, .size = 1};
    thread->group = &main_group;
    thread->pc = entry;
    thread_adopt(thread, (uint64_t)stack.top);
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &thread->signals.blocked, sizeof all);
    signal_actions_init(&actions);
    timeouts_start_clock();
    process.ledger.header->mode = LEDGER_MODE_TRANSLATED;
    thread->cpu_before_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread_begin(thread);
    signal_restore_kernel_mask(thread);
}

static _Noreturn void run_translated(int fd)
{
    struct elf_file program, interpreter;
    if (starter_uses_engine(process.handoff.program, stack.arguments))
        run_natively(LEDGER_NOTE_ENGINE, fd);
    if (!process.has_ledger || !decoder_load(process.handoff.library))
        run_natively(LEDGER_NOTE_OUT_OF_REACH, fd);
    if (!elf_file_init(&program, fd) || !elf_file_map(&program, program_end_hint()) ||
        !load_interpreter(&program, &interpreter))
        run_natively(LEDGER_NOTE_NO_MEMORY, fd);
    struct thread *thread = thread_acquire();
    if (!thread)
        run_natively(
            process.ledger.header->lost_data ? LEDGER_NOTE_LEDGER_FULL : LEDGER_NOTE_NO_MEMORY, fd);

    const struct elf_file *first = interpreter.fd >= 0 ? &interpreter : &program;
    char interpreter_path[PATH_MAX];
    proc_path_of_descriptor(first->fd, interpreter_path);
    process.program = program.range;
    for (char **variable = stack.environment; *variable; variable++) {
        if (strcmp(*variable, "FATHOM_HOT_PATHS=eager") == 0)
            hot_paths_make_eager();
    }
    initial_stack_hand_over(&stack, &program, interpreter.bias, process.handoff.program);
    start_thread(thread, first->bias + first->header.e_entry);
    process_lock();
    add_mappings(&program,
                 process.program_path[0] ? process.program_path : process.handoff.program);
    add_mappings(&interpreter, interpreter_path);
    add_vdso();
    process_unlock();
    raw_syscall(SYS_close, fd);
    raw_syscall(SYS_close, interpreter.fd);
    context_redispatch();
}

static void adopt_channel(void)
{
    channel_adopt((int)process.handoff.channel);
    process.handoff.channel = 0;
    channel_set_inherited(false);
    // A sealed copy is started by a descriptor, whose number will soon be one of the program's.
    if (starts_with(process.translator_path, "/dev/fd/"))
        raw_text_add(&RAW_TEXT(process.translator_path), "/dev/null/" CHANNEL_TRANSLATOR);
}

bool start_in_place(uint64_t key, struct takeover_request *request, const struct registers *caller)
{
    if (key != MONITOR_CALL_KEY)
        return false;
    relocate_self();
    takeover_try(request, caller);
    return false;
}

void start_main(uint64_t *top)
{
    static const char misuse[] = "fathom-exact is part of fathom; use `fathom run`\n";
    enum {
        OWN_FAILURE = 125
    };
    relocate_self();
    initial_stack_init(&stack, top);
    if (!initial_stack_take_handoff(&stack, &RAW_TEXT(handoff_text)) ||
        !handoff_read(&process.handoff, handoff_text)) {
        raw_syscall(SYS_write, 2, misuse, sizeof misuse - 1);
        raw_syscall(SYS_exit_group, OWN_FAILURE);
    }
    // After traced_exec it is known already, and the kernel names the program.
    if (!process.translator_path[0])
        raw_text_add(&RAW_TEXT(process.translator_path),
                     (const char *)initial_stack_value(&stack, AT_EXECFN));
    arch_init(initial_stack_value(&stack, AT_HWCAP2));
    adopt_channel();
    int fd = open_program();
    if (process.handoff.is_escort && !starter_keeps_escort(process.handoff.program, fd))
        escort_hand_back(&stack, fd);
    diversion_take(&process.handoff, stack.arguments, stack.environment);
    process.kernel_has_program = become_executable(fd);
    proc_path_of_descriptor(fd, process.program_path);
    process_create_ledger();
    run_translated(fd);
}
