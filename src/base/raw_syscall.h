// System calls for code inside the measured process: no libc, no errno, no cancellation point.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

// raw_syscall(SYS_name, arguments...) gives the result, or minus the error number.
#define raw_syscall(...) raw_syscall_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define raw_syscall_padded(number, a, b, c, d, e, f, ...) \
    raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
#error "fathom runs on x86-64 and AArch64"
#endif
}

static inline bool raw_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

// 0 if the clock cannot be read.
static inline uint64_t raw_clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    raw_syscall(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// Of any thread of this process, by the clock that pthread_getcpuclockid names; 0 if it has ended.
static inline uint64_t raw_thread_cpu_ns(int32_t tid)
{
    enum {
        THREAD_SCHEDULER_CLOCK = 6
    };
    return raw_clock_ns((clockid_t)(~(uint32_t)tid << 3 | THREAD_SCHEDULER_CLOCK));
}
