// A proxy begins when a ledger notes a program that fathom could not enter. In each round, it reads
// that process's threads and children from /proc, writes the threads to its ledger, and starts a
// proxy for each new child. An exec shows as a change of the process's executable file, and an end
// as a pid that is gone or has another start time. The proxy then unmaps its ledger, which is
// collected like that of any image that has ended.
#include "collect/sampling/proxy.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/sampling/proc.h"
#include "collect/sampling/timeline.h"
#include "ledger/writer.h"

enum {
    // The kernel gives a process's start in hundredths of a second.
    START_TOLERANCE_NS = 20000000,
    // A process is noted some time after it was forked.
    LONGEST_UNNOTICED_NS = 1000000000,
};

#define INHERITED "it was started by a program that fathom could not enter"

struct proxy_thread {
    struct ledger_thread *record;
    uint64_t cpu_at_start_ns;
    bool seen;
};

struct proxy {
    struct ledger ledger;
    const char *cause;
    uint64_t forked_ns; // tells the process from a later one with its pid
    ino_t program;      // 0 if it is hidden from us
    uint64_t updated_ns;
    bool main_has_ended; // before the others, and so it stays among them in /proc
    ARRAY(struct proxy_thread) threads;
};

static void proxy_destroy(struct proxy *proxy)
{
    ledger_unmap(&proxy->ledger);
    array_deinit(&proxy->threads);
    free(proxy);
}

void proxies_deinit(struct proxies *proxies)
{
    array_for_each (proxy, &proxies->all)
        proxy_destroy(*proxy);
    array_deinit(&proxies->all);
}

const char *proxies_cause(const struct proxies *proxies, int32_t pid)
{
    array_for_each (proxy, &proxies->all) {
        if (*proxy && (*proxy)->ledger.header->identity.pid == pid)
            return (*proxy)->cause;
    }
    return NULL;
}

static ino_t program_of(int32_t pid, char path[PATH_MAX])
{
    CLEANUP_FREE char *link = text_format("/proc/%d/exe", proc_live_thread(pid));
    struct stat status;
    path[MAX_OF(readlink(link, path, PATH_MAX - 1), 0)] = '\0';
    return stat(link, &status) == 0 ? status.st_ino : 0;
}

// With no `program`, it is the file that the process runs now.
static void add_proxy(struct proxies *proxies, const struct ledger_identity *identity,
                      const char *cause, const char *program, uint64_t since_ns)
{
    char path[PATH_MAX];
    uint64_t forked_ns = proc_start_ns(identity->pid);
    // The pid may be one of another namespace, or have been used again.
    if (!forked_ns || forked_ns > since_ns + START_TOLERANCE_NS ||
        forked_ns + LONGEST_UNNOTICED_NS < identity->start_ns ||
        proxies_cause(proxies, identity->pid))
        return;
    struct proxy *proxy = memory_zeroed(1, sizeof *proxy);
    *proxy = (struct proxy){.cause = cause, .forked_ns = forked_ns, .updated_ns = since_ns};
    proxy->program = program_of(identity->pid, path);
    if (ledger_create(&proxy->ledger, proxies->folder, identity, LEDGER_MODE_NATIVE,
                      (uint64_t)getpagesize()) != 0) {
        free(proxy);
        return;
    }
    ledger_add_program(&proxy->ledger, program ? program : path);
    ledger_append(&proxy->ledger, LEDGER_RECORD_SLOT, sizeof(struct ledger_slot));
    *array_push(&proxies->all) = proxy;
}

void proxies_follow(struct proxies *proxies, const struct ledger_identity *noted_in,
                    const struct reader_note *note)
{
    struct ledger_identity next = {note->pid, noted_in->pid, note->time_ns, 0, false};
    if (note->pid == noted_in->pid)
        next = (struct ledger_identity){note->pid, noted_in->parent_pid, noted_in->start_ns,
                                        noted_in->generation + 1, false};
    add_proxy(proxies, &next, ledger_note_cause(note->kind), note->program, note->time_ns);
}

void proxies_follow_unrecorded(struct proxies *proxies, const struct ledger_identity *ended,
                               const char *cause)
{
    char path[PATH_MAX];
    struct ledger_identity next = {ended->pid, ended->parent_pid, ended->start_ns,
                                   ended->generation + 1, false};
    if (program_of(ended->pid, path))
        add_proxy(proxies, &next, cause, NULL, clock_monotonic_ns());
}

static struct proxy_thread *find_or_add_thread(struct proxy *proxy, int32_t tid, uint64_t cpu_ns)
{
    array_for_each (thread, &proxy->threads) {
        if (thread->record->tid == tid)
            return thread;
    }
    struct ledger_thread *record =
        ledger_append(&proxy->ledger, LEDGER_RECORD_THREAD, sizeof *record);
    if (!record)
        return NULL;
    record->pid = proxy->ledger.header->identity.pid;
    record->tid = tid;
    record->start_ns = proxy->updated_ns;
    struct proxy_thread *thread = array_push(&proxy->threads);
    thread->record = record;
    thread->cpu_at_start_ns = excess_ns(cpu_ns, clock_monotonic_ns() - record->start_ns);
    return thread;
}

static void add_children(struct proxies *proxies, const struct proxy *parent, int32_t tid)
{
    char text[4096];
    int32_t pid = parent->ledger.header->identity.pid;
    proc_read_file(pid, tid, "children", text, sizeof text);
    // Each pid ends in a space, so one that the buffer cut is not taken.
    for (char *at = text; strchr(at, ' '); at++) {
        struct ledger_identity child = {(int32_t)strtol(at, &at, 10), pid, 0, 0, true};
        child.start_ns = MAX_OF(proc_start_ns(child.pid), parent->updated_ns);
        add_proxy(proxies, &child, INHERITED, NULL, child.start_ns);
    }
}

static void update_thread(struct proxy *proxy, int32_t tid)
{
    int32_t pid = proxy->ledger.header->identity.pid;
    CLEANUP_CLOSE int times = proc_open(pid, tid, "schedstat");
    struct schedule schedule = {0};
    char name[LEDGER_NAME_CAPACITY] = "";
    proc_read_schedule(times, &schedule);
    struct proxy_thread *thread = find_or_add_thread(proxy, tid, schedule.cpu_ns);
    if (!thread)
        return;
    thread->seen = tid != pid || !proxy->main_has_ended;
    struct ledger_thread *record = thread->record;
    record->cpu_ns = MAX_OF(record->cpu_ns, excess_ns(schedule.cpu_ns, thread->cpu_at_start_ns));
    if (proc_read_file(pid, tid, "comm", name, sizeof name)) {
        name[strcspn(name, "\n")] = '\0';
        memcpy(record->name, name, sizeof name);
    }
}

static void update_threads(struct proxies *proxies, struct proxy *proxy)
{
    CLEANUP(pid_list_deinit) pid_list tids = {0};
    uint64_t now = clock_monotonic_ns();
    size_t known = proxy->threads.count;
    int32_t pid = proxy->ledger.header->identity.pid;
    if (!proc_list(pid, &tids))
        return;
    bool main_had_ended = proxy->main_has_ended;
    // Only its own state tells: while the process exits, the other threads look no more alive.
    struct proc_stat main_stat;
    if (proc_read_stat(pid, pid, &main_stat))
        proxy->main_has_ended = main_stat.state == 'Z';
    array_for_each (tid, &tids) {
        if (*tid == pid && main_had_ended && proxy->main_has_ended)
            continue;
        update_thread(proxy, *tid);
        add_children(proxies, proxy, *tid);
    }
    proxies->new_threads |= proxy->threads.count > known;
    for (size_t i = proxy->threads.count; i-- > 0;) {
        struct proxy_thread *thread = &proxy->threads.items[i];
        if (thread->seen) {
            thread->seen = false;
        } else {
            thread->record->end_ns = now;
            *thread = proxy->threads.items[--proxy->threads.count];
        }
    }
    ledger_publish(&proxy->ledger);
    proxy->updated_ns = now;
}

// Leaves NULL in the proxy's place if its image has ended.
static void update(struct proxies *proxies, size_t index)
{
    char path[PATH_MAX];
    struct proxy *proxy = proxies->all.items[index];
    struct ledger_header *header = proxy->ledger.header;
    uint64_t forked_ns = proc_start_ns(header->identity.pid);
    bool lives = forked_ns && forked_ns < proxy->forked_ns + START_TOLERANCE_NS;
    ino_t program = lives ? program_of(header->identity.pid, path) : 0;
    if (lives && (!program || program == proxy->program)) {
        update_threads(proxies, proxy);
        return;
    }
    proxies->all.items[index] = NULL;
    header->end_ns = clock_monotonic_ns();
    if (lives) {
        struct ledger_identity next = header->identity;
        next.generation++;
        next.forked = false;
        header->end = LEDGER_END_EXEC;
        add_proxy(proxies, &next, INHERITED, NULL, header->end_ns);
    }
    proxy_destroy(proxy);
}

bool proxies_update(struct proxies *proxies)
{
    size_t kept = 0;
    proxies->new_threads = false;
    for (size_t i = 0; i < proxies->all.count; i++)
        update(proxies, i);
    array_for_each (proxy, &proxies->all) {
        if (*proxy)
            proxies->all.items[kept++] = *proxy;
    }
    proxies->all.count = kept;
    return proxies->new_threads;
}
