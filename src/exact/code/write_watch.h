// Lets code in writable memory run as fast as any other, by taking the right to write away from its
// pages for as long as nothing writes to them. write_watch.c explains how.
#pragma once

#include "exact/code/mappings.h"
#include "exact/thread.h"

// The caller of these holds the process lock.

// Whether the page that holds `address` is watched, after trying to make it so.
bool write_watch_cover(const struct mapping *mapping, uint64_t address);
// Gives the pages their own protection back, and drops their code. True if any was watched.
bool write_watch_release(struct range range);
// The memory has gone.
void write_watch_forget(struct range range);
// Releases all pages, and watches none again.
void write_watch_end(void);
// True if the thread's fault was a write that the program may make. It can then be made again.
bool write_watch_take_fault(struct thread *thread);
// Has the volatile code around `address` translated anew, if it has been left alone for a while.
void write_watch_renew(uint64_t address);

// These take the lock if they need it.

// Releases the pages that the kernel is about to write to.
void write_watch_prepare_call(const struct syscall *call);
// After a call has failed with EFAULT. True if it is worth making again.
bool write_watch_release_all(void);
// For a write of the translator's own that has failed. True if it has worked now.
bool write_watch_write(uint64_t to, const void *from, size_t size);
