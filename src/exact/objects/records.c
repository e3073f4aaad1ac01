#include "exact/objects/records.h"

#include "exact/objects/sites.h"
#include "exact/process.h"
#include "exact/simulation/setup.h"

enum {
    SLOTS = 1 << 15,
    // Past its room, what an access has no record for counts as unknown data.
    MORE_FOR_UNKNOWN_DATA = 2 << 10,
};

static struct ledger_sightings **slots; // open addressing
static size_t count;

static struct ledger_sightings **slot_of(const struct ledger_sightings *key)
{
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = ((key->address * 2 + key->operand) * mixer + key->object.whole) * mixer;
    for (size_t slot = hash >> 48;; slot++) {
        const struct ledger_sightings *other = slots[slot % SLOTS];
        if (!other || (other->address == key->address && other->module == key->module &&
                       other->operand == key->operand && other->object.whole == key->object.whole))
            return &slots[slot % SLOTS];
    }
}

static bool has_site(union ledger_name object)
{
    return object.kind == DATA_HEAP || object.kind == DATA_MAPPING;
}

// A large program starts by running many accesses a few times each. They must leave room for the
// hot ones.
static size_t room_for(const struct sightings *sightings)
{
    uint64_t seen = 0;
    for (int kind = 0; kind < SIGHTING_KINDS; kind++)
        seen += sightings->seen[kind];
    if (seen >= 64)
        return 22 << 10;
    return seen >= 8 ? 14 << 10 : 6 << 10;
}

static struct ledger_sightings *find_or_append(struct ledger_sightings key, size_t room)
{
    struct ledger_sightings **slot = slot_of(&key);
    if (!*slot && count >= room) {
        key.object.whole = 0;
        slot = slot_of(&key);
    }
    if (*slot || count >= room + MORE_FOR_UNKNOWN_DATA ||
        (has_site(key.object) && !sites_record(key.object.owner)))
        return *slot;
    *slot = ledger_append(&process.ledger, LEDGER_RECORD_SIGHTINGS, sizeof key);
    if (!*slot)
        return NULL;
    key.record = (*slot)->record;
    **slot = key;
    count++;
    return *slot;
}

void object_records_add(const struct traced_block *block, const struct traced_access *access,
                        uint64_t object, const struct sightings *sightings)
{
    slots = slots ?: simulation_map(SLOTS * sizeof(struct ledger_sightings *));
    if (!slots)
        return;
    const struct ledger_sightings key = {
        .module = block->module,
        .address = block->address + access->offset,
        .operand = access->operand,
        .object.whole = object,
    };
    struct ledger_sightings *record = find_or_append(key, room_for(sightings));
    if (!record)
        return;
    record->bursts++;
    record->heaviest = has_site(record->object) ? sites[record->object.owner].heaviest : 1;
    for (int kind = 0; kind < SIGHTING_KINDS; kind++) {
        record->sightings.seen[kind] += sightings->seen[kind];
        record->sightings.implied[kind] += record->object.whole ? sightings->implied[kind] : 0;
    }
}

void object_records_forget_all(void)
{
    if (count)
        memset(slots, 0, SLOTS * sizeof(struct ledger_sightings *));
    count = 0;
    sites_forget_records();
}
