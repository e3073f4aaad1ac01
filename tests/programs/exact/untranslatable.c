// Programs that do, part of the way through, what the translator cannot follow.
#include "scenario.h"

#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <ucontext.h>

static volatile int handled;
static volatile bool done;
static int ends[2];

static void count(int signal, siginfo_t *info, void *context)
{
    handled++;
}

static void *compute(void *unused)
{
    for (uint64_t turns = 0, sum = 0; !done; sum += ++turns) {
        __asm__ volatile("" : "+r"(turns), "+r"(sum));
        REQUIRE(sum == turns * (turns + 1) / 2 || turns >> 31);
    }
    return unused;
}

static void *wait_for_a_byte(void *unused)
{
    char byte;
    REQUIRE(read(ends[0], &byte, 1) == 1);
    return unused;
}

// Other threads, handlers and children must all go on as if nothing had happened.
static void in_a_busy_process(void (*action)(void))
{
    REQUIRE(pipe(ends) == 0);
    handle(SIGUSR1, count, 0);
    pthread_t computing = start_thread(compute, NULL),
              waiting = start_thread(wait_for_a_byte, NULL);
    usleep(20000);
    action();
    raise(SIGUSR1);
    work(20000000);
    done = true;
    REQUIRE(write(ends[1], "x", 1) == 1 && handled == 1);
    pthread_join(computing, NULL);
    pthread_join(waiting, NULL);
    REQUIRE(system("echo child") == 0);
}

static sig_atomic_t instruction_bytes;

static void skip_instruction(int signal, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += instruction_bytes;
}

// vpdpbssd of AVX-VNNI-INT8, which Zydis 4.0 lacks, as do most CPUs.
static void run_new_instruction(void)
{
    instruction_bytes = 5;
    handle(SIGILL, skip_instruction, 0);
    __asm__ volatile(".byte 0xc4, 0xe2, 0x73, 0x50, 0xc2" ::: "xmm0", "memory");
}

SCENARIO(unknown_instruction, 0)
{
    in_a_busy_process(run_new_instruction);
}

static void read_through_gs(void)
{
    static long words[2] = {1, 42};
    long value;
    REQUIRE(syscall(SYS_arch_prctl, ARCH_GET_GS, &value) == 0 && value == 0);
    REQUIRE(syscall(SYS_arch_prctl, ARCH_SET_GS, words) == 0);
    __asm__ volatile("mov %%gs:8, %0" : "=r"(value));
    REQUIRE(value == 42);
}

SCENARIO(gs_by_system_call, 0)
{
    in_a_busy_process(read_through_gs);
}

static void read_through_null_gs(void)
{
    static long word = 42;
    long value;
    __asm__ volatile("mov %%gs:(%1), %0" : "=r"(value) : "r"(&word), "m"(word));
    REQUIRE(value == 42);
}

SCENARIO(gs_by_instruction, 0)
{
    in_a_busy_process(read_through_null_gs);
}

// The kernel or the CPU may refuse; if not, it is turned off again before anything returns.
static void ask_for_a_shadow_stack(void)
{
    enum {
        ENABLE = 0x5001,
        DISABLE = 0x5002,
        SHADOW_STACK = 1
    };
    for (long request = ENABLE; request <= DISABLE; request++) {
        long number = SYS_arch_prctl;
        __asm__ volatile("syscall"
                         : "+a"(number)
                         : "D"(request), "S"((long)SHADOW_STACK)
                         : "rcx", "r11");
    }
}

SCENARIO(shadow_stack, 0)
{
    in_a_busy_process(ask_for_a_shadow_stack);
}

static void run_code_that_cannot_be_read(void)
{
    uint8_t *code = map_pages(1, PROT_READ | PROT_WRITE);
    *code = 0xc3;
    mprotect(code, PAGE, PROT_EXEC);
    ((void (*)(void))code)();
}

SCENARIO(execute_only_code, 0)
{
    in_a_busy_process(run_code_that_cannot_be_read);
}

SCENARIO(strict_seccomp, 0)
{
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 || errno == EINVAL);
    work(20000000);
    REQUIRE(write(1, "confined\n", 9) == 9);
    syscall(SYS_exit, 6);
}

static void forbid_calls_that_a_translator_makes(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fallocate, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = sizeof filter / sizeof filter[0], .filter = filter};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) ==
            0);
}

SCENARIO(seccomp_filter, 0)
{
    in_a_busy_process(forbid_calls_that_a_translator_makes);
}

SCENARIO(single_stepping_itself, 0)
{
    handle(SIGTRAP, count, 0);
    __asm__ volatile("sub $128, %%rsp; pushf; orw $0x100, (%%rsp); popf; nop; nop; nop;"
                     "pushf; andw $~0x100, (%%rsp); popf; add $128, %%rsp" ::
                         : "memory", "cc");
    printf("%d steps\n", handled);
}

// A debugger: it plants a breakpoint at its child's entry, and expects to find the child there.
SCENARIO(debugging_a_child, 0)
{
    enum {
        RIP_OFFSET = 16 * 8,
        INT3 = 0xcc
    };
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execl("/bin/echo", "echo", "debugged", NULL);
    }
    REQUIRE(WIFSTOPPED(status_of(child)));
    long entry = ptrace(PTRACE_PEEKUSER, child, RIP_OFFSET, 0);
    long code = ptrace(PTRACE_PEEKTEXT, child, entry, 0);
    printf("%lx\n", code);
    ptrace(PTRACE_POKETEXT, child, entry, INT3);
    ptrace(PTRACE_CONT, child, 0, 0);
    REQUIRE(WSTOPSIG(status_of(child)) == SIGTRAP);
    REQUIRE(ptrace(PTRACE_PEEKUSER, child, RIP_OFFSET, 0) == entry + 1);
    ptrace(PTRACE_POKETEXT, child, entry, code);
    ptrace(PTRACE_POKEUSER, child, RIP_OFFSET, entry);
    ptrace(PTRACE_CONT, child, 0, 0);
    REQUIRE(status_of(child) == 0);
}

// As a uprobe does it: the file stays as it is, and no tracer is attached.
SCENARIO(planted_breakpoint, 0)
{
    extern const char planted_here[];
    const uint8_t breakpoint = 0xcc;
    handle(SIGTRAP, count, 0);
    REQUIRE(pwrite(open("/proc/self/mem", O_RDWR), &breakpoint, 1, (off_t)planted_here) == 1);
    __asm__ volatile("planted_here: nop");
    REQUIRE(handled == 1);
}
