// What the headers of glibc 2.28 and Linux 4.18, the oldest that fathom supports, do not define.
// The values are the kernel's, which never change, so that one build serves old and new systems.
//
// A name from here may be unknown to the running kernel too. Code that makes such a call for
// fathom's own sake must do without it, which tests/e2e/test_old_systems.py checks.
#pragma once

#include <elf.h>
#include <linux/sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// From 424 on, a system call has the same number on all architectures.
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_io_uring_register
#define SYS_io_uring_register 427
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef CLONE_CLEAR_SIGHAND
#define CLONE_CLEAR_SIGHAND 0x100000000ULL
#endif

#ifndef CLONE_ARGS_SIZE_VER0
#define CLONE_ARGS_SIZE_VER0 64
struct clone_args {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};
#endif

#if !__GLIBC_PREREQ(2, 34)
// The agent defines it, for programs that run on a newer glibc.
int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);
#endif

// RHEL 8's <asm/hwcap2.h> has it, but in terms of a macro that only the kernel has.
#define HWCAP2_FSGSBASE 2

// <linux/perf_event.h> spells it the same way, so the two definitions do not clash.
#define PERF_PMU_TYPE_SHIFT 32
