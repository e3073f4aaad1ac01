#include "runtime/sites/records.h"

#include <string.h>

#include "base/macros.h"
#include "runtime/clock/ticks.h"
#include "runtime/monitor/monitor.h"
#include "runtime/trace/trace.h"

enum {
    LONGEST_FILE = 4096
};

static bool is_recording = true;

void sites_set_recording(bool is_on)
{
    is_recording = is_on;
}

struct site_thread *site_thread_create(void)
{
    if (!is_recording || !monitor_attach() || !ticks_start())
        return NULL;
    uint32_t number = monitor_thread();
    monitor_lock();
    struct site_thread *thread = monitor_allocate(sizeof *thread);
    monitor_unlock();
    if (thread) {
        thread->ready = true;
        thread->number = number;
    }
    return thread;
}

// After one failure it tries no more, or each call would pay for several system calls.
static void *append(struct site_thread *thread, struct table *table, struct table_key key,
                    enum ledger_record_type type, size_t size)
{
    void *record = monitor_append(type, size);
    thread->ledger_full = !record || !table_insert(table, key, record);
    return record;
}

static struct ledger_site *append_site(struct site_thread *thread, struct table *table,
                                       struct table_key key, const struct operation *operation,
                                       uint32_t frame_count, const char *file, uint32_t python_size)
{
    size_t name_size = strlen(operation->name) + 1, file_length = strnlen(file, LONGEST_FILE);
    size_t size =
        sizeof(struct ledger_site) + frame_count * sizeof(uint64_t) + name_size + file_length + 1;
    struct ledger_site *site = append(thread, table, key, LEDGER_RECORD_SITE,
                                      ALIGN_UP(size, LEDGER_RECORD_ALIGNMENT) + python_size);
    if (!site)
        return NULL;
    site->thread = thread->number;
    site->key = (uint64_t)site;
    site->created = ticks_now();
    site->class = (uint16_t)operation->class;
    site->python_size = python_size;
    site->frame_count = (uint8_t)frame_count;
    IF_TRACED(site->trace_name = trace_name_for(operation->name, name_size - 1));
    site->totals.shortest = UINT64_MAX;
    char *texts = (char *)(site->frames + frame_count);
    memcpy(texts, operation->name, name_size);
    memcpy(texts + name_size, file, file_length);
    return site;
}

struct ledger_site *site_record_add(struct site_thread *thread, struct table_key key,
                                    const struct path *path, const struct python_stack *python)
{
    uint32_t frame_count = path->address ? MAX_OF(path->count, 1) : 0;
    frame_count = python ? path->native_count : frame_count;
    struct ledger_site *site = append_site(thread, &thread->sites, key, path->operation,
                                           frame_count, "", python ? python->size : 0);
    if (!site)
        return NULL;
    site->group = key.third;
    site->whole_stack = python ? python->is_whole : path->whole_stack;
    for (uint32_t i = 0; i < frame_count; i++)
        site->frames[i] = i ? path_address_in(path->steps[i].word) : path->address;
    if (python)
        memcpy((char *)site + site->record.size - python->size, python, python->size);
    return site;
}

struct ledger_site *site_record_of_path(struct site_thread *thread, const struct path *path,
                                        const struct ledger_group *group)
{
    struct table_key key = TABLE_KEY(path->operation, path->hash, group);
    struct ledger_site *site = table_find(&thread->sites, key);
    if (site || thread->ledger_full)
        return site;
    monitor_lock();
    site = site_record_add(thread, key, path, NULL);
    monitor_unlock();
    return site;
}

struct ledger_site *site_record_of_line(struct site_thread *thread,
                                        const struct operation *operation, const char *file,
                                        uint32_t line)
{
    struct table_key key = TABLE_KEY(operation, file, line);
    struct ledger_site *site = table_find(&thread->lines, key);
    if (site || thread->ledger_full)
        return site;
    monitor_lock();
    site = append_site(thread, &thread->lines, key, operation, 0, file ?: "", 0);
    if (site)
        site->line = line;
    monitor_unlock();
    return site;
}

struct ledger_transfer *site_record_of_transfer(struct site_thread *thread,
                                                const struct ledger_site *site, int32_t peer)
{
    struct table_key key = TABLE_KEY(site, peer, 0);
    struct ledger_transfer *transfer = table_find(&thread->transfers, key);
    if (transfer || thread->ledger_full)
        return transfer;
    monitor_lock();
    transfer = append(thread, &thread->transfers, key, LEDGER_RECORD_TRANSFER, sizeof *transfer);
    if (transfer) {
        transfer->peer = peer;
        transfer->site = (uint64_t)site;
    }
    monitor_unlock();
    return transfer;
}
