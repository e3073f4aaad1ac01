#include "ledger/mappings.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/raw_syscall.h"

enum {
    // In each queue. A program can load a library about 30 times in a millisecond, and the
    // collector comes by every 25 ms.
    MOST_ENDED = 2048
};

uint64_t ledger_file_stamp(int fd, const char *path)
{
    struct stat status = {0};
    raw_syscall(SYS_newfstatat, fd, path, &status, AT_EMPTY_PATH);
    uint64_t stamp = hash_mix(hash_mix(0, status.st_ino), (uint64_t)status.st_size);
    return hash_mix(hash_mix(stamp, (uint64_t)status.st_ctim.tv_sec),
                    (uint64_t)status.st_ctim.tv_nsec);
}

static uint64_t key_of(const struct mapped_code *code)
{
    uint64_t key = 0;
    for (const char *letter = code->path; *letter; letter++)
        key = hash_mix(key, (unsigned char)*letter);
    if (code->is_generated)
        return key;
    for (uint32_t i = 0; i < code->build_id_size; i++)
        key = hash_mix(key, code->build_id[i]);
    return hash_mix(hash_mix(hash_mix(key, code->file_stamp), code->file_offset),
                    code->end - code->start);
}

static const struct ledger_module *add_module(struct ledger *ledger,
                                              struct mapping_history *history,
                                              const struct mapped_code *code, uint64_t key)
{
    size_t size = strlen(code->path) + 1;
    struct ledger_module *module =
        ledger_append(ledger, LEDGER_RECORD_MODULE, sizeof *module + size);
    if (!module)
        return NULL;
    module->start = code->start;
    module->end = code->end;
    module->file_offset = code->file_offset;
    module->mapped_ns = raw_clock_ns(CLOCK_MONOTONIC);
    module->is_generated = code->is_generated;
    module->build_id_size = code->build_id_size;
    if (code->build_id_size)
        memcpy(module->build_id, code->build_id, code->build_id_size);
    memcpy(module->path, code->path, size);
    module->key = key;
    module->earlier = history->latest_module;
    module->number = module->earlier ? module->earlier->number + 1 : 0;
    return history->latest_module = module;
}

static struct ledger_mapping *take_entry(struct ledger *ledger, struct mapping_history *history)
{
    for (size_t i = 0; i < COUNT_OF(history->ended); i++) {
        struct mapping_queue *queue = &history->ended[i];
        if (queue->length < MOST_ENDED)
            continue;
        struct ledger_mapping *entry = queue->oldest;
        queue->oldest = entry->next;
        queue->length--;
        ledger->header->forgotten_ns = MAX_OF(ledger->header->forgotten_ns, entry->unmapped_ns);
        return entry;
    }
    if (!history->latest_record || history->entries_used == LEDGER_MAPPINGS_PER_RECORD) {
        struct ledger_mappings *record =
            ledger_append(ledger, LEDGER_RECORD_MAPPINGS, sizeof *record);
        if (!record)
            return NULL;
        history->latest_record = record;
        history->entries_used = 0;
    }
    return &history->latest_record->entries[history->entries_used++];
}

static void note_change(struct ledger *ledger)
{
    struct ledger_header *header = ledger->header;
    __atomic_store_n(&header->mapping_changes, header->mapping_changes + 1, __ATOMIC_RELEASE);
}

static struct ledger_mapping *add_entry(struct ledger *ledger, struct mapping_history *history,
                                        struct ledger_mapping contents)
{
    struct ledger_mapping *mapping = take_entry(ledger, history);
    if (!mapping)
        return NULL;
    ledger_publish(ledger);
    mapping->seal = 0;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *mapping = contents;
    __atomic_store_n(&mapping->seal, ledger_mapping_seal(mapping), __ATOMIC_RELEASE);
    note_change(ledger);
    return mapping;
}

struct ledger_mapping *ledger_add_mapping(struct ledger *ledger, struct mapping_history *history,
                                          const struct mapped_code *code,
                                          const struct ledger_module **module)
{
    uint64_t key = key_of(code);
    const struct ledger_module *known = history->latest_module;
    while (known && known->key != key)
        known = known->earlier;
    *module = known ?: add_module(ledger, history, code, key);
    if (!*module)
        return NULL;
    return add_entry(ledger, history,
                     (struct ledger_mapping){
                         .start = code->start,
                         .end = code->end,
                         .file_offset = code->file_offset,
                         .mapped_ns = code->since_ns,
                         .module = (*module)->number,
                         .is_kept = !known,
                     });
}

void ledger_forget_mappings(struct mapping_history *history)
{
    *history = (struct mapping_history){.latest_module = history->latest_module};
}

struct ledger_mapping *ledger_add_inherited_mapping(struct ledger *ledger,
                                                    struct mapping_history *history,
                                                    const struct ledger_module *module,
                                                    struct range range, uint64_t file_offset)
{
    return add_entry(ledger, history,
                     (struct ledger_mapping){
                         .start = range.start,
                         .end = range.end,
                         .file_offset = file_offset,
                         .module = module->number,
                         .is_kept = true,
                     });
}

void ledger_end_mapping(struct ledger *ledger, struct mapping_history *history,
                        struct ledger_mapping *mapping)
{
    mapping->unmapped_ns = raw_clock_ns(CLOCK_MONOTONIC);
    note_change(ledger);
    if (mapping->is_kept)
        return;
    bool sampled = __atomic_load_n(&ledger->last_sample_ns, __ATOMIC_RELAXED) >= mapping->mapped_ns;
    struct mapping_queue *queue = &history->ended[sampled];
    if (queue->length++)
        queue->newest->next = mapping;
    else
        queue->oldest = mapping;
    queue->newest = mapping;
}
