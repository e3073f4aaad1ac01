// In a PID namespace a process writes ids to its ledger that mean nothing outside, and that the
// processes of every other container have too. The reader replaces them with those of /proc's
// NSpid. A thread that has ended before it was looked up gets a number that no task can have.
#include "collect/containers/registry.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>

#include "base/cleanup.h"
#include "base/descriptor_path.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/text.h"
#include "ledger/channel.h"

enum {
    HIGHEST_PID = 4 << 20, // the kernel's PID_MAX_LIMIT
    MOST_ANCESTORS = 16,
};

struct root {
    struct container *container;
    uint64_t key;
    size_t ledgers; // that are waiting or open; at 0 it has been released
};

struct registry {
    ARRAY(struct root) roots;
    ARRAY(struct reader_outside) admitted;
    struct map root_indexes;     // by key; of the latest with that key
    struct map admitted_indexes; // by the hash of the ledger's name
    struct map containers;       // by pid; of its latest ledger
    struct map outer_ids;        // by id_key
    struct map known_tids;       // outer ones that have been looked up
    int32_t invented_ids;
    uint64_t own_root_key; // 0 until it is needed
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void registry_prepare_for_threads(void)
{
    pthread_atfork(lock, unlock, unlock);
}

struct registry *registry_create(void)
{
    return memory_zeroed(1, sizeof(struct registry));
}

void registry_destroy(struct registry *registry)
{
    array_for_each (root, &registry->roots)
        container_destroy(root->container);
    array_deinit(&registry->roots);
    array_deinit(&registry->admitted);
    map_deinit(&registry->root_indexes);
    map_deinit(&registry->admitted_indexes);
    map_deinit(&registry->containers);
    map_deinit(&registry->outer_ids);
    map_deinit(&registry->known_tids);
    free(registry);
}

struct task {
    int32_t parent_pid;
    int32_t inner_id; // 0 if it has gone
    bool is_nested;
};

static struct task read_task(int32_t id)
{
    struct task task = {0};
    CLEANUP_FCLOSE FILE *status = proc_open_stream(id, "status");
    CLEANUP_FREE char *line = NULL;
    for (size_t size = 0; status && !task.inner_id && getline(&line, &size, status) > 0;) {
        const char *last = strrchr(line, '\t');
        if (last && starts_with(line, "PPid:"))
            task.parent_pid = (int32_t)strtol(last, NULL, 10);
        if (last && starts_with(line, "NSpid:")) {
            task.inner_id = (int32_t)strtol(last, NULL, 10);
            task.is_nested = last != strchr(line, '\t');
        }
    }
    return task;
}

// An id as the ledger of the process `pid` has it: that of a thread, or of a child.
static uint64_t id_key(int32_t pid, int32_t inner_id)
{
    return (uint64_t)(uint32_t)pid << 32 | (uint32_t)inner_id;
}

struct outer_process registry_meet(struct registry *registry, int32_t pid)
{
    struct task task = read_task(pid);
    struct outer_process process = {pid, task.parent_pid, task.is_nested};
    if (!task.is_nested)
        return process;
    lock();
    *map_insert(&registry->outer_ids, id_key(task.parent_pid, task.inner_id), NULL) = (uint64_t)pid;
    // The agent does not see the raw clone that makes a namespace's first process.
    for (int i = 0; i < MOST_ANCESTORS; i++) {
        if (map_find(&registry->containers, (uint64_t)process.parent_pid) ||
            !(task = read_task(process.parent_pid)).is_nested)
            break;
        process.parent_pid = task.parent_pid;
    }
    unlock();
    return process;
}

// Neither of these asks the file system, which may be one that refuses or hangs.
static uint64_t key_of_root(int root)
{
    char text[PATH_MAX] = "";
    CLEANUP_FREE char *information = text_format("fdinfo/%d", root);
    proc_read_file(getpid(), 0, information, text, sizeof text);
    const char *mount = strstr(text, "mnt_id:");
    uint64_t key = mount ? strtoull(mount + strlen("mnt_id:"), NULL, 10) : 0;
    descriptor_path(root, text);
    return hash_mix(map_key_of_text(text), key);
}

static struct container *add_root(struct registry *registry, struct container *container,
                                  uint64_t key)
{
    *map_insert(&registry->root_indexes, key, NULL) = registry->roots.count;
    *array_push(&registry->roots) = (struct root){container, key, 1};
    return container;
}

// With the lock held. NULL for the host's own root.
static struct container *hold_container(struct registry *registry, int root, int32_t pid)
{
    if (root < 0)
        return NULL;
    if (!registry->own_root_key) {
        CLEANUP_CLOSE int own_root = open("/", O_PATH | O_CLOEXEC);
        registry->own_root_key = own_root < 0 ? 0 : key_of_root(own_root);
    }
    uint64_t key = key_of_root(root);
    if (key == registry->own_root_key)
        return NULL;
    const uint64_t *index = map_find(&registry->root_indexes, key);
    if (!index || !registry->roots.items[*index].ledgers)
        return add_root(registry, container_create(fcntl(root, F_DUPFD_CLOEXEC, 0), pid), key);
    registry->roots.items[*index].ledgers++;
    return registry->roots.items[*index].container;
}

static void look_up_threads(struct registry *registry, int32_t pid)
{
    CLEANUP(pid_list_deinit) pid_list tids = {0};
    proc_list(pid, &tids);
    array_for_each (tid, &tids) {
        bool is_new;
        map_insert(&registry->known_tids, id_key(pid, *tid), &is_new);
        if (is_new)
            *map_insert(&registry->outer_ids, id_key(pid, read_task(*tid).inner_id), NULL) =
                (uint64_t)*tid;
    }
}

static int32_t translate(void *context, int32_t pid, int32_t inner_id)
{
    struct registry *registry = context;
    lock();
    if (!map_find(&registry->outer_ids, id_key(pid, inner_id)))
        look_up_threads(registry, pid);
    uint64_t *known = map_insert(&registry->outer_ids, id_key(pid, inner_id), NULL);
    if (!*known)
        *known = HIGHEST_PID + (uint64_t)++registry->invented_ids;
    int32_t id = (int32_t)*known;
    unlock();
    return id;
}

void registry_admit(struct registry *registry, const char *ledger, struct outer_process process,
                    int root)
{
    lock();
    struct container *container = hold_container(registry, root, process.pid);
    *map_insert(&registry->containers, (uint64_t)process.pid, NULL) = (uintptr_t)container;
    *map_insert(&registry->admitted_indexes, map_key_of_text(ledger), NULL) =
        registry->admitted.count;
    *array_push(&registry->admitted) = (struct reader_outside){
        container, process.pid, process.parent_pid, process.is_nested ? translate : NULL, registry};
    unlock();
}

struct container *registry_container_led_by(struct registry *registry, struct outer_process process)
{
    lock();
    const uint64_t *own = map_find(&registry->containers, (uint64_t)process.pid);
    const uint64_t *parents = map_find(&registry->containers, (uint64_t)process.parent_pid);
    struct container *container =
        own && (!parents || *parents != *own) ? (struct container *)*own : NULL;
    unlock();
    return container;
}

// The collector that admitted it has died, so only its name tells anything.
static struct reader_outside recall(struct registry *registry, const char *ledger,
                                    const struct ledger_reader *reader)
{
    int32_t pid = (int32_t)strtol(ledger, NULL, 10);
    return (struct reader_outside){
        .container = add_root(registry, container_create(-1, 0), 0),
        .pid = pid,
        .translate = pid != reader->inner_pid ? translate : NULL,
        .context = registry,
    };
}

void registry_enter(struct registry *registry, const char *ledger, bool is_proxys,
                    struct ledger_reader *reader)
{
    bool is_marked = strstr(ledger, CHANNEL_LEDGER_MARK);
    if (!is_marked && !is_proxys)
        return;
    struct reader_outside outside = {0};
    lock();
    const uint64_t *index = map_find(&registry->admitted_indexes, map_key_of_text(ledger));
    if (is_marked) {
        outside = index ? registry->admitted.items[*index] : recall(registry, ledger, reader);
    } else {
        pid_t tid = proc_live_thread(reader->inner_pid);
        CLEANUP_FREE char *link = text_format("/proc/%d/root", tid);
        CLEANUP_CLOSE int root = open(link, O_PATH | O_CLOEXEC);
        outside.container = hold_container(registry, root, tid);
    }
    unlock();
    ledger_reader_set_outside(reader, outside);
}

bool registry_leave(struct registry *registry, const struct ledger_reader *reader)
{
    if (!reader->outside.container)
        return false;
    lock();
    struct root *root = registry->roots.items + registry->roots.count - 1;
    while (root->container != reader->outside.container)
        root--;
    bool is_last = --root->ledgers == 0;
    unlock();
    return is_last;
}
