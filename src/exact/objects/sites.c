#include "exact/objects/sites.h"

#include "base/macros.h"
#include "exact/objects/allocators.h"
#include "exact/objects/images.h"
#include "exact/process.h"
#include "exact/python.h"
#include "exact/simulation/setup.h"

enum {
    SLOTS = 2 * MOST_SITES,
    // Recursion makes new stacks without end, so the last that have room are cut shorter.
    SHORT_STACKS = MOST_SITES / 8,
    FRAMES_OF_SHORT_STACK = 6,
    // Most smaller blocks are the interpreter's own, and NumPy hands them from array to array.
    SMALLEST_ARRAY = 1024,
};

struct site *sites;

static uint16_t slots[SLOTS]; // open addressing
static uint16_t count;

static void walk(struct site *site, struct unwound_frame frame)
{
    struct ledger_allocation_site *facts = &site->facts;
    do {
        uint64_t call = frame.pc - 1;
        const struct image *image = images_with_code(call);
        if (!image)
            return;
        site->is_in_allocator |=
            allocators_hold(call) || (facts->frame_count == 1 && image->is_allocator);
        facts->frames[facts->frame_count++] =
            (union ledger_name){.offset = call - image->code.start + image->code_offset,
                                .owner = image->module->number};
        if (!unwind_step(image, &frame))
            return;
    } while (facts->frame_count < ALLOCATION_MOST_FRAMES);
}

static uint64_t hash_of_line(const struct python_line *line)
{
    uint64_t hash = line->line;
    for (const char *at = line->file; *at; at++)
        hash = hash * 131 + (unsigned char)*at;
    return hash;
}

// One line reaches the allocator by many paths through the interpreter, which are of no interest.
static void add_script_line(struct site *site)
{
    site->script = python_current_line();
    if (site->script)
        site->facts.frame_count = MIN_OF(site->facts.frame_count, FRAMES_OF_SHORT_STACK);
}

static const struct python_line *keep_line(const struct python_line *line)
{
    static struct python_line *lines;
    static size_t kept;
    lines = lines ?: simulation_map(MOST_SITES * sizeof *lines);
    return lines ? memcpy(&lines[kept++], line, sizeof *line) : NULL;
}

static uint16_t *slot_of(struct site *site)
{
    site->hash = site->script ? hash_of_line(site->script) : 0;
    for (unsigned i = 0; i < site->facts.frame_count; i++)
        site->hash = (site->hash + site->facts.frames[i].whole) * UINT64_C(0x9e3779b97f4a7c15);
    size_t slot = (site->hash >> 32) % SLOTS;
    while (slots[slot] && sites[slots[slot]].hash != site->hash)
        slot = (slot + 1) % SLOTS;
    return &slots[slot];
}

// Starting MPI or an interpreter makes small allocations from thousands of stacks. They must leave
// room for the data that comes after them.
static unsigned room_for(uint64_t size, uint32_t weight)
{
    if (size >= 64 << 10)
        return MOST_SITES - 1;
    return size * weight >= 4 << 10 ? MOST_SITES * 5 / 8 : MOST_SITES * 3 / 8;
}

uint16_t sites_find(struct unwound_frame frame, uint64_t size, uint32_t weight)
{
    const unsigned room = room_for(size, weight);
    struct site site = {0};
    sites = sites ?: simulation_map(MOST_SITES * sizeof *sites);
    if (!sites)
        return 0;
    walk(&site, frame);
    if (size >= SMALLEST_ARRAY)
        add_script_line(&site);
    uint16_t *slot = slot_of(&site);
    if (!*slot && count >= room - SHORT_STACKS) {
        site.facts.frame_count = MIN_OF(site.facts.frame_count, FRAMES_OF_SHORT_STACK);
        slot = slot_of(&site);
    }
    if (!*slot && count < room) {
        site.facts.number = *slot = ++count;
        site.script = site.script ? keep_line(site.script) : NULL;
        sites[count] = site;
    }
    return *slot;
}

void sites_account(struct site *site, int64_t bytes, uint64_t block_bytes)
{
    site->live_bytes += (uint64_t)bytes;
    site->facts.peak_bytes = MAX_OF(site->facts.peak_bytes, site->live_bytes);
    site->facts.largest_bytes = MAX_OF(site->facts.largest_bytes, block_bytes);
    if (site->record) {
        site->record->peak_bytes = site->facts.peak_bytes;
        site->record->largest_bytes = site->facts.largest_bytes;
    }
}

bool sites_record(uint16_t number)
{
    struct site *site = &sites[number];
    if (site->record)
        return true;
    site->record = ledger_append(&process.ledger, LEDGER_RECORD_ALLOCATION_SITE,
                                 sizeof site->facts + (site->script ? sizeof *site->script : 0));
    if (!site->record)
        return false;
    site->facts.record = site->record->record;
    *site->record = site->facts;
    if (site->script)
        memcpy(site->record + 1, site->script, sizeof *site->script);
    return true;
}

void sites_forget_records(void)
{
    for (size_t number = 1; number <= count; number++) {
        if (sites[number].record)
            sites[number].record = NULL;
    }
}
