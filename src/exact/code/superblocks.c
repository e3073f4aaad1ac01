#include "exact/code/superblocks.h"

#include "exact/code/flop_gains.h"
#include "exact/code/fragments.h"
#include "exact/code/generated.h"
#include "exact/code/lines.h"
#include "exact/code/mappings.h"
#include "exact/code/scan.h"
#include "exact/native.h"
#include "exact/thread.h"

static struct superblock **superblocks;
static size_t superblock_count;
struct cache_use cache_use;

static struct range range_of(const struct superblock *superblock)
{
    return (struct range){superblock->address, superblock->address + superblock->size};
}

struct superblock *superblocks_allocate(const struct superblock *draft,
                                        const struct instruction *instructions)
{
    size_t size = draft->count * sizeof *instructions;
    struct superblock *superblock =
        heap_allocate(&cache_heap, sizeof *superblock + size + sizeof *instructions);
    *superblock = *draft;
    superblock->instructions = memcpy(superblock + 1, instructions, size);
    superblock->instructions[superblock->count].kind = INSTRUCTION_ONWARD;
    return superblock;
}

static void record(struct superblock *superblock, uint32_t module, uint64_t address,
                   const struct ledger_instruction *counted)
{
    size_t size = superblock->count * sizeof *counted;
    struct ledger_superblock *record =
        process_append(LEDGER_RECORD_SUPERBLOCK, sizeof *record + size);
    record->module = module;
    record->address = address;
    record->falls_into =
        superblock->next.superblock ? position_number(superblock->next) : LEDGER_NONE;
    record->instruction_count = superblock->count;
    record->falls_when_taken =
        superblock->instructions[superblock->count - 1].kind == INSTRUCTION_FOLLOWED_CONDITIONAL;
    memcpy(record->instructions, counted, size);
    superblock->record = record;
}

void superblocks_add(struct superblock *superblock, uint32_t module, uint64_t address,
                     const struct ledger_instruction *counted)
{
    superblock->first = superblocks_instruction_count();
    if (superblock->first + superblock->count >= FROM_LOWEST_SPECIAL)
        native_give_up(LEDGER_NOTE_TOO_MUCH_CODE);
    record(superblock, module, address, counted);
    superblocks =
        heap_grow(&cache_heap, superblocks, superblock_count, sizeof(struct superblock *));
    superblocks[superblock_count++] = superblock;
    lines_add(superblock, range_of(superblock));
    size_t per_instruction = sizeof(struct instruction) + sizeof(struct ledger_instruction);
    superblocks_charge(superblock, FROM_ANYWHERE,
                       2 * sizeof *superblock + superblock->size +
                           superblock->count * per_instruction);
    if (superblock->next.superblock) {
        superblock->next_source = superblock->next.superblock->sources;
        superblock->next.superblock->sources = superblock;
    }
    flop_gains_add_superblock(superblock);
}

struct superblock *superblocks_numbered(uint32_t number)
{
    size_t low = 0, high = superblock_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (superblocks[middle]->first <= number)
            low = middle;
        else
            high = middle;
    }
    return superblocks[low];
}

void superblocks_charge(struct superblock *superblock, uint32_t from, size_t bytes)
{
    enum {
        LITTLE_WASTE = 64 << 10
    };
    // A branch's fragment is waste as soon as the branch has gone. Finding the branch takes time,
    // which only a program that drops much code has reason to spend.
    if (from < FROM_LOWEST_SPECIAL && cache_use.waste > LITTLE_WASTE)
        superblock = superblocks_numbered(from);
    superblock->memory += (uint32_t)bytes;
    cache_use.bytes += bytes;
}

static void write_off(struct superblock *superblock)
{
    cache_use.waste += superblock->memory;
    superblock->memory = 0;
}

// A fragment may reach into a superblock from any of its sources, so they go with it.
static void discard(struct superblock *superblock)
{
    if (superblock->next.superblock) {
        struct superblock **link = &superblock->next.superblock->sources;
        while (*link != superblock)
            link = &(*link)->next_source;
        *link = superblock->next_source;
    }
    superblock->next_source = NULL;
    for (struct superblock *last = superblock; superblock; superblock = superblock->next_source) {
        for (last->next_source = superblock->sources; last->next_source;)
            last = last->next_source;
        superblock->dead = true;
        write_off(superblock);
        fragments_suspend(superblock);
        lines_remove(superblock, range_of(superblock));
        // A hot path may reach the code through a pointer that is only set after the change.
        if (superblock->path)
            thread_recall_others();
    }
}

enum choice {
    DISCARD_ALL,
    DISCARD_VOLATILE,
    SUSPEND_VOLATILE, // and discard the rest
};

static bool visit(struct range range, enum choice choice)
{
    bool any = false;
    for (uint64_t line = lines_first_used(range); line < range.end;
         line = lines_first_used((struct range){line + LINE, range.end})) {
        for (struct presence *presence = lines_at(line); presence; presence = presence->next) {
            struct superblock *superblock = presence->superblock;
            if (superblock->dead || !ranges_overlap(range, range_of(superblock)))
                continue;
            any = true;
            if (choice == SUSPEND_VOLATILE && superblock->is_volatile)
                fragments_suspend(superblock);
            else if (choice != DISCARD_VOLATILE || superblock->is_volatile)
                discard(superblock);
        }
    }
    return any;
}

void superblocks_discard(struct range range)
{
    visit(range, DISCARD_ALL);
}

void superblocks_discard_volatile(struct range range)
{
    visit(range, DISCARD_VOLATILE);
}

bool superblocks_withdraw(struct range range)
{
    return visit(range, SUSPEND_VOLATILE);
}

void superblocks_suspend_all(void)
{
    for (size_t i = 0; i < superblock_count; i++)
        fragments_suspend(superblocks[i]);
}

void superblocks_drop_variant(enum variant variant)
{
    for (size_t i = 0; i < superblock_count; i++)
        fragments_drop(superblocks[i], variant);
}

struct superblock *const *superblocks_all(size_t *count)
{
    *count = superblock_count;
    return superblocks;
}

uint32_t superblocks_instruction_count(void)
{
    const struct superblock *last = superblock_count ? superblocks[superblock_count - 1] : NULL;
    return last ? last->first + last->count : 0;
}

void superblocks_forget_all(void)
{
    superblocks = NULL;
    superblock_count = 0;
    cache_use = (struct cache_use){0};
    lines_forget_all();
}

static bool locate(struct superblock *superblock, uint64_t address, struct position *position)
{
    uint64_t offset = address - superblock->address;
    *position = (struct position){.superblock = superblock};
    while (position->offset < offset)
        position->offset += superblock->instructions[position->ordinal++].length;
    return position->offset == offset;
}

// What lies before the position does not matter: running from there never reaches it.
static bool matches_memory(struct position position)
{
    const struct superblock *superblock = position.superblock;
    uint64_t address = position_address(position);
    return mappings_find(address) && mappings_find(range_of(superblock).end - 1) &&
           !superblock->dead &&
           memcmp(position_bytes(position), (const void *)address,
                  superblock->size - position.offset) == 0;
}

bool superblocks_look_up(uint64_t address, struct position *position)
{
    enum {
        MOST_VERSIONS = 8
    };
    unsigned versions = 0;
    // New code is seldom in the CPU's caches, and is about to be decoded.
    __builtin_prefetch((const void *)address);
    __builtin_prefetch((const char *)address + CACHE_LINE);
    for (struct presence *presence = lines_at(address); presence; presence = presence->next) {
        if (!presence_holds(presence, address))
            continue;
        struct superblock *superblock = presence->superblock;
        bool starts_here = !superblock->path && locate(superblock, address, position);
        if (starts_here && (!superblock->is_volatile || matches_memory(*position)))
            return true;
        // It has most likely been written over, though it is kept in case the code changes back.
        if (superblock->is_volatile)
            write_off(superblock);
        // If it came back, it might do so under another name.
        bool may_be_renamed = superblock->piece && generated_has_names();
        if (starts_here && (++versions >= MOST_VERSIONS || may_be_renamed) && !superblock->dead)
            discard(superblock);
    }
    return false;
}

bool superblocks_find(uint64_t address, struct position *position)
{
    if (superblocks_look_up(address, position))
        return true;
    *position = (struct position){.superblock = scan(address)};
    return position->superblock != NULL;
}
