#include "adapters/mpi/communicators.h"

#include <string.h>

#include "adapters/mpi/handles.h"
#include "adapters/mpi/thread.h"
#include "adapters/mpi/tracing.h"
#include "base/macros.h"

enum {
    RANKS_AT_ONCE = 128,
    FEW_RANGES = 16,
    FOREIGN = -1,
};

struct scope {
    struct handle_entry entry;
    struct communicator comm;
};

// Most groups are a few ranges, whatever their size, and need no room but this.
struct range_list {
    struct rank_range *items;
    size_t count;
    size_t most;
    bool failed;
    struct rank_range few[FEW_RANGES];
};

struct communicator world;

static struct handle_table scopes[SCOPE_KIND_COUNT];
static int job_size;
static bool spawned; // so its world is not the job
static int open_sessions;
static MPI_Group session_world;

struct communicator scope_find(enum scope_kind kind, uint64_t handle)
{
    struct mpi_thread *thread = mpi_thread();
    if (!thread)
        return (struct communicator){0};
    struct cached_communicator *cached = &thread->communicators[cache_place(handle)];
    if (!cache_holds(&cached->key, handle) || cached->kind != kind || !cached->comm.size) {
        *cached = (struct cached_communicator){.key = cache_key(handle), .kind = kind};
        struct handle_shard *shard = shard_lock(&scopes[kind], handle);
        const struct scope *scope = (struct scope *)shard_find(shard, handle, NULL);
        if (scope)
            cached->comm = scope->comm;
        shard_unlock(shard);
    }
    return cached->comm;
}

static void scope_keep(enum scope_kind kind, uint64_t handle, struct communicator comm)
{
    struct handle_shard *shard = shard_lock(&scopes[kind], handle);
    struct scope *scope = (struct scope *)shard_add(shard, handle, sizeof *scope);
    if (scope)
        scope->comm = comm;
    shard_unlock(shard);
}

void scope_derive(enum scope_kind kind, uint64_t handle, const struct communicator *parent)
{
    struct communicator comm = *parent;
    IF_TRACED(comm.context = mpi_trace_child_context(parent));
    scope_keep(kind, handle, comm);
}

struct communicator scope_forget(enum scope_kind kind, uint64_t handle)
{
    struct communicator comm = {0};
    struct handle_shard *shard = shard_lock(&scopes[kind], handle);
    struct scope *scope = (struct scope *)shard_find(shard, handle, NULL);
    if (scope) {
        comm = scope->comm;
        shard_remove(shard, &scope->entry);
    }
    shard_unlock(shard);
    caches_clear();
    return comm;
}

// Also for an MPI that another runtime has started. False if there are only sessions.
static bool learn_world(void)
{
    int initialized = 0, level = MPI_THREAD_MULTIPLE;
    if (world.size || mpi.Initialized(&initialized) != MPI_SUCCESS || !initialized)
        return world.size;
    MPI_Comm parent = mpi.comm_null;
    struct communicator found = {0};
    mpi.Comm_get_parent(&parent);
    mpi.Comm_rank(mpi.comm_world, &found.rank);
    mpi.Comm_size(mpi.comm_world, &found.size);
    mpi.Query_thread(&level);
    spawned = parent != mpi.comm_null;
    job_size = found.peer_count = found.size;
    found.peers = sites_group(
        &(struct rank_range){.first = spawned ? FOREIGN : 0, .stride = !spawned, .count = job_size},
        1);
    found.members = spawned ? found.peers : NULL;
    // Drafts of the standard ABI gave the levels other values, which must not pass for serial.
    mpi.serial = !open_sessions && (level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED ||
                                    level == MPI_THREAD_SERIALIZED);
    world = found;
    return true;
}

void world_start(void)
{
    if (!learn_world())
        return;
    communicator_learn(mpi.comm_self, LABEL_NONE);
    sites_started(spawned ? FOREIGN : world.rank, world.size);
}

#if MPI_VERSION >= 4
void world_open_session(MPI_Session session)
{
    int rank = FOREIGN;
    mpi.serial = false;
    if (__atomic_fetch_add(&open_sessions, 1, __ATOMIC_ACQ_REL) ||
        mpi.Group_from_session_pset(session, "mpi://WORLD", &session_world) != MPI_SUCCESS)
        return;
    mpi.Group_rank(session_world, &rank);
    mpi.Group_size(session_world, &job_size);
    sites_started(rank, job_size);
}

bool world_close_session(void)
{
    if (!open_sessions || __atomic_sub_fetch(&open_sessions, 1, __ATOMIC_ACQ_REL))
        return false;
    if (session_world)
        mpi.Group_free(&session_world);
    session_world = 0;
    return !world.size;
}
#endif

static bool make_room(struct range_list *list)
{
    if (list->items != list->few || list->count < FEW_RANGES)
        return true;
    struct rank_range *items = mpi_scratch(list->most * sizeof *items);
    list->failed |= !items;
    if (items)
        list->items = memcpy(items, list->few, sizeof list->few);
    return items;
}

static void add_rank(struct range_list *list, int32_t rank)
{
    struct rank_range *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && (last->first == FOREIGN) == (rank == FOREIGN)) {
        if (last->count == 1)
            last->stride = rank - last->first;
        if (rank == last->first + (int64_t)last->count * last->stride) {
            last->count++;
            return;
        }
    }
    if (make_room(list))
        list->items[list->count++] = (struct rank_range){.first = rank, .count = 1};
}

static void add_members(struct range_list *list, MPI_Group group, int size, MPI_Group job)
{
    for (int first = 0; first < size; first += RANKS_AT_ONCE) {
        int count = MIN_OF(size - first, RANKS_AT_ONCE), own[RANKS_AT_ONCE], ranks[RANKS_AT_ONCE];
        for (int i = 0; i < count; i++)
            own[i] = first + i;
        bool known =
            !spawned && mpi.Group_translate_ranks(group, count, own, job, ranks) == MPI_SUCCESS;
        for (int i = 0; i < count; i++)
            add_rank(list, known && ranks[i] != MPI_UNDEFINED ? ranks[i] : FOREIGN);
    }
}

// Both sides of an intercommunicator must come to one list, so the lower first rank leads.
static void find_both_sides(struct communicator *comm, struct range_list *list, MPI_Group local,
                            MPI_Group remote, MPI_Group job)
{
    int32_t first_remote = list->items[0].first;
    list->count = 0;
    add_members(list, local, comm->size, job);
    bool remote_leads = first_remote < list->items[0].first;
    if (remote_leads)
        list->count = 0;
    add_members(list, remote, comm->peer_count, job);
    if (remote_leads)
        add_members(list, local, comm->size, job);
}

static void find_groups(struct communicator *comm, MPI_Group local, MPI_Group remote, MPI_Group job)
{
    struct range_list list = {.most = (size_t)comm->size + (size_t)comm->peer_count};
    list.items = list.few;
    if (!job || !comm->peer_count)
        return;
    add_members(&list, remote, comm->peer_count, job);
    comm->peers = list.failed ? NULL : sites_group(list.items, list.count);
    if (comm->inter)
        find_both_sides(comm, &list, local, remote, job);
    if (!list.failed && (list.items[0].first != 0 || list.items[0].count != job_size))
        comm->members = sites_group(list.items, list.count);
}

// All but its context. It is all zeros for MPI_COMM_NULL.
static struct communicator describe(MPI_Comm handle)
{
    struct communicator comm = {0};
    bool has_world = learn_world();
    MPI_Group local, remote, job = session_world;
    int inter = false;
    if (handle == mpi.comm_world)
        return world;
    if (handle == mpi.comm_null || mpi.Comm_group(handle, &local) != MPI_SUCCESS)
        return comm;
    mpi.Comm_test_inter(handle, &inter);
    comm.inter = inter && mpi.Comm_remote_group(handle, &remote) == MPI_SUCCESS;
    if (!comm.inter)
        remote = local;
    mpi.Group_rank(local, &comm.rank);
    mpi.Group_size(local, &comm.size);
    mpi.Group_size(remote, &comm.peer_count);
    has_world = has_world && mpi.Comm_group(mpi.comm_world, &job) == MPI_SUCCESS;
    find_groups(&comm, local, remote, job);
    if (has_world)
        mpi.Group_free(&job);
    if (comm.inter)
        mpi.Group_free(&remote);
    mpi.Group_free(&local);
    return comm;
}

void communicator_learn_child(MPI_Comm handle, const struct communicator *parent)
{
    struct communicator comm = describe(handle);
    // Those who get no communicator count it too, or their next would differ from the others'.
    IF_TRACED(comm.context = mpi_trace_child_context(parent));
    if (comm.size)
        scope_keep(SCOPE_COMM, HANDLE(handle), comm);
}

struct communicator communicator_learn(MPI_Comm handle, uint64_t label)
{
    struct communicator comm = describe(handle);
    if (!comm.size || handle == mpi.comm_world)
        return comm;
    IF_TRACED(comm.context = mpi_trace_labelled_context(comm.members, label));
    scope_keep(SCOPE_COMM, HANDLE(handle), comm);
    return comm;
}

uint64_t label_of_text(const char *text)
{
    uint64_t label = 0;
    while (text && *text)
        label = handle_hash(label + (unsigned char)*text++);
    return label;
}

uint64_t label_of_tag(const struct communicator *parent, int tag)
{
    return handle_hash(((uint64_t)parent->context + 1) << 32 | (uint32_t)tag);
}
