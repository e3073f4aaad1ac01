#include "simulate/schedule.h"

#include "base/macros.h"

#define MS INT64_C(1000000)

// Bursts take about a tenth of a job's first ten seconds, and a sixtieth of the rest.
static const int64_t DETAILED_SLOT_NS = 40 * MS, DETAILED_NS = 12 * MS / 10;
static const int64_t FILTERED_SLOT_NS = 350 * MS, FILTERED_NS = 18 * MS, LONG_NS = 130 * MS;

// From a job's age on, one slot in so many is used. Each number divides the ones below it.
static const struct pace {
    int64_t age_ns;
    int64_t detailed_every;
    int64_t filtered_every;
    int64_t long_every; // or 0: a run that has only just begun may end before it has paid for one
} paces[] = {
    {0, 1, 1, 0},
    {1000 * MS, 1, 2, 8},
    {10000 * MS, 4, 8, 48},
    {30000 * MS, 8, 8, 48},
};

static const struct pace *pace_at(int64_t age_ns)
{
    const struct pace *pace = paces;
    while (pace + 1 < paces + COUNT_OF(paces) && pace[1].age_ns <= age_ns)
        pace++;
    return pace;
}

static int64_t place_in_slot(int64_t slot, int64_t room_ns)
{
    uint64_t mixed = ((uint64_t)slot + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return (int64_t)((mixed >> 24) % (uint64_t)room_ns);
}

// Times here are since the origin, and `start` is the job's.
struct span {
    int64_t start;
    int64_t end;
};

static struct span next_detailed(int64_t start, int64_t now)
{
    for (int64_t slot = now / DETAILED_SLOT_NS;; slot++) {
        int64_t at = slot * DETAILED_SLOT_NS + place_in_slot(slot, DETAILED_SLOT_NS - DETAILED_NS);
        if (slot % pace_at(at - start)->detailed_every == 0 && at + DETAILED_NS > now)
            return (struct span){at, at + DETAILED_NS};
    }
}

static struct span next_filtered(int64_t start, int64_t now)
{
    // Counted from this slot, a job that starts at the origin has its first long burst in its
    // second second.
    const int64_t first_long = 3;
    for (int64_t slot = now / FILTERED_SLOT_NS;; slot++) {
        int64_t at = (slot + 1) * FILTERED_SLOT_NS - LONG_NS -
                     place_in_slot(~slot, (FILTERED_SLOT_NS - LONG_NS) / 2);
        const struct pace *pace = pace_at(at - start);
        bool is_long = pace->long_every && (slot - first_long) % pace->long_every == 0;
        int64_t end = at + (is_long ? LONG_NS : FILTERED_NS);
        if ((slot - first_long) % pace->filtered_every == 0 && end > now)
            return (struct span){at, end};
    }
}

struct burst schedule_next_burst(const struct simulation_setup *setup, uint64_t now_ns)
{
    // A faster schedule is the same one on a faster clock, for a job that never grows old.
    int64_t speed = setup->speed;
    int64_t now = MAX_OF((int64_t)now_ns - setup->origin_ns, 0) * speed;
    int64_t start = speed > 1 ? now - paces[1].age_ns : (int64_t)setup->start_ns - setup->origin_ns;
    struct span detailed = next_detailed(start, now), filtered = next_filtered(start, now);
    bool is_detailed = detailed.end <= filtered.start;
    struct span span = is_detailed ? detailed : filtered;
    return (struct burst){is_detailed ? BURST_DETAILED : BURST_FILTERED,
                          span.end - span.start == LONG_NS,
                          (uint64_t)(setup->origin_ns + span.start / speed),
                          (uint64_t)(setup->origin_ns + (span.end + speed - 1) / speed)};
}
