// single_step OUTPUT [--child] PROGRAM...: counts a one-thread program, or the first child that it
// forks, by stepping it under ptrace, and writes the quantities as JSON. It shares the classifier
// with the translator, and nothing else.
#define _GNU_SOURCE
#include <Zydis/Zydis.h>
#include <cpuid.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "isa/x86/classify.h"
#include "one_cpu.h"

enum {
    XSAVE_LEAF = 13,
    XMM_OFFSET = 160,
    YMM_COMPONENT = 2,
    OPMASK_COMPONENT = 5
};

static pid_t child;

// The translator refuses rseq, and glibc's start-up is then a little different.
static void refuse_rseq(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rseq, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = sizeof filter / sizeof filter[0], .filter = filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        err(1, "seccomp");
}

static struct classification classify_at(uint64_t address, uint64_t *end)
{
    long words[2] = {ptrace(PTRACE_PEEKTEXT, child, address, 0),
                     ptrace(PTRACE_PEEKTEXT, child, address + sizeof(long), 0)};
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, words, sizeof words, &instruction, operands)))
        return (struct classification){0};
    *end = address + instruction.length;
    return instruction_classify(&instruction, operands);
}

static size_t component_offset(unsigned component)
{
    unsigned size, offset, unused;
    __cpuid_count(XSAVE_LEAF, component, size, offset, unused, unused);
    return offset;
}

static uint64_t active_lanes(struct unit_measure units)
{
    static uint8_t state[16384];
    struct iovec area = {state, sizeof state};
    if (ptrace(PTRACE_GETREGSET, child, NT_X86_XSTATE, &area))
        err(1, "reading the vector registers");
    uint64_t active = 0;
    if (units.source == UNITS_OPMASK) {
        const uint8_t *mask = state + component_offset(OPMASK_COMPONENT) + 8 * units.mask_register;
        for (unsigned lane = 0; lane < units.lanes; lane++)
            active += mask[lane / 8] >> lane % 8 & 1;
        return active;
    }
    uint8_t mask[32];
    memcpy(mask, state + XMM_OFFSET + 16 * units.mask_register, 16);
    memcpy(mask + 16, state + component_offset(YMM_COMPONENT) + 16 * units.mask_register, 16);
    for (unsigned lane = 1; lane <= units.lanes; lane++)
        active += mask[lane * units.element_bytes - 1] >> 7;
    return active;
}

// The signal for the program that stopped it, or 0 if the step did.
static int signal_of_stop(int status)
{
    siginfo_t info;
    ptrace(PTRACE_GETSIGINFO, child, 0, &info);
    return WSTOPSIG(status) == SIGTRAP && info.si_code != SI_KERNEL ? 0 : WSTOPSIG(status);
}

static int step_to_the_end(struct exact_counts *counts)
{
    struct user_regs_struct before, after;
    ptrace(PTRACE_GETREGS, child, 0, &after);
    for (int signal = 0, status;;) {
        before = after;
        uint64_t end = 0;
        struct classification next = classify_at(before.rip, &end);
        bool repeats = next.units.source == UNITS_REPEATS;
        uint64_t units = next.units.source && !repeats ? active_lanes(next.units) : 0;
        // A step that delivers a signal stops at the handler, with nothing run.
        bool delivering = signal != 0;
        ptrace(PTRACE_SINGLESTEP, child, 0, signal);
        waitpid(child, &status, 0);
        if (!WIFSTOPPED(status)) {
            instruction_class_add(&next.class, !delivering, 0, counts);
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
        ptrace(PTRACE_GETREGS, child, 0, &after);
        signal = signal_of_stop(status);
        if (delivering)
            continue;
        bool completed = after.rip != before.rip || !(signal || repeats);
        units = repeats ? before.rcx - after.rcx : completed ? units : 0;
        if (next.class.branch & BRANCH_CONDITIONAL)
            units = completed && after.rip != end;
        instruction_class_add(&next.class, completed, units, counts);
    }
}

static void turn_to_its_child(void)
{
    unsigned long forked;
    ptrace(PTRACE_CONT, child, 0, 0);
    waitpid(child, NULL, 0);
    if (ptrace(PTRACE_GETEVENTMSG, child, 0, &forked) || ptrace(PTRACE_DETACH, child, 0, 0))
        err(1, "waiting for a fork");
    child = (pid_t)forked;
    waitpid(child, NULL, __WALL);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: single_step OUTPUT [--child] PROGRAM...");
    bool follows_fork = strcmp(argv[2], "--child") == 0;
    char **command = argv + 2 + follows_fork;
    keep_to_one_cpu();
    child = fork();
    if (child == 0) {
        refuse_rseq();
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(command[0], command);
        err(1, "%s", command[0]);
    }
    waitpid(child, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK);
    if (follows_fork)
        turn_to_its_child();
    struct exact_counts counts = {0};
    int status = step_to_the_end(&counts);

    FILE *output = fopen(argv[1], "w");
    for (int i = 0; i < EXACT_QUANTITY_COUNT; i++)
        fprintf(output, "%s\"%s\": %lu", i ? ", " : "{", exact_quantity_name(i), counts.of[i]);
    fputs("}\n", output);
    fclose(output);
    return status;
}
