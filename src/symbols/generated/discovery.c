// A sample's address is the start of an instruction, and so are the targets of the branches after
// it. Following them finds the whole of the loops around the sample, with no knowledge of where its
// function starts.
#include "symbols/generated/discovery.h"

enum {
    LONGEST_PIECE = 4096,
    FARTHEST_TARGET = 64 << 10, // from the sample
    MOST_PIECES = 256,
};

typedef ARRAY(uint64_t) address_list;

// What follows a call that never returns may be padding or data.
static bool is_filler(const uint8_t *code, size_t size)
{
    return size < 2 || (MACHINE_ID == EM_X86_64 && (code[0] == 0xcc || (!code[0] && !code[1])));
}

// Returns the length of the piece that starts at `address`.
static size_t measure(const uint8_t *code, size_t size, uint64_t address, uint64_t time_ns,
                      const struct piece_index *index, address_list *targets)
{
    size_t at = 0;
    while (at + MACHINE_LONGEST_INSTRUCTION <= LONGEST_PIECE) {
        if (at >= size || is_filler(code + at, size - at) ||
            piece_index_find(index, address + at, time_ns))
            return at;
        struct step step = machine_code_step(code + at, size - at, address + at);
        at += step.length;
        if (step.target && step.kind != STEP_CALL)
            *array_push(targets) = step.target;
        if (step.kind == STEP_END || step.kind == STEP_JUMP)
            return at;
        if (step.kind == STEP_CALL)
            break;
    }
    *array_push(targets) = address + at;
    return at;
}

void discovery_follow(code_reader *read, void *context, uint64_t address, uint64_t time_ns,
                      struct piece_index *index, piece_list *pieces)
{
    address_list targets = {0};
    *array_push(&targets) = address;
    for (size_t next = 0, most = pieces->count + MOST_PIECES;
         next < targets.count && pieces->count < most; next++) {
        uint8_t code[LONGEST_PIECE];
        uint64_t start = targets.items[next];
        if (start - address + FARTHEST_TARGET > 2 * (uint64_t)FARTHEST_TARGET ||
            piece_index_find(index, start, time_ns))
            continue;
        size_t size =
            measure(code, read(context, start, code, sizeof code), start, time_ns, index, &targets);
        if (size)
            piece_index_add(index, *array_push(pieces) = piece_create(start, code, size, time_ns));
    }
    array_deinit(&targets);
}
