// Misuse of regions: one record for each problem, subject and place.
#include "base/macros.h"
#include "runtime/clock/ticks.h"
#include "runtime/monitor/monitor.h"
#include "runtime/regions/label.h"
#include "runtime/regions/regions.h"
#include "runtime/regions/table.h"

enum {
    LONGEST_TEXT = 4096,
    // Beyond this many records subjects are dropped, so that memory does not grow with calls.
    MOST_WITH_SUBJECTS = 10000,
};

static struct table *noted; // empty again in a forked child

static bool any(const void *item, const void *key)
{
    (void)item, (void)key;
    return true;
}

static struct ledger_misuse *find(uint64_t hash)
{
    const struct table *table = __atomic_load_n(&noted, __ATOMIC_ACQUIRE);
    return table ? table_find(table, hash, any, NULL) : NULL;
}

static struct ledger_misuse *add(uint64_t hash, const struct label texts[3],
                                 const struct region_place *place)
{
    if (!noted)
        __atomic_store_n(&noted, monitor_allocate(sizeof *noted), __ATOMIC_RELEASE);
    size_t size =
        sizeof(struct ledger_misuse) + texts[0].length + texts[1].length + texts[2].length + 3;
    struct ledger_misuse *misuse = noted ? monitor_append(LEDGER_RECORD_MISUSE, size) : NULL;
    if (!misuse)
        return NULL;
    misuse->address = (uintptr_t)place->return_address;
    misuse->line = (uint32_t)MAX_OF(place->line, 0);
    misuse->created = ticks_now();
    char *next = misuse->texts;
    for (size_t i = 0; i < 3; next += texts[i++].length + 1)
        label_copy(next, texts[i]);
    table_add(noted, hash, misuse, monitor_allocate);
    return misuse;
}

static struct label text_of(const char *text, size_t length)
{
    return label_within(text ?: "", text ? MIN_OF(length, LONGEST_TEXT) : 0);
}

void regions_misuse(const char *problem, const char *subject, size_t subject_length,
                    const struct region_place *place)
{
    if (!ticks_start())
        return;
    struct label texts[] = {text_of(problem, SIZE_MAX), text_of(subject, subject_length),
                            text_of(place->file, SIZE_MAX)};
    uint64_t where = hash_add(hash_add(texts[0].hash, (uintptr_t)place->return_address),
                              texts[2].hash + (uint64_t)place->line);
    uint64_t hash = hash_add(where, texts[1].hash);
    struct ledger_misuse *misuse = find(hash);
    if (!misuse) {
        monitor_lock();
        if (noted && noted->slots && noted->slots->used >= MOST_WITH_SUBJECTS) {
            texts[1] = text_of("...", 3);
            hash = where;
        }
        misuse = find(hash) ?: add(hash, texts, place);
        monitor_unlock();
    }
    if (misuse)
        __atomic_fetch_add(&misuse->count, 1, __ATOMIC_RELAXED);
}
