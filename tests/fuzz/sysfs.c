// Each line of the input is one file of a machine's sysfs.
#include "sources/sysfs.h"

#include "base/cleanup.h"
#include "collect/placement/topology.h"
#include "fuzz.h"
#include "sources/memory/controllers.h"

#define CORE SYSFS_PMUS "/cpu/"
#define CONTROLLER SYSFS_PMUS "/uncore_imc_0/"
#define CPUS "devices/system/cpu/"
#define NODES "devices/system/node/"

// seeds/sysfs/machine has them in this order.
static const char *const files[] = {
    CPUS "modalias",
    CPUS "online",
    CPUS "cpu0/topology/physical_package_id",
    CPUS "cpu0/topology/thread_siblings_list",
    NODES "has_cpu",
    NODES "node0/cpulist",
    CORE "type",
    CORE "cpus",
    CORE "format/event",
    CORE "format/umask",
    CORE "events/slots",
    CONTROLLER "type",
    CONTROLLER "cpumask",
    CONTROLLER "format/event",
    CONTROLLER "format/umask",
    CONTROLLER "events/cas_count_read",
    CONTROLLER "events/cas_count_read.scale",
    CONTROLLER "events/cas_count_read.unit",
    CONTROLLER "events/cas_count_write",
};

static void lay_out(const char *lines)
{
    static char *written[COUNT_OF(files)];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t length = strcspn(lines, "\n");
        CLEANUP_FREE char *line = text_format("%.*s\n", (int)length, lines);
        CLEANUP_FREE char *path = text_format("sys/%s", files[i]);
        lines += length + (lines[length] == '\n');
        if (written[i] && strcmp(written[i], line) == 0)
            continue;
        file_put(path, (struct input){line, length + 1});
        free(written[i]);
        written[i] = TAKE(line);
    }
    setenv("FATHOM_SYSFS_ROOT", "sys", true);
}

void fuzz_sysfs(struct input input)
{
    lay_out(input.bytes);
    CLEANUP(cores_deinit) struct cores cores = {0};
    cores_init(&cores);
    cpu_identity(&cores.arena);
    array_for_each (kind, &cores.kinds) {
        core_kind_is_allowed(kind);
        accepted(terms_syntax.encode("cpu/event=0x1c7,umask=3/", kind, &(struct event_code){0}));
        accepted(terms_syntax.encode("cpu/slots/", kind, &(struct event_code){0}));
    }
    CLEANUP(controllers_deinit) struct controllers controllers = {0};
    accepted(controllers_init(&controllers, usual_catalog()));
    CLEANUP(topology_deinit) struct topology topology = {0};
    topology_init(&topology);
}
