// What a ledger keeps of code that no file holds.
//
// Such code comes and goes at the same addresses, so an address does not say which code is meant.
// The translator copies each superblock of it into a piece, and gives the pieces consecutive
// offsets. Superblocks, totals and the simulation's records know an instruction by its module's
// start plus that offset. The offset 0 stands for code whose piece has not been kept.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "ledger/layout.h"

#define GENERATED_PATH "[generated]"
#define JITDUMP_PREFIX "jit-"

enum {
    PERF_MAP_PATH_CAPACITY = 32
};

// A record of the type PIECE goes with the code shelf at a flush; one of KEPT_PIECE stays.
struct ledger_piece {
    struct ledger_record record;
    uint32_t offset;
    uint64_t address;
    // When it was first reached, and how long the process's perf map was then. A map has no times.
    uint64_t time_ns;
    uint64_t perf_map_size;
    uint32_t size;
    uint8_t bytes[];
};

// An ELF file that the program has registered through GDB's JIT interface.
struct ledger_jit_object {
    struct ledger_record record;
    uint32_t size;
    uint64_t time_ns; // no later than that of any piece that was reached after the registration
    uint8_t bytes[];
};

static inline void perf_map_path(struct raw_text path, int32_t pid)
{
    raw_text_add(&path, "/tmp/perf-");
    raw_text_add_number(&path, (uint32_t)pid);
    raw_text_add(&path, ".map");
}

// Minus the error number if it fails. Anyone may have put anything there, such as a pipe.
static inline int perf_map_open(int32_t pid)
{
    char path[PERF_MAP_PATH_CAPACITY];
    perf_map_path(RAW_TEXT(path), pid);
    return (int)raw_syscall(SYS_openat, AT_FDCWD, path,
                            O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

// A hash of the bytes just before `end`.
static inline uint64_t perf_map_hash_before(int fd, uint64_t end)
{
    unsigned char bytes[256] = {0};
    uint64_t size = MIN_OF(end, sizeof bytes), hash = 0;
    raw_syscall(SYS_pread64, fd, bytes, size, end - size);
    for (size_t i = 0; i < size; i++)
        hash = hash * 131 + bytes[i];
    return hash;
}

static inline uint64_t perf_map_changed_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

static inline struct ledger_stale_map perf_map_look(int32_t pid)
{
    struct stat status = {0};
    int fd = perf_map_open(pid);
    if (fd < 0)
        return (struct ledger_stale_map){0};
    raw_syscall(SYS_fstat, fd, &status);
    uint64_t size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    struct ledger_stale_map map = {size, perf_map_changed_ns(&status),
                                   perf_map_hash_before(fd, size)};
    raw_syscall(SYS_close, fd);
    return map;
}
