#include "runtime/regions/setup.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "ledger/channel.h"
#include "loader/own_memory.h"

static const struct region_setup *map_file(const char *folder)
{
    static char bytes[PATH_MAX]; // a signal handler's stack may be small
    struct raw_text path = RAW_TEXT(bytes);
    raw_text_add(&path, folder);
    raw_text_add(&path, "/" REGION_SETUP_NAME);
    long fd = channel_open_file(bytes, O_RDONLY);
    if (raw_failed(fd))
        return NULL;
    long size = raw_syscall(SYS_lseek, fd, 0, SEEK_END);
    long address = raw_syscall(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0);
    raw_syscall(SYS_close, fd);
    if (raw_failed(address))
        return NULL;
    own_memory_adopt((struct range){(uint64_t)address, (uint64_t)(address + size)});
    const struct region_setup *setup = (const void *)address;
    return (long)setup_measure(setup, setup->measure_count) == address + size ? setup : NULL;
}

const struct region_setup *setup_load(const char *folder)
{
    static const struct region_setup nothing, *loaded;
    if (!loaded)
        loaded = map_file(folder);
    return loaded ?: &nothing;
}
