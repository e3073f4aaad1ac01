#include "exact/code/runs.h"

#include "exact/code/fragments.h"
#include "exact/code/lines.h"
#include "exact/code/regions.h"
#include "exact/code/scan.h"

static struct run **runs;
static size_t run_count;

static struct range range_of(const struct run *run)
{
    return (struct range){run->address, run->address + run->size};
}

void runs_add(struct run *run)
{
    runs = process_grow(runs, run_count, sizeof(struct run *));
    runs[run_count++] = run;
    lines_add(run, range_of(run));
    if (run->next.run) {
        run->next_source = run->next.run->sources;
        run->next.run->sources = run;
    }
}

struct run *runs_numbered(uint32_t number)
{
    size_t low = 0, high = run_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (runs[middle]->first <= number)
            low = middle;
        else
            high = middle;
    }
    return runs[low];
}

// A fragment may reach into a run from any of its sources, so they go with it.
static void discard(struct run *run)
{
    if (run->next.run) {
        struct run **link = &run->next.run->sources;
        while (*link != run)
            link = &(*link)->next_source;
        *link = run->next_source;
    }
    run->next_source = NULL;
    for (struct run *last = run; run; run = run->next_source) {
        for (last->next_source = run->sources; last->next_source;)
            last = last->next_source;
        run->dead = true;
        fragments_suspend(run);
        lines_remove(run, range_of(run));
    }
}

static bool visit(struct range range, bool keep_volatile)
{
    bool any = false;
    for (uint64_t line = lines_first_used(range); line < range.end;
         line = lines_first_used((struct range){line + LINE, range.end})) {
        for (struct presence *presence = lines_at(line); presence; presence = presence->next) {
            struct run *run = presence->run;
            if (run->dead || !ranges_overlap(range, range_of(run)))
                continue;
            any = true;
            if (keep_volatile && run->is_volatile)
                fragments_suspend(run);
            else
                discard(run);
        }
    }
    return any;
}

void runs_discard(struct range range)
{
    visit(range, false);
}

bool runs_withdraw(struct range range)
{
    return visit(range, true);
}

void runs_drop_fragments(void)
{
    for (size_t i = 0; i < run_count; i++) {
        fragments_suspend(runs[i]);
        runs[i]->fragments = NULL;
    }
}

static bool locate(struct run *run, uint64_t address, struct position *position)
{
    uint64_t offset = address - run->address;
    if (offset >= run->size)
        return false;
    *position = (struct position){.run = run};
    while (position->offset < offset)
        position->offset += run->instructions[position->ordinal++].length;
    return position->offset == offset;
}

// What lies before the position does not matter: running from there never reaches it.
static bool matches_memory(struct position position)
{
    const struct run *run = position.run;
    uint64_t address = position_address(position);
    return regions_find(address) && regions_find(range_of(run).end - 1) && !run->dead &&
           memcmp(position_bytes(position), (const void *)address, run->size - position.offset) ==
               0;
}

bool runs_look_up(uint64_t address, struct position *position)
{
    enum {
        MOST_VERSIONS = 8
    };
    unsigned versions = 0;
    for (struct presence *presence = lines_at(address); presence; presence = presence->next) {
        struct run *run = presence->run;
        if (!locate(run, address, position))
            continue;
        if (!run->is_volatile || matches_memory(*position))
            return true;
        if (++versions >= MOST_VERSIONS && !run->dead)
            discard(run);
    }
    return false;
}

bool runs_find(uint64_t address, struct position *position)
{
    if (runs_look_up(address, position))
        return true;
    *position = (struct position){.run = scan(address)};
    return position->run != NULL;
}
