#include "ledger/reader/records.h"

#include <stddef.h>

#include "ledger/activity.h"
#include "ledger/data_objects.h"
#include "ledger/generated_code.h"
#include "ledger/mappings.h"
#include "ledger/packed_counters.h"
#include "ledger/regions.h"
#include "ledger/simulation.h"
#include "ledger/sites.h"
#include "ledger/ticks.h"
#include "ledger/trace.h"

bool ledger_records_area_fits(const struct ledger_reader *reader, uint64_t offset, uint64_t size)
{
    return offset <= reader->file_size && size <= reader->file_size - offset;
}

static bool ends_inside(const struct ledger_record *record, const char *text)
{
    return memchr(text, '\0', (size_t)((const char *)record + record->size - text)) != NULL;
}

static bool take_program(struct ledger_reader *reader, const struct ledger_program *program)
{
    if (!ends_inside(&program->record, program->path))
        return false;
    free(reader->program);
    reader->program = text_copy(program->path);
    return true;
}

static bool take_module(struct ledger_reader *reader, const struct ledger_module *record)
{
    if (!ends_inside(&record->record, record->path) || record->start > record->end ||
        record->build_id_size > LEDGER_BUILD_ID_CAPACITY)
        return false;
    struct reader_module *module = array_push(&reader->modules);
    *module = (struct reader_module){
        .path = text_copy(record->path),
        .build_id_size = record->build_id_size,
        .start = record->start,
        .end = record->end,
        .file_offset = record->file_offset,
        .mapped_ns = record->mapped_ns,
        .is_generated = record->is_generated,
    };
    memcpy(module->build_id, record->build_id, record->build_id_size);
    return true;
}

static bool take_superblock(struct ledger_reader *reader, const struct ledger_superblock *record)
{
    uint16_t count = record->instruction_count;
    size_t room = (record->record.size - sizeof *record) / sizeof record->instructions[0];
    if (!count || count > room || count >= LEDGER_NONE - reader->instructions.count ||
        record->module >= reader->modules.count ||
        (record->falls_into >= reader->instructions.count && record->falls_into != LEDGER_NONE))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (record->instructions[i].class >= reader->classes.count)
            return false;
    }
    *array_push(&reader->superblocks) = (struct reader_superblock){
        .address = record->address,
        .module = record->module,
        .first = (uint32_t)reader->instructions.count,
        .count = count,
        .falls_when_taken = record->falls_when_taken,
        .falls_into = record->falls_into,
    };
    size_t first = reader->instructions.count;
    memcpy(array_extend(&reader->instructions, count), record->instructions,
           count * sizeof record->instructions[0]);
    for (size_t word = reader->beginnings.count; 64 * word < first + count; word++)
        array_push(&reader->beginnings)->earlier =
            (uint32_t)reader->superblocks.count - (64 * word == first);
    reader->beginnings.items[first / 64].bits |= UINT64_C(1) << first % 64;
    return true;
}

static bool take_piece(reader_piece_list *pieces, const struct ledger_piece *record)
{
    if (!record->size ||
        record->size > record->record.size - offsetof(struct ledger_piece, bytes) ||
        record->address + record->size < record->address)
        return false;
    *array_push(pieces) =
        memcpy(memory_resize(NULL, record->record.size, 1), record, record->record.size);
    return true;
}

static bool take_note(struct ledger_reader *reader, const struct ledger_note *record,
                      uint64_t offset)
{
    if (!ends_inside(&record->record, record->program) || record->kind >= LEDGER_NOTE_KIND_COUNT)
        return false;
    *array_push(&reader->notes) = (struct reader_note){
        .kind = record->kind,
        .pid = ledger_reader_outer_id(reader, record->pid),
        .time_ns = record->time_ns,
        .address = record->address,
        .program = text_copy(record->program),
        .offset = offset,
    };
    return true;
}

static bool take_slot(struct ledger_reader *reader, const struct ledger_slot *slot)
{
    if (!ledger_records_area_fits(reader, slot->counters_offset, slot->counters_size) ||
        !ledger_records_area_fits(reader, slot->samples_offset, slot->samples_size) ||
        (slot->packed_offset &&
         !ledger_records_area_fits(reader, slot->packed_offset, PACKED_AREA_SIZE)) ||
        slot->counters_offset % sizeof(int64_t))
        return false;
    *array_push(&reader->slots) = *slot;
    *array_push(&reader->activity) = (struct reader_activity){ACTIVITY_RUNNING, reader->refreshes};
    return true;
}

bool ledger_records_check_thread(const struct ledger_reader *reader, struct ledger_thread *thread)
{
    thread->name[LEDGER_NAME_CAPACITY - 1] = '\0';
    thread->pid = ledger_reader_outer_id(reader, thread->pid);
    thread->tid = ledger_reader_outer_id(reader, thread->tid);
    if (thread->is_vacant)
        thread->end_ns = thread->start_ns ?: 1;
    return thread->slot < reader->slots.count && thread->shared_one <= reader->threads.count &&
           (thread->shared_one || !thread->is_vacant);
}

static bool take_thread(struct ledger_reader *reader, const struct ledger_thread *record,
                        uint64_t offset)
{
    struct reader_thread thread = {.record = *record, .offset = offset, .inner_tid = record->tid};
    if (!ledger_records_check_thread(reader, &thread.record))
        return false;
    *array_push(&reader->threads) = thread;
    return true;
}

static bool take_region_record(struct ledger_reader *reader, const struct ledger_record *record,
                               uint64_t offset)
{
    struct reader_span span = {
        .offset = offset, .size = record->size, .threads_before = reader->threads.count};
    reader_span_list *list = &reader->misuses;
    if (record->type == LEDGER_RECORD_REGION) {
        list = &reader->regions;
        span.key = (uintptr_t)((const struct ledger_region *)record)->key;
    } else if (record->type == LEDGER_RECORD_REGION_CALL) {
        list = &reader->region_calls;
        span.key = (uintptr_t)((const struct ledger_region_call *)record)->key;
    } else if (record->type == LEDGER_RECORD_REGION_THREAD) {
        list = &reader->region_threads;
        span.key = (uintptr_t)((const struct ledger_region_thread *)record)->key;
        span.tid =
            ledger_reader_outer_id(reader, ((const struct ledger_region_thread *)record)->tid);
    }
    *array_push(list) = span;
    return true;
}

bool ledger_records_take(struct ledger_reader *reader, const struct ledger_record *record,
                         uint64_t offset)
{
    static const size_t least_size[] = {
        [LEDGER_RECORD_PROGRAM] = sizeof(struct ledger_program),
        [LEDGER_RECORD_MODULE] = sizeof(struct ledger_module),
        [LEDGER_RECORD_MAPPINGS] = sizeof(struct ledger_mappings),
        [LEDGER_RECORD_CLASS] = sizeof(struct ledger_class),
        [LEDGER_RECORD_SUPERBLOCK] = sizeof(struct ledger_superblock),
        [LEDGER_RECORD_COUNTER] = sizeof(struct ledger_counter),
        [LEDGER_RECORD_PIECE] = sizeof(struct ledger_piece),
        [LEDGER_RECORD_KEPT_PIECE] = sizeof(struct ledger_piece),
        [LEDGER_RECORD_JIT_OBJECT] = sizeof(struct ledger_jit_object),
        [LEDGER_RECORD_NOTE] = sizeof(struct ledger_note),
        [LEDGER_RECORD_SLOT] = sizeof(struct ledger_slot),
        [LEDGER_RECORD_ACTIVITY] = sizeof(struct ledger_activity),
        [LEDGER_RECORD_THREAD] = sizeof(struct ledger_thread),
        [LEDGER_RECORD_SITE] = sizeof(struct ledger_site),
        [LEDGER_RECORD_TRANSFER] = sizeof(struct ledger_transfer),
        [LEDGER_RECORD_GROUP] = sizeof(struct ledger_group),
        [LEDGER_RECORD_RANK] = sizeof(struct ledger_rank),
        [LEDGER_RECORD_WARNING] = sizeof(struct ledger_warning),
        [LEDGER_RECORD_SIMULATED_ACCESS] = sizeof(struct ledger_simulated_access),
        [LEDGER_RECORD_SIMULATED_BRANCH] = sizeof(struct ledger_simulated_branch),
        [LEDGER_RECORD_ALLOCATION_SITE] = sizeof(struct ledger_allocation_site),
        [LEDGER_RECORD_SIGHTINGS] = sizeof(struct ledger_sightings),
        [LEDGER_RECORD_TRACE] = sizeof(struct ledger_trace),
        [LEDGER_RECORD_CLOCK] = sizeof(struct ledger_clock),
        [LEDGER_RECORD_REGION_THREAD] = sizeof(struct ledger_region_thread),
        [LEDGER_RECORD_REGION] = sizeof(struct ledger_region),
        [LEDGER_RECORD_REGION_CALL] = sizeof(struct ledger_region_call),
        [LEDGER_RECORD_MISUSE] = sizeof(struct ledger_misuse),
    };
    if (record->type >= COUNT_OF(least_size) || record->size < least_size[record->type])
        return false;
    const void *body = record;
    switch ((enum ledger_record_type)record->type) {
    case LEDGER_RECORD_VOID:
    case LEDGER_RECORD_TOTALS:
        return true;
    case LEDGER_RECORD_PROGRAM:
        return take_program(reader, body);
    case LEDGER_RECORD_MODULE:
        return take_module(reader, body);
    case LEDGER_RECORD_MAPPINGS:
        *array_push(&reader->mapping_records) = offset;
        return true;
    case LEDGER_RECORD_CLASS:
        *array_push(&reader->classes) = ((const struct ledger_class *)body)->class;
        return true;
    case LEDGER_RECORD_SUPERBLOCK:
        return take_superblock(reader, body);
    case LEDGER_RECORD_COUNTER:
        // It may name code that is recorded later, so it is checked when it is solved.
        *array_push(&reader->counters) = *(const struct ledger_counter *)body;
        return true;
    case LEDGER_RECORD_PIECE:
        return take_piece(&reader->pieces, body);
    case LEDGER_RECORD_KEPT_PIECE:
        return take_piece(&reader->kept_pieces, body);
    case LEDGER_RECORD_JIT_OBJECT:
        *array_push(&reader->jit_objects) = (struct reader_place){*record, offset};
        return true;
    case LEDGER_RECORD_NOTE:
        return take_note(reader, body, offset);
    case LEDGER_RECORD_SLOT:
        return take_slot(reader, body);
    case LEDGER_RECORD_SITE:
    case LEDGER_RECORD_TRANSFER:
    case LEDGER_RECORD_GROUP:
    case LEDGER_RECORD_RANK:
    case LEDGER_RECORD_WARNING:
        *array_push(&reader->site_records) = (struct reader_place){*record, offset};
        return true;
    case LEDGER_RECORD_THREAD:
        return take_thread(reader, body, offset);
    case LEDGER_RECORD_ACTIVITY:
        *array_push(&reader->activity_records) = offset;
        return true;
    case LEDGER_RECORD_SIMULATED_ACCESS:
    case LEDGER_RECORD_SIMULATED_BRANCH:
        *array_push(&reader->simulated) = (struct reader_place){*record, offset};
        return true;
    case LEDGER_RECORD_ALLOCATION_SITE:
    case LEDGER_RECORD_SIGHTINGS:
        *array_push(&reader->data_records) = (struct reader_place){*record, offset};
        return true;
    case LEDGER_RECORD_TRACE:
        *array_push(&reader->traces) = offset;
        return true;
    case LEDGER_RECORD_CLOCK:
        reader->clock_offset = offset;
        return true;
    case LEDGER_RECORD_REGION_THREAD:
    case LEDGER_RECORD_REGION:
    case LEDGER_RECORD_REGION_CALL:
    case LEDGER_RECORD_MISUSE:
        return take_region_record(reader, record, offset);
    }
    return false;
}
