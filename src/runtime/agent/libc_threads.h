// Notices the threads that glibc starts by itself: those of SIGEV_THREAD, POSIX AIO and
// getaddrinfo_a. Its own calls of pthread_create do not pass through ours.
#pragma once

// From now on, each new thread first calls `on_start` with the routine that it is about to run.
// Before glibc 2.34 nothing happens. Only for a process that has one thread.
void libc_threads_follow(void (*on_start)(void *(*routine)(void *)));
