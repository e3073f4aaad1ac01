// Drives signal_target, which COMMAND starts, and prints JSON, one object a line.
//
//   signal_tracer states COMMAND...                the registers at each step of one child
//   signal_tracer inject STRIDE EVERY COMMAND...   one child undisturbed, then one for each host
//                                                  instruction, which gets SIGUSR1 there
//
// Stepping every child to its place would take quadratic time. One child is stepped; the others are
// forked from the same state, so a hardware breakpoint takes them to the same places. In translated
// code every step is tried. In the translator's own code, only the first visit to each instruction
// is, and of those each STRIDEth, save for the ones near translated code. Of all those, one in
// EVERY is taken.
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "one_cpu.h"

enum {
    MARKER = SYS_sched_getscheduler,
    RECORD_WORDS = 64,
    MOST_STEPS = 1 << 22,
    NEAR_STEPS = 60,
    OPCODE_PUSHF = 0x9c,
    FLAG_TRAP = 0x100,
    FORK_STOP = SIGTRAP | PTRACE_EVENT_FORK << 8,
};

struct place {
    uint64_t address;
    unsigned visit; // earlier arrivals at the address
    unsigned turn;  // steps since arriving, inside a `rep`
    bool in_file;   // not in generated code
};

static pid_t parent;
static FILE *to_target, *from_target;
static struct place places[MOST_STEPS];
static size_t place_count;

static void start_target(char **command)
{
    int in[2], out[2];
    if (pipe(in) || pipe(out))
        err(1, "pipe");
    if (fork() == 0) {
        dup2(in[0], 0);
        dup2(out[1], 1);
        closefrom(3);
        execv(command[0], command);
        err(1, "%s", command[0]);
    }
    close(in[0]);
    close(out[1]);
    to_target = fdopen(in[1], "w");
    from_target = fdopen(out[0], "r");
    uint64_t pid;
    if (fread(&pid, sizeof pid, 1, from_target) != 1)
        errx(1, "the target did not start");
    parent = (pid_t)pid;
    if (ptrace(PTRACE_SEIZE, parent, 0, PTRACE_O_TRACEFORK | PTRACE_O_EXITKILL))
        err(1, "attaching");
}

static int resume(pid_t pid, int request, int signal)
{
    int status;
    if (ptrace(request, pid, 0, signal) || waitpid(pid, &status, __WALL) != pid)
        err(1, "resuming %d", pid);
    return status;
}

static struct user_regs_struct registers_of(pid_t pid)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, pid, 0, &registers))
        err(1, "reading the registers of %d", pid);
    return registers;
}

// Gives a new child, stopped as it returns from the first marker.
static pid_t next_child(void)
{
    fputc('+', to_target);
    fflush(to_target);
    int status;
    waitpid(parent, &status, __WALL);
    while (status >> 8 != FORK_STOP)
        status = resume(parent, PTRACE_CONT, WSTOPSIG(status));
    unsigned long child;
    ptrace(PTRACE_GETEVENTMSG, parent, 0, &child);
    ptrace(PTRACE_CONT, parent, 0, 0);
    waitpid((pid_t)child, &status, __WALL);
    while (registers_of((pid_t)child).orig_rax != MARKER)
        resume((pid_t)child, PTRACE_SYSCALL, 0);
    resume((pid_t)child, PTRACE_SYSCALL, 0);
    return (pid_t)child;
}

static void finish_child(pid_t child, int signal, const char *role, uint64_t address)
{
    unsigned opcode = (uint16_t)ptrace(PTRACE_PEEKTEXT, child, address, 0);
    int status = resume(child, PTRACE_CONT, signal);
    while (WIFSTOPPED(status))
        status = resume(child, PTRACE_CONT, WSTOPSIG(status));
    printf("{\"role\": \"%s\", \"pid\": %d, \"at\": %lu, \"opcode\": %u, \"status\": %d, "
           "\"record\": [",
           role, child, address, opcode, status);
    uint64_t record[RECORD_WORDS];
    if (status == 0 && fread(record, sizeof record, 1, from_target) == 1) {
        for (int i = 0; i < RECORD_WORDS; i++)
            printf("%s%lu", i ? "," : "", record[i]);
    }
    puts("]}");
}

// In the order of a signal's context.
static void print_state(const struct user_regs_struct *r)
{
    printf("{\"state\": [%llu,%llu,%llu,%llu,%llu,%llu,%llu,%llu,", r->r8, r->r9, r->r10, r->r11,
           r->r12, r->r13, r->r14, r->r15);
    printf("%llu,%llu,%llu,%llu,%llu,%llu,%llu,%llu,%llu,%llu]}\n", r->rdi, r->rsi, r->rbp, r->rbx,
           r->rdx, r->rax, r->rcx, r->rsp, r->rip, r->eflags);
}

static void note_place(const struct user_regs_struct *registers)
{
    if (place_count == MOST_STEPS)
        errx(1, "the child does not end");
    places[place_count++].address = registers->rip;
}

static void step_between_markers(pid_t child, void (*visit)(const struct user_regs_struct *))
{
    struct user_regs_struct registers = registers_of(child);
    do {
        visit(&registers);
        bool pushes_flags =
            (uint8_t)ptrace(PTRACE_PEEKTEXT, child, registers.rip, 0) == OPCODE_PUSHF;
        int status = resume(child, PTRACE_SINGLESTEP, 0);
        if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
            errx(1, "status %#x after %#llx", status, registers.rip);
        registers = registers_of(child);
        // The trap flag is the tracer's, and must not be saved as the program's.
        if (pushes_flags)
            ptrace(PTRACE_POKEDATA, child, registers.rsp,
                   ptrace(PTRACE_PEEKDATA, child, registers.rsp, 0) & ~FLAG_TRAP);
    } while (registers.orig_rax != MARKER);
    visit(&registers);
}

static int by_address_then_time(const void *left, const void *right)
{
    const struct place *a = *(struct place *const *)left, *b = *(struct place *const *)right;
    return a->address != b->address ? (a->address > b->address ? 1 : -1) : a > b ? 1 : -1;
}

static void number_visits(void)
{
    struct place **order = calloc(place_count, sizeof *order);
    for (size_t i = 0; i < place_count; i++)
        order[i] = &places[i];
    qsort(order, place_count, sizeof *order, by_address_then_time);
    for (size_t i = 1; i < place_count; i++) {
        struct place *last = order[i - 1], *place = order[i];
        if (place->address != last->address)
            continue;
        place->turn = place == last + 1 ? last->turn + 1 : 0;
        place->visit = last->visit + (place->turn == 0);
    }
    free(order);
}

// The translator runs from a nameless copy of its file, but unlike the code cache it is read-only.
static void mark_code_of_files(pid_t child)
{
    char line[4096];
    snprintf(line, sizeof line, "/proc/%d/maps", child);
    FILE *maps = fopen(line, "r");
    for (uint64_t start, end; fgets(line, sizeof line, maps);) {
        if (sscanf(line, "%lx-%lx", &start, &end) != 2 || !strstr(line, " r-xp "))
            continue;
        for (size_t i = 0; i < place_count; i++)
            places[i].in_file |= places[i].address >= start && places[i].address < end;
    }
    fclose(maps);
}

static bool is_near_generated_code(size_t step)
{
    for (size_t i = step > NEAR_STEPS ? step - NEAR_STEPS : 0;
         i < step + NEAR_STEPS && i < place_count; i++) {
        if (!places[i].in_file)
            return true;
    }
    return false;
}

static void set_debug_register(pid_t child, int number, uint64_t value)
{
    if (ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[number]), value))
        err(77, "there are no hardware breakpoints");
}

static void inject_at(const struct place *place)
{
    pid_t child = next_child();
    set_debug_register(child, 0, place->address);
    set_debug_register(child, 7, 1);
    for (unsigned visit = 0; visit <= place->visit; visit++) {
        int status = resume(child, PTRACE_CONT, 0);
        if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
            errx(1, "status %#x on the way to visit %u of %#lx", status, visit, place->address);
    }
    set_debug_register(child, 7, 0);
    for (unsigned turn = 0; turn < place->turn; turn++)
        resume(child, PTRACE_SINGLESTEP, 0);
    finish_child(child, SIGUSR1, place->in_file ? "in a file" : "in generated code",
                 place->address);
}

static void inject_everywhere(unsigned stride, unsigned every)
{
    enum {
        MOST_TURNS = 3
    };
    finish_child(next_child(), 0, "undisturbed", 0);
    pid_t child = next_child();
    step_between_markers(child, note_place);
    mark_code_of_files(child);
    finish_child(child, 0, "stepped", 0);
    number_visits();
    for (size_t step = 0, passed = 0, chosen = 0; step < place_count; step++) {
        const struct place *place = &places[step];
        if (place->in_file && (place->visit || place->turn > MOST_TURNS))
            continue;
        bool is_chosen = !place->in_file || is_near_generated_code(step) || passed++ % stride == 0;
        if (is_chosen && chosen++ % every == 0)
            inject_at(place);
    }
}

int main(int argc, char **argv)
{
    keep_to_one_cpu();
    if (argc > 2 && strcmp(argv[1], "states") == 0) {
        start_target(argv + 2);
        pid_t child = next_child();
        step_between_markers(child, print_state);
        finish_child(child, 0, "stepped", 0);
    } else if (argc > 4 && strcmp(argv[1], "inject") == 0) {
        start_target(argv + 4);
        inject_everywhere((unsigned)atoi(argv[2]), (unsigned)atoi(argv[3]));
    } else {
        errx(2, "usage: signal_tracer states|inject STRIDE EVERY COMMAND...");
    }
    fclose(to_target);
    for (int status, pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            ptrace(PTRACE_CONT, pid, 0, WSTOPSIG(status));
    }
    return 0;
}
