#include "collect/objects/tally.h"

#include "base/cleanup.h"
#include "base/hash.h"
#include "collect/objects/shares.h"
#include "cpython/own_line.h"
#include "simulate/trace.h"
#include "symbols/python_provider.h"

struct reading_state {
    struct data_tally *tally;
    const struct generated_code *generated;
    const struct ledger_reader *reader;
    struct module **modules; // those that have been needed
    ARRAY(struct ledger_allocation_site) sites;
    ARRAY(struct data_frame) script_lines; // one for each site, which may have no module
    struct map site_by_number;
    ARRAY(struct ledger_sightings) sightings; // those of one access together
    struct map first_by_access;
};

void data_tally_deinit(struct data_tally *tally)
{
    array_deinit(&tally->objects);
    array_deinit(&tally->uses);
    map_deinit(&tally->object_by_hash);
    map_deinit(&tally->use_by_hash);
    map_deinit(&tally->last_use_by_access);
}

static uint64_t access_key(uint64_t module, uint64_t address, uint64_t operand)
{
    return hash_mix(hash_mix(hash_mix(0, module), address), operand);
}

static uint64_t key_of(const struct ledger_sightings *record)
{
    return access_key(record->module, record->address, record->operand);
}

static int compare_accesses(const void *first, const void *second)
{
    return COMPARE(key_of(first), key_of(second));
}

static struct data_frame script_line_of(struct reading_state *state,
                                        const struct reader_place *place)
{
    struct python_line line = {0};
    const size_t at = sizeof(struct ledger_allocation_site);
    if (place->head.size >= at + sizeof line)
        error_destroy(ledger_reader_read(state->reader, &line, sizeof line, place->offset + at));
    if (!line.line)
        return (struct data_frame){0};
    python_line_terminate(&line);
    struct module *module = python_module(generated_code_symbolizer(state->generated));
    struct python_place own = {line.function, line.file, line.first_line, line.line};
    return (struct data_frame){
        module, python_module_offset(module, own, false, state->reader->header.image_start_ns)};
}

static void read_records(struct reading_state *state)
{
    array_for_each (place, &state->reader->data_records) {
        struct error *error;
        if (place->head.type == LEDGER_RECORD_SIGHTINGS) {
            error = ledger_reader_read(state->reader, array_push(&state->sightings),
                                       sizeof *state->sightings.items, place->offset);
        } else {
            struct ledger_allocation_site *site = array_push(&state->sites);
            error = ledger_reader_read(state->reader, site, sizeof *site, place->offset);
            *array_push(&state->script_lines) = script_line_of(state, place);
            *map_insert(&state->site_by_number, site->number, NULL) = state->sites.count - 1;
        }
        error_destroy(error);
    }
    array_sort(&state->sightings, compare_accesses);
    for (size_t i = state->sightings.count; i-- > 0;)
        *map_insert(&state->first_by_access, key_of(&state->sightings.items[i]), NULL) = i;
}

static struct module *module_of(struct reading_state *state, uint32_t number)
{
    if (!state->modules[number])
        state->modules[number] = generated_code_module(state->generated, number);
    return state->modules[number];
}

static bool add_frame(struct reading_state *state, struct tallied_object *object,
                      union ledger_name name)
{
    if (name.owner >= state->reader->modules.count)
        return false;
    object->frames[object->frame_count++] =
        (struct data_frame){module_of(state, name.owner), name.offset};
    return true;
}

static bool describe(struct reading_state *state, union ledger_name name,
                     struct tallied_object *object)
{
    *object = (struct tallied_object){.kind = name.kind};
    if (name.kind == DATA_STATIC)
        return add_frame(state, object, name);
    if (name.kind != DATA_HEAP && name.kind != DATA_MAPPING)
        return name.kind < DATA_OTHER;
    const uint64_t *index = map_find(&state->site_by_number, name.owner);
    if (!index || *index >= state->sites.count)
        return false;
    const struct ledger_allocation_site *site = &state->sites.items[*index];
    object->peak_bytes = site->peak_bytes;
    object->largest_bytes = site->largest_bytes;
    for (size_t i = 0; i < MIN_OF(site->frame_count, COUNT_OF(site->frames)); i++) {
        if (!add_frame(state, object, site->frames[i]))
            return false;
    }
    if (state->script_lines.items[*index].module)
        object->frames[object->frame_count++] = state->script_lines.items[*index];
    return true;
}

static size_t find_object(struct reading_state *state, union ledger_name name)
{
    struct data_tally *tally = state->tally;
    struct tallied_object found;
    if (!describe(state, name, &found))
        found = (struct tallied_object){.kind = DATA_UNKNOWN};
    uint64_t hash = hash_mix(0, found.kind);
    for (size_t i = 0; i < found.frame_count; i++)
        hash = hash_mix(hash_mix(hash, (uintptr_t)found.frames[i].module), found.frames[i].offset);
    bool added;
    uint64_t *index = map_insert(&tally->object_by_hash, hash, &added);
    if (added) {
        *index = tally->objects.count;
        *array_push(&tally->objects) = found;
    }
    struct tallied_object *object = &tally->objects.items[*index];
    if (object->last_ledger != tally->ledgers) {
        object->last_ledger = tally->ledgers;
        object->processes++;
        object->peak_bytes += added ? 0 : found.peak_bytes;
        object->largest_bytes += added ? 0 : found.largest_bytes;
    }
    return *index;
}

static void add_use(struct reading_state *state, uint64_t access, union ledger_name name,
                    const struct simulated_sum *part)
{
    struct data_tally *tally = state->tally;
    if (!(part->accesses > 0))
        return;
    size_t object = find_object(state, name);
    simulated_sum_add(&tally->objects.items[object].sum, part, 1);
    bool added;
    uint64_t *index = map_insert(&tally->use_by_hash, hash_mix(access, object), &added);
    if (added) {
        uint64_t *last = map_insert(&tally->last_use_by_access, access, NULL);
        *index = tally->uses.count;
        *array_push(&tally->uses) = (struct tallied_use){.object = object, .earlier = *last};
        *last = tally->uses.count;
    }
    struct tallied_use *use = &tally->uses.items[*index];
    use->executions += part->accesses;
    use->misses += part->of[SIMULATED_L1_MISSES].value + part->of[SIMULATED_L2_MISSES].value +
                   part->of[SIMULATED_LAST_MISSES].value;
}

static void add_access(struct reading_state *state, const struct instruction_estimate *instruction,
                       unsigned operand)
{
    const struct access_estimate *access = &instruction->accesses[operand];
    uint64_t key = access_key(instruction->module, instruction->address, operand);
    const uint64_t *first = map_find(&state->first_by_access, key);
    const struct ledger_sightings *records = first ? &state->sightings.items[*first] : NULL;
    size_t count = 0;
    while (first && *first + count < state->sightings.count && key_of(&records[count]) == key)
        count++;
    CLEANUP_FREE struct simulated_sum *parts = memory_zeroed(count + 1, sizeof *parts);
    shares_divide(access, records, count, parts);
    key = access_key(
        (uintptr_t)module_of(state, instruction->module),
        generated_code_offset(state->generated, instruction->module, instruction->address),
        operand);
    for (size_t i = 0; i < count; i++)
        add_use(state, key, records[i].object, &parts[i]);
    // An access through the stack pointer has no records.
    union ledger_name rest = {.kind = access->flags & ACCESS_ON_STACK ? DATA_STACK : DATA_UNKNOWN};
    add_use(state, key, rest, &parts[count]);
}

void data_tally_add(struct data_tally *tally, const struct generated_code *generated,
                    const struct ledger_reader *reader, const struct ledger_estimates *estimates)
{
    CLEANUP_FREE struct module **modules = memory_zeroed(reader->modules.count + 1, sizeof(void *));
    struct reading_state state = {
        .tally = tally, .generated = generated, .reader = reader, .modules = modules};
    tally->ledgers++;
    read_records(&state);
    array_for_each (instruction, &estimates->instructions) {
        for (unsigned operand = 0; operand < COUNT_OF(instruction->accesses); operand++) {
            if (instruction->accesses[operand].size)
                add_access(&state, instruction, operand);
        }
    }
    array_deinit(&state.sites);
    array_deinit(&state.script_lines);
    array_deinit(&state.sightings);
    map_deinit(&state.site_by_number);
    map_deinit(&state.first_by_access);
}

size_t data_tally_last_use(const struct data_tally *tally, struct data_frame instruction,
                           unsigned operand)
{
    const uint64_t *last =
        map_find(&tally->last_use_by_access,
                 access_key((uintptr_t)instruction.module, instruction.offset, operand));
    return last ? *last : 0;
}
