#include "machine/pinned/rig.h"

#include <errno.h>
#include <hwloc.h>
#include <sys/mman.h>

#include "machine/surroundings.h"

#define MEBIBYTE ((uint64_t)1 << 20)
#define HUGE_PAGE (2 * MEBIBYTE)
#define LEAST_BYTES (256 * MEBIBYTE) // in all, since a hypervisor may show less cache than there is
#define LEAST_PART 0.4               // of the memory that was wanted
#define LEAST_BYTES_OF_A_CORE (MEBIBYTE / 4)

static void add_core(struct rig *rig, hwloc_obj_t object, hwloc_obj_type_t type)
{
    struct rig_core *core = array_push(&rig->cores);
    core->cpu = (unsigned)hwloc_bitmap_first(object->cpuset);
    for (; object && core->cache_levels < MOST_CACHE_LEVELS; object = object->parent) {
        if (!hwloc_obj_type_is_dcache(object->type) || !object->attr->cache.size)
            continue;
        int sharers = hwloc_get_nbobjs_inside_cpuset_by_type(rig->topology, object->cpuset, type);
        core->caches[core->cache_levels++] =
            (struct rig_cache){object->attr->cache.size, (unsigned)MAX_OF(sharers, 1)};
    }
}

struct error *rig_init(struct rig *rig)
{
    *rig = (struct rig){0};
    if (hwloc_topology_init(&rig->topology) != 0 || hwloc_topology_load(rig->topology) != 0)
        return error_from_errno(errno, "hwloc cannot find this machine's cores");
    // hwloc leaves out what the cpuset forbids, but not what taskset or a launcher does.
    hwloc_bitmap_t allowed = memory_checked(hwloc_bitmap_alloc());
    bool restricted = hwloc_get_cpubind(rig->topology, allowed, HWLOC_CPUBIND_THREAD) == 0 &&
                      hwloc_topology_restrict(rig->topology, allowed, 0) == 0;
    hwloc_bitmap_free(allowed);
    if (!restricted)
        return error_from_errno(errno, "hwloc cannot tell which cores may be used");
    rig->cpus = (unsigned)hwloc_get_nbobjs_by_type(rig->topology, HWLOC_OBJ_PU);
    bool has_cores = hwloc_get_nbobjs_by_type(rig->topology, HWLOC_OBJ_CORE) > 0;
    hwloc_obj_type_t type = has_cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(rig->topology, type, object));)
        add_core(rig, object, type);
    return NULL;
}

void rig_deinit(struct rig *rig)
{
    team_destroy(rig->team);
    array_for_each (core, &rig->cores)
        if (core->allocation)
            hwloc_free(rig->topology, core->allocation, core->bytes_alone + HUGE_PAGE);
    array_deinit(&rig->cores);
    if (rig->topology)
        hwloc_topology_destroy(rig->topology);
}

uint64_t rig_cache_share(const struct rig_core *core, unsigned level, bool alone)
{
    return core->caches[level].bytes / (alone ? 1 : core->caches[level].sharers);
}

uint64_t rig_last_cache_share(const struct rig_core *core, bool alone)
{
    return core->cache_levels ? rig_cache_share(core, core->cache_levels - 1, alone) : 0;
}

static uint64_t cached_bytes(const struct rig_core *core, bool alone)
{
    uint64_t bytes = 0;
    for (unsigned level = 0; level < core->cache_levels; level++)
        bytes += rig_cache_share(core, level, alone);
    return bytes;
}

static void share_out_memory(struct rig *rig, unsigned multiple)
{
    uint64_t wanted = 0;
    array_for_each (core, &rig->cores) {
        core->bytes_together =
            MAX_OF(multiple * cached_bytes(core, false), LEAST_BYTES / rig->cores.count);
        if (core == rig->cores.items)
            core->bytes_alone = MAX_OF(multiple * cached_bytes(core, true), LEAST_BYTES);
        core->bytes_alone = MAX_OF(core->bytes_alone, core->bytes_together);
        wanted += core->bytes_alone;
    }
    rig->room = memory_room();
    double part = MIN_OF(1, (double)rig->room / 2 / (double)wanted);
    array_for_each (core, &rig->cores) {
        core->bytes_together = (uint64_t)((double)core->bytes_together * part);
        core->bytes_alone = (uint64_t)((double)core->bytes_alone * part);
    }
    rig->is_cramped = part < LEAST_PART;
}

struct settling {
    struct rig *rig;
    _Atomic bool unpinned;
};

static void settle(void *context, unsigned member)
{
    struct settling *settling = context;
    hwloc_topology_t topology = settling->rig->topology;
    struct rig_core *core = &settling->rig->cores.items[member];
    hwloc_obj_t cpu = hwloc_get_pu_obj_by_os_index(topology, core->cpu);
    if (!cpu || hwloc_set_cpubind(topology, cpu->cpuset, HWLOC_CPUBIND_THREAD) != 0)
        settling->unpinned = true;
    for (size_t i = 0; i < core->bytes_alone / sizeof *core->memory; i++)
        core->memory[i] = 1;
}

struct error *rig_start(struct rig *rig, unsigned multiple)
{
    TRY(team_create((unsigned)rig->cores.count, &rig->team));
    share_out_memory(rig, multiple);
    array_for_each (core, &rig->cores) {
        if (core->bytes_together >= LEAST_BYTES_OF_A_CORE)
            core->allocation =
                hwloc_alloc_membind(rig->topology, core->bytes_alone + HUGE_PAGE,
                                    hwloc_topology_get_topology_nodeset(rig->topology),
                                    HWLOC_MEMBIND_FIRSTTOUCH, HWLOC_MEMBIND_BYNODESET);
        if (!core->allocation)
            return error_create("the %.0f MB of memory that are left here are too few for %zu "
                                "cores; raise the limit, or use fewer with taskset",
                                (double)rig->room / 1e6, rig->cores.count);
        core->memory = (double *)ALIGN_UP((uintptr_t)core->allocation, HUGE_PAGE);
        madvise(core->memory, core->bytes_alone, MADV_HUGEPAGE);
    }
    struct settling settling = {.rig = rig};
    team_run(rig->team, (unsigned)rig->cores.count, settle, &settling);
    rig->is_unpinned = settling.unpinned;
    return NULL;
}
