// Walks the program's stack by the rules in .eh_frame. It follows only the stack and frame
// pointers, which is all that compiled code needs, and stops at any other rule. The program may
// have damaged both its stack and its tables, so every read is checked.
#include "exact/objects/images.h"
#include "exact/program_memory.h"

enum {
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_RETURN_ADDRESS = 16,
    FROM_INDEX_32 = 0x3b, // the encoding of offsets from the start of the index
    REMEMBERED_RULES = 4,
    CACHED_RULES = 512,
    WORD = sizeof(uint64_t),
};

// The caller's stack pointer is `distance` above the register `base`.
struct rule {
    int32_t distance;
    int16_t saved_rbp; // where that is from there, or 0 if it is unchanged
    uint8_t base;      // 0 if the caller cannot be found
};

struct reader {
    uint64_t at;
    uint64_t end; // 0 after a failure
};

static uint64_t read_number(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    if (reader->at + size > reader->end || !program_read(&value, reader->at, size))
        reader->end = 0;
    reader->at += size;
    return value;
}

static int64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = read_number(reader, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while ((byte & 0x80) && shift < 63);
    return (int64_t)(is_signed && (byte & 0x40) ? value | UINT64_MAX << shift : value);
}

static uint64_t read_relative(struct reader *reader)
{
    uint64_t at = reader->at;
    return at + (uint64_t)(int32_t)read_number(reader, sizeof(int32_t));
}

static struct reader read_entry(uint64_t address)
{
    struct reader reader = {address, UINT64_MAX};
    uint64_t length = read_number(&reader, sizeof(uint32_t));
    return (struct reader){reader.at, length && reader.end ? reader.at + length : 0};
}

// The entry of the last function that starts at or before `pc`.
static uint64_t search_index(uint64_t index, uint64_t pc)
{
    struct {
        uint8_t version, encodings[3];
        uint32_t frames, count;
    } head;
    struct {
        int32_t function, entry;
    } row;
    uint64_t found = 0;
    if (!program_read(&head, index, sizeof head) || head.encodings[2] != FROM_INDEX_32)
        return 0;
    for (uint64_t low = 0, high = head.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!program_read(&row, index + sizeof head + middle * sizeof row, sizeof row))
            return 0;
        if (index + (uint64_t)row.function > pc) {
            high = middle;
        } else {
            low = middle + 1;
            found = index + (uint64_t)row.entry;
        }
    }
    return found;
}

static uint64_t search_frames(struct range frames, uint64_t pc)
{
    struct {
        uint32_t length, common;
        int32_t function;
        uint32_t size;
    } entry;
    for (uint64_t at = frames.start; at < frames.end; at += sizeof entry.length + entry.length) {
        if (!program_read(&entry, at, sizeof entry))
            break;
        if (entry.common && pc - (at + WORD + (uint64_t)entry.function) < entry.size)
            return at;
    }
    return 0;
}

struct interpreter {
    struct rule rule;
    struct rule remembered[REMEMBERED_RULES];
    unsigned depth;
    uint64_t location;
};

static void save(struct interpreter *state, int64_t reg, int64_t words)
{
    if (reg == DWARF_RBP)
        state->rule.saved_rbp = (int16_t)(-words * WORD);
}

// The numbers are those of DW_CFA_*. False for one that is not known.
static bool obey(struct interpreter *state, struct reader *reader, unsigned code)
{
    struct rule *rule = &state->rule;
    int64_t reg;
    switch (code >> 6 ? code & 0xc0 : code) {
    case 0x00: // nop
        return true;
    case 0x40: // advance_loc
        state->location += code & 0x3f;
        return true;
    case 0x02 ... 0x04: // advance_loc1, 2 and 4
        state->location += read_number(reader, (size_t)1 << (code - 2));
        return true;
    case 0x80: // offset
        save(state, code & 0x3f, read_leb128(reader, false));
        return true;
    case 0xc0: // restore
        save(state, code & 0x3f, 0);
        return true;
    case 0x05: // offset_extended, and offset_extended_sf
    case 0x11:
        reg = read_leb128(reader, false);
        save(state, reg, read_leb128(reader, code == 0x11));
        return true;
    case 0x06 ... 0x08: // restore_extended, undefined and same_value
        reg = read_leb128(reader, false);
        save(state, reg, 0);
        return reg != DWARF_RETURN_ADDRESS;
    case 0x0a: // remember_state
        state->remembered[state->depth++ % REMEMBERED_RULES] = *rule;
        return true;
    case 0x0b: // restore_state
        *rule = state->remembered[--state->depth % REMEMBERED_RULES];
        return true;
    case 0x0c: // def_cfa
        rule->base = (uint8_t)read_leb128(reader, false);
        rule->distance = (int32_t)read_leb128(reader, false);
        return true;
    case 0x0d: // def_cfa_register
        rule->base = (uint8_t)read_leb128(reader, false);
        return true;
    case 0x0e: // def_cfa_offset
        rule->distance = (int32_t)read_leb128(reader, false);
        return true;
    case 0x2e: // GNU_args_size
        read_leb128(reader, false);
        return true;
    default:
        return false;
    }
}

static bool interpret(struct interpreter *state, struct reader reader, uint64_t pc)
{
    while (reader.at < reader.end && state->location <= pc) {
        if (!obey(state, &reader, (unsigned)read_number(&reader, 1)))
            return false;
    }
    return reader.end != 0;
}

static void skip_augmentation(struct reader *reader)
{
    uint64_t size = (uint64_t)read_leb128(reader, false);
    reader->at += size;
}

// Leaves the reader at the entry's instructions. False unless it has the form that compilers write.
static bool read_common_entry(struct reader *reader)
{
    reader->at += sizeof(uint32_t) + 1; // its id and version
    if (read_number(reader, 1) != 'z')
        return false;
    while (read_number(reader, 1))
        continue;
    bool is_usual = read_leb128(reader, false) == 1 && read_leb128(reader, true) == -(int)WORD &&
                    read_number(reader, 1) == DWARF_RETURN_ADDRESS;
    skip_augmentation(reader);
    return is_usual;
}

static struct rule rule_at(const struct image *image, uint64_t pc)
{
    uint64_t address = image->frame_index ? search_index(image->frame_index, pc)
                                          : search_frames(image->frames, pc);
    if (!address)
        return (struct rule){0};
    struct reader entry = read_entry(address);
    uint64_t link = entry.at;
    struct reader common = read_entry(link - read_number(&entry, sizeof(uint32_t)));
    struct interpreter state = {.location = read_relative(&entry)};
    bool covers = pc - state.location < read_number(&entry, sizeof(uint32_t));
    skip_augmentation(&entry);
    return covers && read_common_entry(&common) && interpret(&state, common, pc) &&
                   interpret(&state, entry, pc)
               ? state.rule
               : (struct rule){0};
}

bool unwind_step(const struct image *image, struct unwound_frame *frame)
{
    static struct cached_rule {
        uint64_t key;
        struct rule rule;
    } cache[CACHED_RULES];
    uint64_t key = frame->pc ^ (uint64_t)images_generation << 47;
    struct cached_rule *cached = &cache[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % CACHED_RULES];
    if (cached->key != key)
        *cached = (struct cached_rule){key, rule_at(image, frame->pc - 1)};
    struct rule rule = cached->rule;
    if (rule.base != DWARF_RSP && rule.base != DWARF_RBP)
        return false;
    frame->stack_pointer = (rule.base == DWARF_RSP ? frame->stack_pointer : frame->frame_pointer) +
                           (uint64_t)rule.distance;
    return program_read(&frame->pc, frame->stack_pointer - WORD, WORD) &&
           (!rule.saved_rbp || program_read(&frame->frame_pointer,
                                            frame->stack_pointer + (uint64_t)rule.saved_rbp, WORD));
}

bool unwind_from_entry(const struct registers *registers, struct unwound_frame *caller)
{
    *caller = (struct unwound_frame){0, registers->of[RSP] + WORD, registers->of[RBP]};
    return program_read(&caller->pc, registers->of[RSP], WORD);
}

struct unwound_frame unwind_from_syscall(const struct registers *registers, uint64_t pc)
{
    return (struct unwound_frame){pc, registers->of[RSP], registers->of[RBP]};
}
