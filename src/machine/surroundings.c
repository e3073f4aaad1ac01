#include "machine/surroundings.h"

#include <math.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/proc_cpus.h"
#include "base/text.h"
#include "sources/sysfs.h"

// Daemons take less than this many CPUs, or than this share of a large machine.
#define QUIET_CPUS 0.25
#define QUIET_SHARE 0.03

static double others_cpu_seconds(void)
{
    char line[256] = "";
    CLEANUP_FCLOSE FILE *file = fopen("/proc/stat", "re");
    if (!file || !fgets(line, sizeof line, file))
        return 0;
    return seconds_from_ns(proc_busy_ns(line + strcspn(line, " "))) -
           (double)clock() / CLOCKS_PER_SEC;
}

struct load_watch load_watch_start(void)
{
    return (struct load_watch){clock_monotonic_ns(), others_cpu_seconds()};
}

bool load_watch_saw_others(const struct load_watch *watch)
{
    double cpus = (others_cpu_seconds() - watch->others_seconds) /
                  seconds_from_ns(clock_monotonic_ns() - watch->start_ns);
    return cpus > fmax(QUIET_CPUS, QUIET_SHARE * (double)sysconf(_SC_NPROCESSORS_ONLN));
}

// The number after `key` at the start of a line.
static double number_in(const char *path, const char *key, double otherwise)
{
    CLEANUP_FCLOSE FILE *file = fopen(path, "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (!starts_with(line, key))
            continue;
        char *end;
        double number = strtod(line + strlen(key), &end);
        return end > line + strlen(key) ? number : otherwise;
    }
    return otherwise;
}

// The page cache in a group gives way, so only anonymous memory counts as used.
static double room_in_groups(char *group, bool unified, struct arena *arena)
{
    const char *root = sysfs_path(arena, unified ? "fs/cgroup" : "fs/cgroup/memory");
    const char *const limits[2][2] = {{"limit_in_bytes", "limit_in_bytes"}, {"max", "high"}};
    double room = INFINITY;
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        const char *stem = arena_format(arena, "%s%s/memory.", root, group);
        double used =
            number_in(arena_format(arena, "%sstat", stem), unified ? "anon " : "total_rss ", 0);
        for (size_t i = 0; i < COUNT_OF(limits[0]); i++) {
            const char *path = arena_format(arena, "%s%s", stem, limits[unified][i]);
            room = fmin(room, number_in(path, "", INFINITY) - used);
        }
    }
    return room;
}

static double room_in_cgroups(void)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP_FCLOSE FILE *file = fopen("/proc/self/cgroup", "re");
    double room = INFINITY;
    for (char line[4096]; file && fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = strchr(line, '/');
        bool unified = strncmp(line, "0::", 3) == 0;
        if (group && (unified || memmem(line, (size_t)(group - line), "memory", strlen("memory"))))
            room = fmin(room, room_in_groups(group, unified, &arena));
    }
    return room;
}

static double room_under(int resource, const char *usage)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * number_in("/proc/self/status", usage, 0);
}

uint64_t memory_room(void)
{
    double free_kb = (double)sysconf(_SC_AVPHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 1024;
    double room = 1024 * number_in("/proc/meminfo", "MemAvailable:", free_kb);
    room = fmin(room, room_in_cgroups());
    room = fmin(room, fmin(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:")));
    return (uint64_t)fmax(room, 0);
}
