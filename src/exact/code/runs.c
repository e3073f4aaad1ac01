#include "exact/code/runs.h"

#include "base/macros.h"
#include "exact/code/fragments.h"
#include "exact/code/regions.h"
#include "exact/kernel/proc_files.h"
#include "exact/native.h"
#include "exact/table.h"
#include "exact/x86/decoder.h"

enum {
    LINE = 256,
    MOST_INSTRUCTIONS = 512,
    MOST_VERSIONS = 8, // of volatile code at one address
};

// Says that a run has bytes in one line of the address space.
struct presence {
    struct table_node node;
    struct run *run;
};

static struct table lines;
static struct run **runs;
static size_t run_count;
static uint32_t instruction_count;

// A run while it is decoded.
static struct {
    struct instruction instructions[MOST_INSTRUCTIONS + 1];
    struct ledger_instruction counted[MOST_INSTRUCTIONS];
    uint8_t copy[MOST_INSTRUCTIONS * LONGEST_INSTRUCTION];
    uint16_t count;
    uint16_t size;
    bool is_volatile;
    bool ends_itself;
    struct run *next;
} draft;

static uint64_t last_line(const struct run *run)
{
    return (run->address + run->size - 1) / LINE;
}

static void discard(struct run *run)
{
    // A fragment may reach into this run from any run that falls into it.
    for (; run && !run->dead; run = run->previous) {
        run->dead = true;
        fragments_discard(run);
        for (uint64_t line = run->address / LINE; line <= last_line(run); line++) {
            struct presence *presence = table_find(&lines, line);
            while (presence->run != run)
                presence = table_find_next(&presence->node);
            table_remove(&lines, &presence->node);
        }
        if (run->next)
            run->next->previous = NULL;
    }
}

void runs_suspend(struct run *run)
{
    fragments_suspend(run);
}

static bool visit(struct range range, bool keep_volatile)
{
    bool any = false;
    for (uint64_t line = range.start / LINE; line * LINE < range.end; line++) {
        struct presence *presence = table_find(&lines, line);
        while (presence) {
            struct run *run = presence->run;
            bool inside =
                ranges_overlap(range, (struct range){run->address, run->address + run->size});
            any |= inside;
            if (inside && !(keep_volatile && run->is_volatile)) {
                discard(run);
                presence = table_find(&lines, line);
                continue;
            }
            if (inside)
                runs_suspend(run);
            presence = table_find_next(&presence->node);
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

static bool is_executable(uint64_t address)
{
    return regions_find(address) != NULL;
}

// What lies before the position does not matter: running from here never reaches it.
static bool matches_memory(struct position position)
{
    const struct run *run = position.run;
    return !run->dead && memcmp(position_bytes(position), (const void *)position_address(position),
                                run->size - position.offset) == 0;
}

static bool look_up(uint64_t address, struct position *position)
{
    unsigned versions = 0;
    for (struct presence *presence = table_find(&lines, address / LINE); presence;
         presence = table_find_next(&presence->node)) {
        struct run *run = presence->run;
        if (!locate(run, address, position))
            continue;
        if (!run->is_volatile)
            return true;
        if (is_executable(address) && is_executable(run->address + run->size - 1) &&
            matches_memory(*position))
            return true;
        if (++versions == MOST_VERSIONS) {
            discard(run);
            break;
        }
    }
    return false;
}

// The first run from `address` on that a new run could fall into, if it starts in the same line.
static struct run *next_open_run(uint64_t address)
{
    struct run *best = NULL;
    for (struct presence *presence = table_find(&lines, address / LINE); presence;
         presence = table_find_next(&presence->node)) {
        struct run *run = presence->run;
        if (run->address >= address && !run->previous && !run->is_volatile &&
            (!best || run->address < best->address))
            best = run;
    }
    return best;
}

// Decodes into the draft. Returns what stopped it.
static enum decoding decode_up_to(uint64_t start, uint64_t limit, unsigned most)
{
    struct run *ahead = NULL;
    uint64_t line = UINT64_MAX;
    for (draft.count = draft.size = 0; draft.count < most && !draft.ends_itself;) {
        uint64_t address = start + draft.size;
        if (address / LINE != line || (ahead && ahead->address < address))
            ahead = draft.is_volatile ? NULL : next_open_run(address);
        line = address / LINE;
        if (draft.count && ahead && ahead->address == address) {
            draft.next = ahead;
            break;
        }
        size_t available = MIN_OF(limit - address, LONGEST_INSTRUCTION);
        const uint8_t *bytes = (const uint8_t *)address;
        if (draft.is_volatile)
            bytes = memcpy(draft.copy + draft.size, bytes, available);
        struct instruction instruction;
        uint16_t class;
        enum decoding decoding = decoder_decode(bytes, available, &instruction, &class);
        if (decoding != DECODED)
            return decoding;
        draft.instructions[draft.count] = instruction;
        draft.counted[draft.count++] = (struct ledger_instruction){class, instruction.length};
        draft.size += instruction.length;
        draft.ends_itself = instruction_ends_run(instruction);
    }
    return DECODED;
}

static bool decode(uint64_t address, struct region region)
{
    draft.is_volatile = region_is_volatile(&region);
    draft.ends_itself = false;
    draft.next = NULL;
    enum decoding decoding = decode_up_to(address, region.range.end, MOST_INSTRUCTIONS);
    if (!draft.count && decoding == DECODING_CUT_SHORT && is_executable(region.range.end)) {
        draft.is_volatile = true;
        decoding = decode_up_to(address, region.range.end + LONGEST_INSTRUCTION, 1);
    }
    if (!draft.count && decoding != DECODING_CUT_SHORT)
        native_give_up(decoding == DECODING_USES_GS ? LEDGER_NOTE_USES_GS
                                                    : LEDGER_NOTE_UNKNOWN_INSTRUCTION);
    if (draft.count && draft.instructions[draft.count - 1].kind == INSTRUCTION_BREAKPOINT &&
        !draft.is_volatile && proc_is_traced())
        native_give_up(LEDGER_NOTE_DEBUGGER);
    draft.instructions[draft.count] = (struct instruction){.kind = INSTRUCTION_ONWARD};
    return draft.count > 0;
}

static void record(struct run *run, uint32_t module)
{
    size_t size = run->count * sizeof draft.counted[0];
    struct ledger_run *record = process_append(LEDGER_RECORD_RUN, sizeof *record + size);
    record->module = module;
    record->address = run->address;
    record->falls_into = run->next ? run->next->first : LEDGER_NONE;
    record->instruction_count = run->count;
    memcpy(record->instructions, draft.counted, size);
    run->record = record;
    run->first = instruction_count;
    instruction_count += run->count;
    runs[run_count++] = run;
}

static struct run *create(uint64_t address, uint32_t module)
{
    if (instruction_count + draft.count >= FROM_LOWEST_SPECIAL)
        native_give_up(LEDGER_NOTE_TOO_MUCH_CODE);
    size_t size = (draft.count + 1) * sizeof draft.instructions[0];
    struct run *run = process_allocate(offsetof(struct run, instructions) + size);
    run->address = address;
    run->bytes = draft.is_volatile ? memcpy(process_allocate(draft.size), draft.copy, draft.size)
                                   : (const uint8_t *)address;
    run->next = draft.next;
    run->size = draft.size;
    run->count = draft.count;
    run->is_volatile = draft.is_volatile;
    memcpy(run->instructions, draft.instructions, size);
    runs = process_grow(runs, run_count, sizeof(struct run *));
    record(run, module);
    if (run->next)
        run->next->previous = run;
    for (uint64_t line = address / LINE; line <= last_line(run); line++) {
        struct presence *presence = process_allocate(sizeof *presence);
        *presence = (struct presence){.node.key = line, .run = run};
        table_insert(&lines, &presence->node);
    }
    return run;
}

bool runs_find(uint64_t address, struct position *position)
{
    if (look_up(address, position))
        return true;
    const struct region *found = regions_find(address);
    if (!found)
        return false;
    struct region region = *found;
    if (!decode(address, region))
        return false;
    *position = (struct position){.run = create(address, region.module)};
    return true;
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
