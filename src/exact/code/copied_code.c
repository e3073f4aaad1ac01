#include "exact/code/copied_code.h"

#include <fcntl.h>

#include "base/raw_syscall.h"
#include "exact/program_memory.h"
#include "loader/elf_file.h"

static bool lay_in(const struct ledger_module *module, struct range range)
{
    return module->path[0] == '/' && !path_is_deleted(module->path) &&
           ranges_overlap((struct range){module->start, module->end}, range);
}

bool copied_code_may_lie_in(const struct mapping_history *history, struct range range)
{
    const struct ledger_module *module = history->latest_module;
    while (module && !lay_in(module, range))
        module = module->earlier;
    return module;
}

// The file may end within the page.
static bool has_same_page(int fd, uint64_t file_offset, uint64_t page)
{
    char in_file[256], in_memory[sizeof in_file];
    for (uint64_t done = 0; done < PAGE; done += sizeof in_file) {
        long size = raw_syscall(SYS_pread64, fd, in_file, sizeof in_file, file_offset + done);
        if (size <= 0)
            return done > 0;
        if (!program_read(in_memory, page + done, (size_t)size) ||
            memcmp(in_file, in_memory, (size_t)size) != 0)
            return false;
    }
    return true;
}

int copied_code_open(const struct mapping_history *history, uint64_t address,
                     const struct ledger_module **module)
{
    uint64_t page = ALIGN_DOWN(address, PAGE);
    for (const struct ledger_module *known = history->latest_module; known;
         known = known->earlier) {
        if (!lay_in(known, (struct range){page, page + PAGE}) || starts_with(known->path, "/dev/"))
            continue;
        long fd = raw_syscall(SYS_openat, AT_FDCWD, known->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            continue;
        if (elf_starts_file((int)fd) &&
            has_same_page((int)fd, known->file_offset + page - known->start, page)) {
            *module = known;
            return (int)fd;
        }
        raw_syscall(SYS_close, fd);
    }
    return -1;
}
