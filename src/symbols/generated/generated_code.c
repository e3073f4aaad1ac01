// The pieces of a translated process come from its ledger. They are dropped two flushes later,
// unless the ledger keeps them or a sample has met them. Those of any other process are read from
// its memory when a sample falls into them, and expire when the memory changes or a compiler
// announces other code there.
#include "symbols/generated/generated_code.h"

#include "base/cleanup.h"
#include "base/proc.h"
#include "ledger/generated_code.h"
#include "symbols/generated/discovery.h"
#include "symbols/generated/gdb_object.h"
#include "symbols/generated/grouping.h"
#include "symbols/generated/naming.h"
#include "symbols/generated/sources.h"
#include "symbols/range_index.h"

enum {
    MOST_PIECES = 1 << 18, // that are read from memory, or that samples keep
    LONGEST_CALL = 7,
    // A note on missing names or lines is for code that ran this much.
    NOTABLE_EXECUTIONS = 1000000,
    EXECUTIONS_PER_SAMPLE = NOTABLE_EXECUTIONS / 5,
    NAMELESS_SHARE = 5, // one part in so many
};

struct sampled_place {
    struct piece *piece;
    uint64_t address;
    uint32_t pc;
    uint32_t samples;
};

struct generated_code {
    struct symbolizer *symbolizer;
    const struct ledger_reader *reader;
    struct name_sources sources;
    piece_list pieces;
    struct piece_index index;
    uint32_t round;
    // From the ledger:
    struct map piece_by_offset;
    size_t listed;
    size_t kept;
    uint64_t flush_step;
    uint32_t flush_round; // when the last flush was noticed
    struct range_index offsets;
    // From samples:
    struct pc_table *pcs;
    ARRAY(struct sampled_place) places;
    struct map place_by_key;
    uint32_t sampled_pieces;
    uint32_t any_pc; // for the samples that have no piece
    bool may_read;
    int memory_fd;
    uint32_t sources_round;
    size_t sources_modules;
    size_t earlier_announcements[ANNOUNCER_COUNT]; // before the last reading of the sources
};

struct moment {
    struct generated_code *code;
    uint64_t time_ns;
};

struct generated_code *generated_code_create(struct symbolizer *symbolizer,
                                             const struct ledger_reader *reader)
{
    struct generated_code *code = memory_zeroed(1, sizeof *code);
    *code = (struct generated_code){.symbolizer = symbolizer, .reader = reader, .memory_fd = -1};
    return code;
}

void generated_code_destroy(struct generated_code *code)
{
    if (!code)
        return;
    name_sources_deinit(&code->sources);
    array_for_each (piece, &code->pieces)
        free(*piece);
    array_deinit(&code->pieces);
    piece_index_deinit(&code->index);
    map_deinit(&code->piece_by_offset);
    range_index_deinit(&code->offsets);
    array_deinit(&code->places);
    map_deinit(&code->place_by_key);
    cleanup_close(&code->memory_fd);
    free(code);
}

bool generated_code_exists(const struct generated_code *code)
{
    return code->pieces.count;
}

void generated_code_allow_reading(struct generated_code *code)
{
    code->may_read = true;
}

static struct module *module_of(const struct generated_code *code)
{
    return symbolizer_module(code->symbolizer, GENERATED_PATH, NULL, 0, 0);
}

// A process that has gone native is like one that never was translated.
static bool is_translated(const struct generated_code *code)
{
    array_for_each (note, &code->reader->notes)
        if (!*note->program && note->pid == code->reader->header.identity.pid)
            return false;
    return code->reader->header.mode == LEDGER_MODE_TRANSLATED;
}

static void drop_flushed_pieces(struct generated_code *code)
{
    size_t count = 0;
    piece_index_deinit(&code->index);
    map_deinit(&code->piece_by_offset);
    array_for_each (item, &code->pieces) {
        struct piece *piece = *item;
        if (!piece->is_kept && !piece->number && piece->round < code->flush_round) {
            free(piece);
            continue;
        }
        code->pieces.items[count++] = piece;
        piece_index_add(&code->index, piece);
        *map_insert(&code->piece_by_offset, piece->offset, NULL) = (uintptr_t)piece;
    }
    code->pieces.count = count;
    code->flush_round = code->round;
    code->listed = 0;
}

static void take_piece(struct generated_code *code, const struct ledger_piece *record)
{
    if (!record->offset)
        return;
    uint64_t *known = map_insert(&code->piece_by_offset, record->offset, NULL);
    if (!*known) {
        struct piece *piece =
            piece_create(record->address, record->bytes, record->size, record->time_ns);
        piece->perf_map_size = record->perf_map_size;
        piece->offset = record->offset;
        piece_index_add(&code->index, *array_push(&code->pieces) = piece);
        *known = (uintptr_t)piece;
    }
    struct piece *piece = (struct piece *)*known;
    piece->round = code->round;
    piece->is_kept |= record->record.type == LEDGER_RECORD_KEPT_PIECE;
}

void generated_code_refresh(struct generated_code *code)
{
    const struct ledger_reader *reader = code->reader;
    code->round++;
    if (code->flush_step != reader->flush_step || code->listed > reader->pieces.count)
        drop_flushed_pieces(code);
    code->flush_step = reader->flush_step;
    while (code->kept < reader->kept_pieces.count)
        take_piece(code, reader->kept_pieces.items[code->kept++]);
    while (code->listed < reader->pieces.count)
        take_piece(code, reader->pieces.items[code->listed++]);
    if (code->pieces.count && is_translated(code))
        name_sources_read(&code->sources, reader, NULL, -1);
}

static int memory_fd(struct generated_code *code)
{
    pid_t pid = code->reader->header.identity.pid;
    if (code->may_read && code->memory_fd < 0)
        code->memory_fd = proc_open(pid, pid, "mem");
    code->may_read = false;
    return code->memory_fd;
}

static size_t read_memory(void *code, uint64_t address, void *to, size_t size)
{
    ssize_t got = pread(memory_fd(code), to, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

// Memory has what has not run yet, such as the end of a function, but it may have changed since.
static size_t read_code(void *context, uint64_t address, void *to, size_t size)
{
    const struct moment *moment = context;
    const struct piece *piece = piece_index_find(&moment->code->index, address, moment->time_ns);
    if (!piece || piece->is_unread)
        return read_memory(moment->code, address, to, size);
    size = MIN_OF(size, piece->address + piece->size - address);
    memcpy(to, piece->bytes + (address - piece->address), size);
    return size;
}

// Each piece from `first` on ends at the first announcement that the last reading brought for it.
static void expire_announced(struct generated_code *code, size_t first)
{
    piece_list found = {0};
    for (int announcer = 0; first < code->pieces.count && announcer < ANNOUNCER_COUNT;
         announcer++) {
        const struct announcements *announcements = &code->sources.announcements[announcer];
        for (size_t i = code->earlier_announcements[announcer]; i < announcements->all.count; i++) {
            const struct announcement *each = &announcements->all.items[i];
            if (each->time_ns <= code->pieces.items[first]->time_ns && first)
                continue;
            piece_index_overlapping(&code->index, each->start, each->end, &found);
            array_for_each (piece, &found)
                if ((*piece)->time_ns < each->time_ns)
                    (*piece)->expired_ns = MIN_OF((*piece)->expired_ns, each->time_ns);
        }
    }
    array_deinit(&found);
}

static void read_sources_for_sample(struct generated_code *code, const struct address_map *map)
{
    if (code->sources_round == code->round && code->sources_modules == map->added.count)
        return;
    for (int i = 0; code->sources_round != code->round && i < ANNOUNCER_COUNT; i++)
        code->earlier_announcements[i] = code->sources.announcements[i].all.count;
    code->sources_round = code->round;
    code->sources_modules = map->added.count;
    name_sources_read(&code->sources, code->reader, map, memory_fd(code));
    expire_announced(code, 0);
}

static bool has_changed(struct generated_code *code, struct piece *piece)
{
    if (piece->round == code->round || piece->expired_ns != UINT64_MAX)
        return false;
    piece->round = code->round;
    CLEANUP_FREE uint8_t *now = memory_resize(NULL, piece->size, 1);
    return read_memory(code, piece->address, now, piece->size) == piece->size &&
           (piece->is_unread || memcmp(now, piece->bytes, piece->size) != 0);
}

// The length of the call that ends at the address, or 0. Code is not known to start anywhere
// before.
static size_t call_length(struct generated_code *code, uint64_t end, uint64_t time_ns)
{
    static const uint8_t lengths[] = {5, 2, 3, 6, 4, LONGEST_CALL};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        uint8_t bytes[LONGEST_CALL];
        size_t size =
            read_code(&(struct moment){code, time_ns}, end - lengths[i], bytes, lengths[i]);
        struct step step = machine_code_step(bytes, size, end - lengths[i]);
        if (size == lengths[i] && step.kind == STEP_CALL && step.length == size)
            return size;
    }
    return 0;
}

bool generated_code_follows_call(struct generated_code *code, uint64_t address, uint64_t time_ns)
{
    return call_length(code, address, time_ns);
}

static struct piece *discover(struct generated_code *code, uint64_t start, uint64_t time_ns)
{
    struct piece *piece;
    while ((piece = piece_index_find(&code->index, start, time_ns)) && has_changed(code, piece))
        piece->expired_ns = time_ns;
    size_t first = code->pieces.count;
    if (piece || first >= MOST_PIECES)
        return piece;
    discovery_follow(read_memory, code, start, time_ns, &code->index, &code->pieces);
    // Its address can still get a name.
    if (code->pieces.count == first) {
        piece = *array_push(&code->pieces) = piece_create(start, "", 1, time_ns);
        piece->is_unread = true;
        piece_index_add(&code->index, piece);
    }
    for (size_t i = first; i < code->pieces.count; i++)
        code->pieces.items[i]->round = code->round;
    expire_announced(code, first);
    return code->pieces.items[first];
}

static struct frame_rules *rules_at(struct generated_code *code, uint64_t address, bool is_return,
                                    uint64_t time_ns)
{
    const struct announcements *registered = &code->sources.announcements[ANNOUNCER_GDB];
    for (size_t i = registered->all.count; i-- > 0;) {
        const struct announcement *each = &registered->all.items[i];
        if (address - is_return - each->start >= each->end - each->start || each->time_ns > time_ns)
            continue;
        CLEANUP_FREE Dwarf_Frame *rules =
            gdb_object_unwind_rules(each->object, address - is_return);
        if (rules)
            return frame_rules_create(rules);
        break;
    }
    struct epilogue epilogue =
        machine_code_epilogue(read_code, &(struct moment){code, time_ns}, address);
    return epilogue.return_address.known ? frame_rules_of_epilogue(&epilogue) : NULL;
}

uint32_t generated_code_pc(struct generated_code *code, const struct address_map *map,
                           struct pc_table *pcs, uint64_t address, bool is_return, uint64_t time_ns)
{
    bool translated = is_translated(code);
    if (!translated)
        read_sources_for_sample(code, map);
    // An interpreter may push a return address that no call precedes.
    uint64_t start = address - (is_return ? call_length(code, address, time_ns) : 0);
    struct piece *piece = translated ? piece_index_find(&code->index, start, time_ns)
                                     : discover(code, start, time_ns);
    if (!piece || (!piece->number && code->sampled_pieces == MOST_PIECES))
        return code->any_pc = code->any_pc ?: pc_table_add(pcs, module_of(code), NULL);
    piece->number = piece->number ?: ++code->sampled_pieces;
    bool added;
    uint64_t key = (uint64_t)piece->number << 32 | (address - piece->address) << 1 | is_return;
    uint64_t *index = map_insert(&code->place_by_key, key, &added);
    if (added) {
        code->pcs = pcs;
        *index = code->places.count;
        *array_push(&code->places) = (struct sampled_place){
            piece, start,
            pc_table_add(pcs, module_of(code), rules_at(code, address, is_return, time_ns)), 0};
    }
    code->places.items[*index].samples += !is_return;
    return code->places.items[*index].pc;
}

static int compare_times(const void *first, const void *second)
{
    const struct piece *const *a = first, *const *b = second;
    return COMPARE((*a)->time_ns, (*b)->time_ns) ?: COMPARE((*a)->address, (*b)->address);
}

static struct piece *piece_of(const struct generated_code *code, uint32_t module, uint64_t address,
                              uint64_t *real_address)
{
    const struct reader_module *record = &code->reader->modules.items[module];
    const struct indexed_range *range =
        record->is_generated ? range_index_find(&code->offsets, address - record->start) : NULL;
    if (!range)
        return NULL;
    struct piece *piece = code->pieces.items[range->value];
    *real_address = piece->address + (address - record->start - range->start);
    return piece;
}

static uint64_t offset_of(const struct piece *piece, uint64_t address)
{
    return piece && piece->is_placed && (!piece->announcement || address < piece->announcement->end)
               ? address + piece->shift
               : 0;
}

static struct generated_outcome outcome_of(struct generated_code *code)
{
    uint64_t all = 0, nameless = 0, with_lines = 0;
    array_for_each (place, &code->places)
        place->piece->executions += (uint64_t)place->samples * EXECUTIONS_PER_SAMPLE;
    array_for_each (item, &code->pieces) {
        const struct piece *piece = *item;
        const struct announcement *name = piece->announcement;
        all += piece->executions;
        nameless += name ? 0 : piece->executions;
        if (name && piece->executions && !with_lines)
            with_lines = name->row_count ||
                         (name->object && gdb_object_position(name->object, piece->address).file);
    }
    return (struct generated_outcome){
        .lacks_names = nameless >= NOTABLE_EXECUTIONS && nameless > all / NAMELESS_SHARE,
        .lacks_lines = all - nameless >= NOTABLE_EXECUTIONS && !with_lines,
        .problems = {code->sources.perf_map.file.problem, code->sources.jitdump.file.problem},
    };
}

static void add_executions(const struct generated_code *code, const struct ledger_counts *counts,
                           const struct executed_block *block)
{
    for_each_executed (instruction, counts, block) {
        uint64_t address;
        struct piece *piece = piece_of(code, instruction->module, instruction->address, &address);
        if (piece)
            piece->executions += instruction->executions;
    }
}

struct generated_outcome generated_code_finish(struct generated_code *code,
                                               const struct ledger_counts *counts)
{
    if (!code->pieces.count)
        return (struct generated_outcome){0};
    name_sources_read(&code->sources, code->reader, NULL, -1);
    array_sort(&code->pieces, compare_times);
    for (uint32_t i = 0; i < code->pieces.count; i++) {
        const struct piece *piece = code->pieces.items[i];
        if (piece->offset)
            range_index_add(&code->offsets, piece->offset, (uint64_t)piece->offset + piece->size,
                            i);
    }
    range_index_sort(&code->offsets);
    array_for_each (block, &counts->blocks)
        if (code->reader->modules.items[block->module].is_generated)
            add_executions(code, counts, block);
    naming_assign(&code->pieces, code->sources.announcements);
    grouping_place(&code->pieces, module_of(code));
    array_for_each (place, &code->places)
        code->pcs->all.items[place->pc].offset = offset_of(place->piece, place->address);
    return outcome_of(code);
}

struct module *generated_code_module(const struct generated_code *code, uint32_t module)
{
    const struct reader_module *record = &code->reader->modules.items[module];
    return record->is_generated
               ? module_of(code)
               : symbolizer_module_in(code->symbolizer, code->reader->outside.container,
                                      record->path, record->build_id, record->build_id_size,
                                      record->mapped_ns);
}

uint64_t generated_code_offset(const struct generated_code *code, uint32_t module, uint64_t address)
{
    const struct reader_module *record = &code->reader->modules.items[module];
    if (!record->is_generated)
        return address - record->start + record->file_offset;
    const struct piece *piece = piece_of(code, module, address, &address);
    return offset_of(piece, address);
}

struct symbolizer *generated_code_symbolizer(const struct generated_code *code)
{
    return code->symbolizer;
}
