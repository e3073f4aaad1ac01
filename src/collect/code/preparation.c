#include "collect/code/preparation.h"

#include <fcntl.h>
#include <sched.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    SUPERBLOCKS_PER_LOOK_AT_CLOCK = 32
};

bool preparation_is_behind(const struct preparation *preparation,
                           const struct ledger_reader *reader)
{
    size_t done = preparation->flush_step == reader->flush_step ? preparation->superblocks : 0;
    return done < reader->superblocks.count;
}

bool preparation_has_cpu(void)
{
    // The fourth field is like 3/512, and starts with the number of tasks that want a CPU now. This
    // process is one of them.
    char text[128] = "";
    CLEANUP_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char *slash = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    const char *field = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    cpu_set_t ours;
    return field && sched_getaffinity(0, sizeof ours, &ours) == 0 &&
           strtol(field, NULL, 10) <= CPU_COUNT(&ours);
}

void preparation_advance(struct preparation *preparation, const struct ledger_reader *reader,
                         const struct generated_code *generated, uint64_t until_ns)
{
    if (preparation->flush_step != reader->flush_step)
        *preparation = (struct preparation){.flush_step = reader->flush_step};
    CLEANUP_FREE struct module **modules = memory_zeroed(reader->modules.count, sizeof(void *));
    while (preparation->superblocks < reader->superblocks.count) {
        if (preparation->superblocks % SUPERBLOCKS_PER_LOOK_AT_CLOCK == 0 &&
            clock_monotonic_ns() >= until_ns)
            return;
        const struct reader_superblock *code =
            &reader->superblocks.items[preparation->superblocks++];
        // Generated code gets its names only when its process ends.
        if (reader->modules.items[code->module].is_generated)
            continue;
        if (!modules[code->module])
            modules[code->module] = generated_code_module(generated, code->module);
        module_prepare(modules[code->module],
                       generated_code_offset(generated, code->module, code->address));
    }
}
