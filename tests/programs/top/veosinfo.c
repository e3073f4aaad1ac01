// Stands in for NEC's libveosinfo, with room for NODES engines: 8 in version 1, 32 in version 3.
//
// Each line of $REPLAY/registers is FRAME NODE TID and 25 registers, and $REPLAY/NODE/task_id_all
// lists the tasks. Preloaded, it also stops the clock, which then moves only by what is waited for:
// a frame is two seconds of that. It aborts at a line that has no registers.
#define _GNU_SOURCE
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef NODES
#define NODES 8
#endif

struct ve_nodeinfo {
    int nodeid[NODES];
    int status[NODES];
    int cores[NODES];
    int total_node_count;
};

struct ve_cpuinfo {
    int topology[4];
    char vendor[20], family[20], model[20], modelname[20], mhz[20], stepping[20], bogomips[20],
        op_mode[20];
    char cache_name[4][255];
    int cache_size[4];
};

_Static_assert(sizeof(struct ve_cpuinfo) == 1212, "as in NEC's header");

static uint64_t waited_ns;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc reserves its names
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time =
        (struct timespec){1000 + (time_t)(waited_ns / 1000000000), (long)(waited_ns % 1000000000)};
    return 0;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *wait, const sigset_t *mask)
{
    (void)fds, (void)count, (void)mask;
    waited_ns += (uint64_t)wait->tv_sec * 1000000000 + (uint64_t)wait->tv_nsec;
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Engine 1 is offline.
int ve_node_info(struct ve_nodeinfo *info)
{
    *info = (struct ve_nodeinfo){{0, 1, 2}, {0, 1, 0}, {8, 8, 8}, 3};
    return 0;
}

int ve_cpu_info(int node, struct ve_cpuinfo *info)
{
    *info = (struct ve_cpuinfo){.vendor = "0x1bcf", .family = "1", .stepping = "0"};
    snprintf(info->mhz, sizeof info->mhz, "%d", node ? 1600 : 1400);
    return 0;
}

// As the real one, it does not end the text.
int ve_sysfs_path_info(int node, char *path)
{
    char text[1024];
    memcpy(path, text, (size_t)snprintf(text, sizeof text, "%s/%d", getenv("REPLAY"), node));
    return 0;
}

int ve_get_regvals(int node, pid_t tid, int count, const int *ids, uint64_t *values)
{
    char line[1024], start[64];
    snprintf(line, sizeof line, "%s/registers", getenv("REPLAY"));
    FILE *file = fopen(line, "r");
    int length =
        snprintf(start, sizeof start, "%d %d %d ", (int)(waited_ns / 2000000000), node, tid);
    char *at = NULL;
    while (!at && fgets(line, sizeof line, file))
        at = strncmp(line, start, (size_t)length) == 0 ? line + length : NULL;
    fclose(file);
    if (!at || count < 1 || count > 64)
        return -1;
    if (*at == '\n')
        abort();
    uint64_t registers[25];
    for (int i = 0; i < 25; i++)
        registers[i] = strtoull(at, &at, 10);
    for (int i = 0; i < count; i++)
        values[i] = registers[ids[i]];
    return 0;
}
