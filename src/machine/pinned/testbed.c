#include "machine/pinned/testbed.h"

#include <errno.h>
#include <hwloc.h>
#include <sys/mman.h>

#include "machine/surroundings.h"

#define MEBIBYTE ((uint64_t)1 << 20)
#define HUGE_PAGE (2 * MEBIBYTE)
#define LEAST_BYTES (256 * MEBIBYTE) // in all, since a hypervisor may show less cache than there is
#define LEAST_PART 0.4               // of the memory that was wanted
#define LEAST_BYTES_OF_A_CORE (MEBIBYTE / 4)

static void add_core(struct testbed *testbed, hwloc_obj_t object, hwloc_obj_type_t type)
{
    struct testbed_core *core = array_push(&testbed->cores);
    core->cpu = (unsigned)hwloc_bitmap_first(object->cpuset);
    for (; object && core->cache_levels < MOST_CACHE_LEVELS; object = object->parent) {
        if (!hwloc_obj_type_is_dcache(object->type) || !object->attr->cache.size)
            continue;
        int sharers =
            hwloc_get_nbobjs_inside_cpuset_by_type(testbed->topology, object->cpuset, type);
        core->caches[core->cache_levels++] =
            (struct testbed_cache){object->attr->cache.size, (unsigned)MAX_OF(sharers, 1)};
    }
}

struct error *testbed_init(struct testbed *testbed)
{
    *testbed = (struct testbed){0};
    if (hwloc_topology_init(&testbed->topology) != 0 || hwloc_topology_load(testbed->topology) != 0)
        return error_from_errno(errno, "hwloc cannot find this machine's cores");
    // hwloc leaves out what the cpuset forbids, but not what taskset or a launcher does.
    hwloc_bitmap_t allowed = memory_checked(hwloc_bitmap_alloc());
    bool restricted = hwloc_get_cpubind(testbed->topology, allowed, HWLOC_CPUBIND_THREAD) == 0 &&
                      hwloc_topology_restrict(testbed->topology, allowed, 0) == 0;
    hwloc_bitmap_free(allowed);
    if (!restricted)
        return error_from_errno(errno, "hwloc cannot tell which cores may be used");
    testbed->cpus = (unsigned)hwloc_get_nbobjs_by_type(testbed->topology, HWLOC_OBJ_PU);
    bool has_cores = hwloc_get_nbobjs_by_type(testbed->topology, HWLOC_OBJ_CORE) > 0;
    hwloc_obj_type_t type = has_cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(testbed->topology, type, object));)
        add_core(testbed, object, type);
    return NULL;
}

void testbed_deinit(struct testbed *testbed)
{
    team_destroy(testbed->team);
    array_for_each (core, &testbed->cores)
        if (core->allocation)
            hwloc_free(testbed->topology, core->allocation, core->bytes_alone + HUGE_PAGE);
    array_deinit(&testbed->cores);
    if (testbed->topology)
        hwloc_topology_destroy(testbed->topology);
}

uint64_t testbed_cache_share(const struct testbed_core *core, unsigned level, bool alone)
{
    return core->caches[level].bytes / (alone ? 1 : core->caches[level].sharers);
}

uint64_t testbed_last_cache_share(const struct testbed_core *core, bool alone)
{
    return core->cache_levels ? testbed_cache_share(core, core->cache_levels - 1, alone) : 0;
}

static uint64_t cached_bytes(const struct testbed_core *core, bool alone)
{
    uint64_t bytes = 0;
    for (unsigned level = 0; level < core->cache_levels; level++)
        bytes += testbed_cache_share(core, level, alone);
    return bytes;
}

static void share_out_memory(struct testbed *testbed, unsigned multiple)
{
    uint64_t wanted = 0;
    array_for_each (core, &testbed->cores) {
        core->bytes_together =
            MAX_OF(multiple * cached_bytes(core, false), LEAST_BYTES / testbed->cores.count);
        if (core == testbed->cores.items)
            core->bytes_alone = MAX_OF(multiple * cached_bytes(core, true), LEAST_BYTES);
        core->bytes_alone = MAX_OF(core->bytes_alone, core->bytes_together);
        wanted += core->bytes_alone;
    }
    testbed->room = memory_room();
    double part = MIN_OF(1, (double)testbed->room / 2 / (double)wanted);
    array_for_each (core, &testbed->cores) {
        core->bytes_together = (uint64_t)((double)core->bytes_together * part);
        core->bytes_alone = (uint64_t)((double)core->bytes_alone * part);
    }
    testbed->is_cramped = part < LEAST_PART;
}

struct settling {
    struct testbed *testbed;
    _Atomic bool unpinned;
};

static void settle(void *context, unsigned member)
{
    struct settling *settling = context;
    hwloc_topology_t topology = settling->testbed->topology;
    struct testbed_core *core = &settling->testbed->cores.items[member];
    hwloc_obj_t cpu = hwloc_get_pu_obj_by_os_index(topology, core->cpu);
    if (!cpu || hwloc_set_cpubind(topology, cpu->cpuset, HWLOC_CPUBIND_THREAD) != 0)
        settling->unpinned = true;
    for (size_t i = 0; i < core->bytes_alone / sizeof *core->memory; i++)
        core->memory[i] = 1;
}

struct error *testbed_start(struct testbed *testbed, unsigned multiple)
{
    TRY(team_create((unsigned)testbed->cores.count, &testbed->team));
    share_out_memory(testbed, multiple);
    array_for_each (core, &testbed->cores) {
        if (core->bytes_together >= LEAST_BYTES_OF_A_CORE)
            core->allocation =
                hwloc_alloc_membind(testbed->topology, core->bytes_alone + HUGE_PAGE,
                                    hwloc_topology_get_topology_nodeset(testbed->topology),
                                    HWLOC_MEMBIND_FIRSTTOUCH, HWLOC_MEMBIND_BYNODESET);
        if (!core->allocation)
            return error_create("the %.0f MB of memory that are left here are too few for %zu "
                                "cores; raise the limit, or use fewer with taskset",
                                (double)testbed->room / 1e6, testbed->cores.count);
        core->memory = (double *)ALIGN_UP((uintptr_t)core->allocation, HUGE_PAGE);
        madvise(core->memory, core->bytes_alone, MADV_HUGEPAGE);
    }
    struct settling settling = {.testbed = testbed};
    team_run(testbed->team, (unsigned)testbed->cores.count, settle, &settling);
    testbed->is_unpinned = settling.unpinned;
    return NULL;
}
