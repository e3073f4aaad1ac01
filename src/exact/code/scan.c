// A superblock starts where a thread wants to go, and runs on past conditional branches. It ends at
// any other transfer of control, or where a superblock that is known already begins, and then falls
// into that one. Superblocks only ever fall into earlier ones, which lets the ledger's reader solve
// the counts in one pass backwards. Each is decoded into a draft first, since its size is not known
// until its end is found.
#include "exact/code/scan.h"

#include "base/macros.h"
#include "exact/arch.h"
#include "exact/code/counters.h"
#include "exact/code/generated.h"
#include "exact/code/lines.h"
#include "exact/code/mappings.h"
#include "exact/code/write_watch.h"
#include "exact/kernel/proc_files.h"
#include "exact/native.h"
#include "exact/objects/allocations.h"
#include "loader/measurable.h"

enum {
    MOST_INSTRUCTIONS = 512,
    MOST_SCANS_AHEAD = 2,
};

struct draft {
    struct mapping mapping;
    struct superblock superblock;
    struct instruction instructions[MOST_INSTRUCTIONS + 1];
    struct ledger_instruction counted[MOST_INSTRUCTIONS];
    enum decoding stopped_by;
    uint64_t limit; // the end of the memory that it may be decoded from
};

// Volatile code is decoded from a copy, so that the superblock says just what was decoded.
static uint8_t copy[MOST_INSTRUCTIONS * LONGEST_INSTRUCTION];

// The first superblock that starts from `address` on in its line.
static struct superblock *next_superblock_in_line(uint64_t address)
{
    struct superblock *best = NULL;
    for (const struct presence *presence = lines_at(address); presence; presence = presence->next) {
        struct superblock *superblock = presence->superblock;
        if (presence->start >= (int32_t)(address % LINE) && !superblock->is_volatile &&
            !superblock->path && (!best || superblock->address < best->address))
            best = superblock;
    }
    return best;
}

// Pages are watched only once code in them is reached, since the next may hold data.
static bool watch_next_page(struct draft *draft)
{
    if (draft->superblock.is_volatile || draft->limit >= draft->mapping.range.end ||
        !write_watch_cover(&draft->mapping, draft->limit))
        return false;
    draft->limit += PAGE;
    return true;
}

static void decode(struct draft *draft, unsigned most)
{
    struct superblock *superblock = &draft->superblock;
    uint64_t address = superblock->address;
    uint64_t clear_until = superblock->is_volatile ? UINT64_MAX : 0; // no superblock starts before
    unsigned count = 0;
    while (count < most) {
        if (address >= clear_until) {
            struct superblock *ahead = next_superblock_in_line(address);
            if (count && ahead && ahead->address == address) {
                superblock->next.superblock = ahead;
                break;
            }
            clear_until = ahead ? ahead->address : ALIGN_DOWN(address, LINE) + LINE;
        }
        size_t available = MIN_OF(draft->limit - address, LONGEST_INSTRUCTION);
        const uint8_t *bytes = (const uint8_t *)address;
        if (superblock->is_volatile)
            bytes = memcpy(copy + (address - superblock->address), bytes, available);
        struct instruction instruction;
        uint16_t class;
        draft->stopped_by = decoder_decode(bytes, available, &instruction, &class);
        if (draft->stopped_by == DECODING_CUT_SHORT && watch_next_page(draft))
            continue;
        if (draft->stopped_by != DECODED)
            break;
        draft->instructions[count] = instruction;
        draft->counted[count++] = (struct ledger_instruction){class, instruction.length};
        address += instruction.length;
        if (instruction_ends_superblock(instruction))
            break;
    }
    superblock->count = (uint16_t)count;
    superblock->size = (uint16_t)(address - superblock->address);
    for (unsigned i = 0; superblock->is_own && i < count; i++) {
        draft->counted[i].class =
            counters_class_number(&(struct instruction_class){.operation = OPERATION_OWN});
        draft->instructions[i].has_units = false;
    }
}

static void draft_init(struct draft *draft, uint64_t address, const struct mapping *mapping)
{
    bool can_be_watched = mapping_can_be_watched(mapping);
    bool is_volatile =
        can_be_watched ? !write_watch_cover(mapping, address) : mapping_is_volatile(mapping);
    draft->mapping = *mapping;
    draft->limit = can_be_watched ? ALIGN_DOWN(address, PAGE) + PAGE : mapping->range.end;
    draft->superblock = (struct superblock){
        .address = address, .is_volatile = is_volatile, .is_own = mapping->is_own};
    decode(draft, MOST_INSTRUCTIONS);
}

static struct superblock *allocate(const struct draft *draft)
{
    struct superblock *superblock = superblocks_allocate(&draft->superblock, draft->instructions);
    superblock->allocator = (uint8_t)allocations_function_at(superblock->address);
    superblock->bytes =
        superblock->is_volatile
            ? memcpy(heap_allocate(&cache_heap, superblock->size), copy, superblock->size)
            : (const uint8_t *)superblock->address;
    return superblock;
}

static void record(struct superblock *superblock, const struct draft *draft)
{
    uint64_t address = superblock->address + draft->mapping.shift;
    superblock->module_offset = (uint32_t)(address - draft->mapping.module->start);
    if (draft->mapping.is_generated) {
        generated_add_piece(superblock);
        address = draft->mapping.module->start + superblock->module_offset;
    }
    superblocks_add(superblock, draft->mapping.module->number, address, draft->counted);
}

static struct superblock *finish(const struct draft *draft, unsigned depth);

// A direct jump or call to an earlier superblock is as good as falling into it, and needs no
// counter. The target is made earlier by scanning it first.
static void follow_transfer(struct superblock *superblock, const struct draft *draft,
                            unsigned depth)
{
    struct instruction *last = &superblock->instructions[superblock->count - 1];
    if (superblock->is_volatile ||
        (last->kind != INSTRUCTION_JUMP && last->kind != INSTRUCTION_CALL))
        return;
    uint64_t target = branch_target(
        (struct position){superblock, superblock->count - 1, superblock->size - last->length});
    if (!range_holds(draft->mapping.range, target) ||
        target - superblock->address < superblock->size)
        return;
    struct position next;
    if (!superblocks_look_up(target, &next)) {
        if (depth == MOST_SCANS_AHEAD)
            return;
        struct draft ahead;
        draft_init(&ahead, target, &draft->mapping);
        if (!ahead.superblock.count)
            return;
        next = (struct position){.superblock = finish(&ahead, depth + 1)};
    }
    if (next.superblock->is_volatile || next.superblock->dead)
        return;
    superblock->next = next;
    instruction_follow(last);
}

static struct superblock *finish(const struct draft *draft, unsigned depth)
{
    struct superblock *superblock = allocate(draft);
    // A debugger or a uprobe that planted a breakpoint would not know its copy.
    if (superblock->instructions[superblock->count - 1].kind == INSTRUCTION_BREAKPOINT &&
        !superblock->is_volatile && !mapping_can_be_watched(&draft->mapping) &&
        (proc_differs_from_file(superblock->address + superblock->size - 1) || is_traced()))
        native_give_up(LEDGER_NOTE_DEBUGGER);
    follow_transfer(superblock, draft, depth);
    record(superblock, draft);
    return superblock;
}

struct superblock *scan(uint64_t address)
{
    const struct mapping *mapping = mappings_find(address);
    if (!mapping)
        return NULL;
    struct draft draft;
    draft_init(&draft, address, mapping);
    // An instruction that lies in two mappings, or in two writable pages, can change with either.
    if (!draft.superblock.count && draft.stopped_by == DECODING_CUT_SHORT &&
        mappings_find(draft.limit)) {
        draft.superblock.is_volatile = true;
        draft.limit += LONGEST_INSTRUCTION;
        decode(&draft, 1);
    }
    if (draft.superblock.count)
        return finish(&draft, 0);
    if (draft.stopped_by == DECODING_CUT_SHORT)
        return NULL;
    native_give_up(draft.stopped_by == DECODING_USES_CONTEXT_REGISTER
                       ? LEDGER_NOTE_USES_GS
                       : LEDGER_NOTE_UNKNOWN_INSTRUCTION);
}
