#include "base/proc_cpus.h"

#include "base/cleanup.h"
#include "base/proc.h"
#include "base/text.h"

// Of the times in a line of /proc/stat. Those after the last are part of the first two.
enum {
    TIME_IDLE = 3,
    TIME_IO_WAIT,
    TIME_COUNT = 8,
};

// The kernel is slow to produce all the paragraphs of a large machine.
struct cpuinfo cpuinfo_read(struct arena *arena)
{
    struct cpuinfo info = {0};
    CLEANUP_FCLOSE FILE *file = fopen("/proc/cpuinfo", "re");
    CLEANUP_FREE char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 1;)
        *array_push(&info.lines) = arena_format(arena, "%.*s", (int)strcspn(line, "\n"), line);
    arena_keep(arena, info.lines.items);
    return info;
}

const char *cpuinfo_field(const struct cpuinfo *info, const char *name)
{
    array_for_each (line, &info->lines) {
        if (!starts_with(*line, name))
            continue;
        const char *rest = *line + strlen(name);
        rest += strspn(rest, " \t");
        if (*rest == ':')
            return rest + strspn(rest, ": ");
    }
    return NULL;
}

uint64_t proc_busy_ns(char *times)
{
    uint64_t ticks = 0;
    for (int i = 0; i < TIME_COUNT; i++) {
        uint64_t time = strtoull(times, &times, 10);
        ticks += i == TIME_IDLE || i == TIME_IO_WAIT ? 0 : time;
    }
    return proc_ticks_ns(ticks);
}
