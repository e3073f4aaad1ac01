#include "simulate/predictor.h"

#include <stddef.h>

#include "base/macros.h"

#define MIX UINT64_C(0x9e3779b97f4a7c15)

// The history's hash is a polynomial in BASE. That of its last N branches is then the whole, less
// the hash of N branches ago times BASE to the N.
#define BASE UINT64_C(0xd1342543de82ef95)
#define BASE_2 (BASE * BASE)
#define BASE_4 (BASE_2 * BASE_2)
#define BASE_8 (BASE_4 * BASE_4)
#define BASE_16 (BASE_8 * BASE_8)
#define BASE_32 (BASE_16 * BASE_16)
#define BASE_64 (BASE_32 * BASE_32)

static const struct window {
    uint32_t length;
    uint64_t power;
} windows[PREDICTOR_TABLES] = {
    {4, BASE_4},
    {12, (BASE_8 * BASE_4)},
    {32, BASE_32},
    {80, (BASE_64 * BASE_16)},
    {224, (BASE_64 * BASE_64 * BASE_64 * BASE_32)},
};

enum {
    MOST_CONFIDENCE = 3,
    MOST_USEFULNESS = 3,
    MISTAKES_REMEMBERED = 2, // the first may be only that the branch is new
};

static inline uint64_t latest_hash(const struct predictor *predictor)
{
    return predictor->hashes[predictor->branches % PREDICTOR_HISTORY];
}

static inline void remember(struct predictor *predictor, uint64_t event)
{
    uint64_t hash = latest_hash(predictor) * BASE + event;
    predictor->hashes[++predictor->branches % PREDICTOR_HISTORY] = hash;
}

// The high bits choose an entry, and some middle ones are its tag.
static inline uint64_t situation(const struct predictor *predictor, uint64_t branch, int table)
{
    uint64_t before =
        predictor->hashes[(predictor->branches - windows[table].length) % PREDICTOR_HISTORY];
    return (latest_hash(predictor) - before * windows[table].power + branch) * MIX;
}

static inline uint16_t tag_of(uint64_t hash)
{
    return (uint16_t)(hash >> 32) | 1;
}

static inline void train(int8_t *confidence, bool taken)
{
    int trained = *confidence + (taken ? 1 : -1);
    *confidence = (int8_t)MAX_OF(MIN_OF(trained, MOST_CONFIDENCE), -MOST_CONFIDENCE - 1);
}

static inline struct tagged_entry *entry_of(struct predictor *predictor, int table, uint64_t hash)
{
    return &predictor->tables[table][hash >> (64 - PREDICTOR_TABLE_BITS)];
}

// Entries that have been of use are spared, but less so each time.
static void allocate(struct predictor *predictor, uint64_t branch, int table, bool taken)
{
    for (; table < PREDICTOR_TABLES; table++) {
        uint64_t hash = situation(predictor, branch, table);
        struct tagged_entry *entry = entry_of(predictor, table, hash);
        if (!entry->usefulness) {
            *entry = (struct tagged_entry){tag_of(hash), taken ? 0 : -1, 0};
            return;
        }
        entry->usefulness--;
    }
}

// The longest table that knows the situation, or -1.
static inline int find_provider(struct predictor *predictor, uint64_t branch,
                                struct tagged_entry **found)
{
#pragma GCC unroll 8
    for (int table = PREDICTOR_TABLES - 1; table >= 0; table--) {
        uint64_t hash = situation(predictor, branch, table);
        *found = entry_of(predictor, table, hash);
        if ((*found)->tag == tag_of(hash))
            return table;
    }
    return -1;
}

static bool predict_by_history(struct predictor *predictor, const struct base_entry *base,
                               uint64_t branch, bool taken)
{
    struct tagged_entry *entry;
    int table = find_provider(predictor, branch, &entry);
    bool base_is_right = (base->confidence >= 0) == taken, is_right = base_is_right;
    if (table >= 0) {
        // A new entry may record only a chance event, so it must be confirmed once.
        bool is_new = !entry->usefulness && (entry->confidence == 0 || entry->confidence == -1);
        bool entry_is_right = (entry->confidence >= 0) == taken;
        is_right = is_new ? base_is_right : entry_is_right;
        if (entry_is_right && !base_is_right)
            entry->usefulness = (uint8_t)MIN_OF(entry->usefulness + 1, MOST_USEFULNESS);
        else if (base_is_right && !entry_is_right && entry->usefulness)
            entry->usefulness--;
        train(&entry->confidence, taken);
        if (entry_is_right)
            return is_right;
    }
    if (!is_right)
        allocate(predictor, branch, table + 1, taken);
    return is_right;
}

bool predictor_consult(struct predictor *predictor, uint64_t address, bool taken)
{
    uint64_t branch = address * MIX;
    struct base_entry *base = &predictor->base[branch >> (64 - PREDICTOR_BASE_BITS)];
    bool is_right = (base->confidence >= 0) == taken;
    if (base->mistakes == MISTAKES_REMEMBERED)
        is_right = predict_by_history(predictor, base, branch, taken);
    else
        base->mistakes += !is_right;
    train(&base->confidence, taken);
    remember(predictor, taken ? branch : ~branch);
    uint64_t event = 2 * address + taken;
    predictor->repeats = (predictor->repeats + 1) * (is_right & (event == predictor->last_event));
    predictor->last_event = event;
    return !is_right;
}

// The first table goes by the branch alone, and the others by the two shortest histories.
bool predictor_indirect(struct predictor *predictor, uint64_t address, uint64_t target)
{
    uint64_t branch = address * MIX;
    struct target_entry *longer = NULL;
    uint16_t longer_tag = 0;
    bool is_right = false;
    for (int table = PREDICTOR_TARGET_TABLES - 1; table >= 0; table--) {
        uint64_t hash = table ? situation(predictor, branch, table == 1 ? 0 : 2) : branch;
        struct target_entry *entry =
            &predictor->targets[table][hash >> (64 - PREDICTOR_TARGET_BITS)];
        if (entry->tag != tag_of(hash) && table) {
            longer = entry;
            longer_tag = tag_of(hash);
            continue;
        }
        is_right = entry->target == (uint32_t)target;
        if (is_right || !entry->confidence)
            *entry = (struct target_entry){(uint32_t)target, tag_of(hash), is_right};
        else
            entry->confidence = 0;
        break;
    }
    if (!is_right && longer && longer->confidence)
        longer->confidence = 0;
    else if (!is_right && longer)
        *longer = (struct target_entry){(uint32_t)target, longer_tag, 0};
    remember(predictor, target * MIX);
    predictor->repeats = 0;
    return !is_right;
}
