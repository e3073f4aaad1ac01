// confine LEVEL PROGRAM...: runs a program on what seems a stricter or older system.
//   incapable      without the capabilities that root has and an ordinary user lacks
//   no_namespaces  also without user namespaces, as in Docker
//   no_tracing     also without ptrace
//   old_exec       where execveat reads its arguments first, as in Linux 5.9 to 6.7
//   linux_4.18     without the system calls, and the advice for madvise, that came after RHEL 8's
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_CALL_AFTER_4_18 = 424,
    FIRST_ADVICE_AFTER_4_18 = 20, // MADV_COLD
};

static void add_filter(struct sock_filter *filter, size_t size)
{
    struct sock_fprog program = {.len = size / sizeof *filter, .filter = filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
        perror("confine");
        exit(2);
    }
}

static void refuse_all_after_4_18(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_CALL_AFTER_4_18, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_ADVICE_AFTER_4_18, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    add_filter(filter, sizeof filter);
}

// Makes the call fail if its argument has any of `bits` in its upper or lower half.
static void refuse(unsigned number, unsigned argument, unsigned half, unsigned bits, unsigned error)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + 8 * argument + 4 * half),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    add_filter(filter, sizeof filter);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN);
    prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE);
    prctl(PR_CAPBSET_DROP, CAP_CHECKPOINT_RESTORE);
    if (strncmp(argv[1], "no_", 3) == 0)
        refuse(SYS_clone, 0, 0, CLONE_NEWUSER, EPERM);
    if (strcmp(argv[1], "no_tracing") == 0)
        refuse(SYS_ptrace, 0, 0, ~0U, EPERM);
    if (strcmp(argv[1], "old_exec") == 0)
        refuse(SYS_execveat, 2, 1, 1U << 31, EFAULT);
    if (strcmp(argv[1], "linux_4.18") == 0)
        refuse_all_after_4_18();
    execvp(argv[2], argv + 2);
    perror("confine");
    return 2;
}
