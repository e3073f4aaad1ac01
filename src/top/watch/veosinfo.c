#include "top/watch/veosinfo.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define LIBRARY_FOLDER "/opt/nec/ve/veos/lib64/"

enum {
    MOST_NODES = 32,
    REGISTER_COUNT = sizeof(struct engine_registers) / sizeof(uint64_t),
    REGISTER_PMMR = 24,
    PATIENCE_SECONDS = 10,
};

struct cpu_info {
    int topology[4];
    char identity[4][20];
    char megahertz[20];
    char rest[2048]; // 1,096 bytes in the versions that are known
};

struct veosinfo {
    // `struct ve_nodeinfo` is three arrays of this length (ids, states, cores), then their count.
    size_t node_capacity;
    int (*node_info)(int *info);
    int (*cpu_info)(int node, struct cpu_info *info);
    int (*sysfs_path)(int node, char *path);
    int (*registers)(int node, pid_t tid, int count, int *ids, uint64_t *values);
};

const struct veosinfo *veosinfo_load(void)
{
    static const struct {
        const char *name;
        size_t node_capacity;
    } versions[] = {
        {"libveosinfo.so.3", MOST_NODES},
        {"libveosinfo.so.1", 8},
        {LIBRARY_FOLDER "libveosinfo.so.3", MOST_NODES},
        {LIBRARY_FOLDER "libveosinfo.so.1", 8},
    };
    static struct veosinfo library;
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        void *handle = dlopen(versions[i].name, RTLD_LAZY);
        if (!handle)
            continue;
        library = (struct veosinfo){
            .node_capacity = versions[i].node_capacity,
            .node_info = dlsym(handle, "ve_node_info"),
            .cpu_info = dlsym(handle, "ve_cpu_info"),
            .sysfs_path = dlsym(handle, "ve_sysfs_path_info"),
            .registers = dlsym(handle, "ve_get_regvals"),
        };
        if (library.node_info && library.cpu_info && library.sysfs_path && library.registers)
            return &library;
    }
    return NULL;
}

static void send_reading(int fd, const struct engine_reading *reading)
{
    if (write(fd, reading, sizeof *reading) != sizeof *reading)
        _exit(1);
}

static void send_task(const struct veosinfo *library, struct engine_reading reading, int fd)
{
    int ids[REGISTER_COUNT];
    uint64_t values[REGISTER_COUNT] = {0};
    for (int i = 0; i < REGISTER_COUNT; i++)
        ids[i] = i <= ENGINE_PMC_COUNT ? i : REGISTER_PMMR;
    if (library->registers(reading.node, reading.tid, REGISTER_COUNT, ids, values) != 0)
        return;
    reading.time_ns = clock_monotonic_ns();
    memcpy(&reading.registers, values, sizeof values);
    send_reading(fd, &reading);
}

static void send_node(const struct veosinfo *library, int node, int fd)
{
    struct cpu_info cpu = {0};
    char folder[PATH_MAX] = "";
    if (library->cpu_info(node, &cpu) != 0 || library->sysfs_path(node, folder) != 0)
        return;
    struct engine_reading reading = {.node = node, .hertz = 1e6 * strtod(cpu.megahertz, NULL)};
    if (!(reading.hertz > 0))
        return;
    send_reading(fd, &reading);
    CLEANUP_FREE char *path = text_format("%s/task_id_all", folder);
    CLEANUP_FCLOSE FILE *tasks = fopen(path, "re");
    for (char word[16]; tasks && fscanf(tasks, "%15s", word) == 1;) {
        reading.tid = (int)strtol(word, NULL, 10);
        if (reading.tid > 0)
            send_task(library, reading, fd);
    }
}

static _Noreturn void send_all(const struct veosinfo *library, int fd)
{
    size_t capacity = library->node_capacity;
    int info[3 * MOST_NODES + 1] = {0};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    alarm(PATIENCE_SECONDS);
    int count = library->node_info(info) == 0 ? info[3 * capacity] : 0;
    for (int i = 0; i < MIN_OF(count, (int)capacity); i++)
        if (info[capacity + (size_t)i] == 0)
            send_node(library, info[i], fd);
    _exit(0);
}

// The library aborts on some errors of its protocol, so a child calls it.
struct error *veosinfo_read(const struct veosinfo *library, engine_reading_list *readings)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(errno, "cannot read the vector engines");
    CLEANUP_CLOSE int input = ends[0];
    pid_t child = fork();
    if (child == 0)
        send_all(library, ends[1]);
    int fork_error = errno;
    close(ends[1]);
    if (child < 0)
        return error_from_errno(fork_error, "cannot read the vector engines");
    for (struct engine_reading reading; read(input, &reading, sizeof reading) == sizeof reading;)
        *array_push(readings) = reading;
    int status = 0;
    waitpid(child, &status, 0);
    if (!WIFSIGNALED(status))
        return NULL;
    return error_create("libveosinfo %s, so tasks on vector engines may be missing",
                        WTERMSIG(status) == SIGALRM ? "did not answer" : "crashed");
}
