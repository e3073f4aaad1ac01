// What belongs to the whole process: its rank, the life of its runtime, and groups of ranks.
#include <string.h>

#include "runtime/clock/ticks.h"
#include "runtime/monitor/monitor.h"
#include "runtime/sites/sites.h"
#include "runtime/sites/table.h"

struct site_process {
    struct ledger_rank *rank;
    struct table groups;
    uint32_t group_count;
};

// Takes the monitor's lock, unless it gives NULL.
static struct site_process *lock_process(void)
{
    static struct site_process *process;
    if (!monitor_attach() || !ticks_start())
        return NULL;
    monitor_lock();
    if (!process)
        process = monitor_allocate(sizeof *process);
    struct site_process *locked = process;
    if (!locked)
        monitor_unlock();
    return locked;
}

static struct ledger_group *append_group(struct site_process *process,
                                         const struct rank_range *ranges, size_t count)
{
    struct ledger_group *group =
        monitor_append(LEDGER_RECORD_GROUP, sizeof *group + count * sizeof *ranges);
    if (!group)
        return NULL;
    group->key = (uint64_t)group;
    group->number = ++process->group_count;
    group->range_count = (uint32_t)count;
    int32_t position = 0;
    for (size_t i = 0; i < count; i++) {
        group->ranges[i] = ranges[i];
        group->ranges[i].position = position;
        position += ranges[i].count;
    }
    return group;
}

const struct ledger_group *sites_group(const struct rank_range *ranges, size_t count)
{
    struct table_key key = {.third = count};
    for (size_t i = 0; i < count; i++) {
        key.first = hash_mix(key.first + 1, (uint32_t)ranges[i].first);
        key.second =
            hash_mix(key.second + 1, (uint64_t)ranges[i].count << 32 | (uint32_t)ranges[i].stride);
    }
    struct site_process *process = lock_process();
    if (!process)
        return NULL;
    struct ledger_group *group = table_find(&process->groups, key);
    if (!group && (group = append_group(process, ranges, count)))
        table_insert(&process->groups, key, group);
    monitor_unlock();
    return group;
}

static struct ledger_rank *rank_record(void)
{
    struct site_process *process = lock_process();
    if (!process)
        return NULL;
    if (!process->rank &&
        (process->rank = monitor_append(LEDGER_RECORD_RANK, sizeof *process->rank)))
        process->rank->rank = -1;
    monitor_unlock();
    return process->rank;
}

static void stamp_once(uint64_t *time)
{
    uint64_t now = ticks_now();
    if (!*time)
        *time = now;
    ticks_refine(now);
}

void sites_started(int32_t rank, int32_t size)
{
    struct ledger_rank *record = rank_record();
    if (record && !record->started) {
        record->rank = rank;
        record->size = size;
        stamp_once(&record->started);
    }
}

void sites_stopping(void)
{
    struct ledger_rank *record = rank_record();
    if (record)
        stamp_once(&record->stopping);
}

void sites_stopped(void)
{
    struct ledger_rank *record = rank_record();
    if (record)
        stamp_once(&record->stopped);
}

void sites_aborting(int32_t code)
{
    struct ledger_rank *record = rank_record();
    if (record && !record->aborted) {
        record->abort_code = code;
        stamp_once(&record->aborted);
    }
}

void sites_warn(const char *message, const char *remedy)
{
    if (!monitor_attach_if_started())
        return;
    size_t message_size = strlen(message) + 1, remedy_length = remedy ? strlen(remedy) : 0;
    monitor_lock();
    struct ledger_warning *warning =
        monitor_append(LEDGER_RECORD_WARNING, sizeof *warning + message_size + remedy_length + 1);
    if (warning) {
        memcpy(warning->texts, message, message_size);
        memcpy(warning->texts + message_size, remedy ?: "", remedy_length);
    }
    monitor_unlock();
}
