#include "exact/code/scan.h"

#include "base/macros.h"
#include "exact/code/counters.h"
#include "exact/code/fragment.h"
#include "exact/code/lines.h"
#include "exact/code/regions.h"
#include "exact/kernel/proc_files.h"
#include "exact/native.h"
#include "exact/x86/branch.h"
#include "exact/x86/decoder.h"

enum {
    MOST_INSTRUCTIONS = 512,
    MOST_SCANS_AHEAD = 2,
};

struct draft {
    struct region region;
    struct run run;
    struct instruction instructions[MOST_INSTRUCTIONS + 1];
    struct ledger_instruction counted[MOST_INSTRUCTIONS];
    enum decoding stopped_by;
};

static uint32_t instruction_count;
// Volatile code is decoded from a copy, so that the run says just what was decoded.
static uint8_t copy[MOST_INSTRUCTIONS * LONGEST_INSTRUCTION];

// The first run that starts from `address` on in its line.
static struct run *next_run_in_line(uint64_t address)
{
    struct run *best = NULL;
    for (const struct presence *presence = lines_at(address); presence; presence = presence->next) {
        struct run *run = presence->run;
        if (run->address >= address && !run->is_volatile && (!best || run->address < best->address))
            best = run;
    }
    return best;
}

static void decode(struct draft *draft, uint64_t limit, unsigned most)
{
    struct run *run = &draft->run, *ahead = NULL;
    for (uint64_t line = UINT64_MAX; run->count < most;) {
        uint64_t address = run->address + run->size;
        if (address / LINE != line || (ahead && ahead->address < address))
            ahead = run->is_volatile ? NULL : next_run_in_line(address);
        line = address / LINE;
        if (run->count && ahead && ahead->address == address) {
            run->next.run = ahead;
            return;
        }
        size_t available = MIN_OF(limit - address, LONGEST_INSTRUCTION);
        const uint8_t *bytes = (const uint8_t *)address;
        if (run->is_volatile)
            bytes = memcpy(copy + run->size, bytes, available);
        struct instruction instruction;
        uint16_t class;
        draft->stopped_by = decoder_decode(bytes, available, &instruction, &class);
        if (draft->stopped_by != DECODED)
            return;
        if (run->is_own) {
            class = counters_class_number(&(struct instruction_class){.operation = OPERATION_OWN});
            instruction.has_units = false;
        }
        draft->instructions[run->count] = instruction;
        draft->counted[run->count++] = (struct ledger_instruction){class, instruction.length};
        run->size += instruction.length;
        if (instruction_ends_run(instruction))
            return;
    }
}

static void draft_init(struct draft *draft, uint64_t address, const struct region *region)
{
    draft->region = *region;
    draft->run = (struct run){
        .address = address, .is_volatile = region_is_volatile(region), .is_own = region->is_own};
    decode(draft, region->range.end, MOST_INSTRUCTIONS);
}

static struct run *allocate(const struct draft *draft)
{
    size_t size = draft->run.count * sizeof(struct instruction);
    struct instruction *instructions;
    struct run *run = process_allocate(sizeof *run + size + sizeof *instructions);
    *run = draft->run;
    run->bytes = run->is_volatile ? memcpy(process_allocate(run->size), copy, run->size)
                                  : (const uint8_t *)run->address;
    run->instructions = instructions = memcpy(run + 1, draft->instructions, size);
    instructions[run->count].kind = INSTRUCTION_ONWARD;
    return run;
}

static void record(struct run *run, const struct draft *draft)
{
    if (instruction_count + run->count >= FROM_LOWEST_SPECIAL)
        native_give_up(LEDGER_NOTE_TOO_MUCH_CODE);
    size_t size = run->count * sizeof draft->counted[0];
    struct ledger_run *record = process_append(LEDGER_RECORD_RUN, sizeof *record + size);
    record->module = draft->region.module;
    record->address = run->address;
    record->falls_into = run->next.run ? position_number(run->next) : LEDGER_NONE;
    record->instruction_count = run->count;
    run->counted = memcpy(record->instructions, draft->counted, size);
    run->first = instruction_count;
    instruction_count += run->count;
    runs_add(run);
}

static struct run *finish(const struct draft *draft, unsigned depth);

// A direct jump or call to an earlier run is as good as falling into it, and needs no counter. The
// target is made earlier by scanning it first.
static void follow_transfer(struct run *run, const struct draft *draft, unsigned depth)
{
    struct instruction *last = &run->instructions[run->count - 1];
    if (run->is_volatile || (last->kind != INSTRUCTION_JUMP && last->kind != INSTRUCTION_CALL))
        return;
    uint64_t target =
        branch_target((struct position){run, run->count - 1, run->size - last->length});
    if (!range_holds(draft->region.range, target) || target - run->address < run->size)
        return;
    struct position next;
    if (!runs_look_up(target, &next)) {
        if (depth == MOST_SCANS_AHEAD)
            return;
        struct draft ahead;
        draft_init(&ahead, target, &draft->region);
        if (!ahead.run.count)
            return;
        next = (struct position){.run = finish(&ahead, depth + 1)};
    }
    if (next.run->is_volatile || next.run->dead)
        return;
    run->next = next;
    last->kind =
        last->kind == INSTRUCTION_JUMP ? INSTRUCTION_FOLLOWED_JUMP : INSTRUCTION_FOLLOWED_CALL;
}

static struct run *finish(const struct draft *draft, unsigned depth)
{
    struct run *run = allocate(draft);
    // A debugger or a uprobe that planted a breakpoint would not know its copy.
    if (run->instructions[run->count - 1].kind == INSTRUCTION_BREAKPOINT && !run->is_volatile &&
        (proc_differs_from_file(run->address + run->size - 1) || proc_is_traced()))
        native_give_up(LEDGER_NOTE_DEBUGGER);
    follow_transfer(run, draft, depth);
    record(run, draft);
    return run;
}

struct run *scan(uint64_t address)
{
    const struct region *region = regions_find(address);
    if (!region)
        return NULL;
    struct draft draft;
    draft_init(&draft, address, region);
    // An instruction that lies in two mappings can change with either.
    uint64_t end = draft.region.range.end;
    if (!draft.run.count && draft.stopped_by == DECODING_CUT_SHORT && regions_find(end)) {
        draft.run.is_volatile = true;
        decode(&draft, end + LONGEST_INSTRUCTION, 1);
    }
    if (draft.run.count)
        return finish(&draft, 0);
    if (draft.stopped_by == DECODING_CUT_SHORT)
        return NULL;
    native_give_up(draft.stopped_by == DECODING_USES_GS ? LEDGER_NOTE_USES_GS
                                                        : LEDGER_NOTE_UNKNOWN_INSTRUCTION);
}
