// In each round, the rings whose slots have changed are drained. Each sample is unwound, entered in
// the tree of contexts and given to its thread's timeline. One that names a thread or code whose
// record has not been read yet stays in its ring until the next round. If a stack was cut short,
// the ring's writer is told which address to copy next time. Threads that run natively also have a
// probe, which watches them from outside for what they cannot sample themselves.
#include "collect/sampling/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/container.h"
#include "base/system_paths.h"
#include "collect/sampling/probe.h"
#include "collect/sampling/proc.h"
#include "collect/sampling/script_stack.h"
#include "ledger/channel.h"
#include "ledger/reader/mappings.h"

// The samples of one ring, while they are visited.
struct ring_visit {
    struct sampled_image *image;
    struct sample_reader *ring;
    struct script_trail *script;
    bool is_live;
};

struct sampled_image *sampler_add_image(struct sampler *sampler, const struct ledger_reader *reader,
                                        struct generated_code *generated)
{
    struct sampled_image *image = memory_zeroed(1, sizeof *image);
    image->sampler = sampler;
    image->identity = reader->header.identity;
    image->live = memory_zeroed(1, sizeof *image->live);
    *image->live = (struct live_image){
        .reader = reader,
        .space = {.map.reader = reader,
                  .symbolizer = sampler->options.symbolizer,
                  .pcs = &sampler->pcs,
                  .generated = generated},
        .reach = sampler->options.folder ? REACH_UNTRIED : REACH_NONE,
        .memory_fd = -1,
    };
    return *array_push(&sampler->images) = image;
}

static void release_live_parts(struct sampled_image *image)
{
    struct live_image *live = image->live;
    if (!live)
        return;
    array_for_each (thread, &live->threads)
        probe_destroy(thread->probe);
    address_map_deinit(&live->space.map);
    array_deinit(&live->rings);
    array_deinit(&live->is_due);
    array_deinit(&live->threads);
    cleanup_close(&live->memory_fd);
    free(TAKE(image->live));
}

void sampled_image_destroy(struct sampled_image *image)
{
    release_live_parts(image);
    array_for_each (remark, &image->remarks)
        free(remark->message);
    array_deinit(&image->remarks);
    array_deinit(&image->counts);
    map_deinit(&image->count_indexes);
    free(image);
}

void image_remark(struct sampled_image *image, char *message, const char *remedy)
{
    array_for_each (remark, &image->remarks) {
        if (strcmp(remark->message, message) == 0) {
            free(message);
            return;
        }
    }
    *array_push(&image->remarks) = (struct remark){message, remedy};
}

struct timeline *image_timeline(struct sampled_image *image, uint32_t thread)
{
    struct timeline **timeline = &image->live->threads.items[thread].timeline;
    const struct ledger_thread *record = &image->live->reader->threads.items[thread].record;
    if (!*timeline) {
        *timeline = *array_push(&image->sampler->timelines) = memory_zeroed(1, sizeof **timeline);
        **timeline = (struct timeline){.tid = record->tid, .start_ns = record->start_ns};
        (*timeline)->spells = &image->sampler->spells;
    }
    return *timeline;
}

// Makes the record's timeline that of the thread which started then. What it had of another thread
// goes where that one has gone; see ledger/short_threads.h.
static struct timeline *timeline_since(struct sampled_image *image, uint32_t number,
                                       uint64_t start_ns)
{
    struct timeline *timeline = image_timeline(image, number);
    const struct ledger_thread *record = &image->live->reader->threads.items[number].record;
    if (timeline->start_ns == start_ns || !record->shared_one)
        return timeline;
    probe_destroy(TAKE(image->live->threads.items[number].probe));
    timeline_hand_over(timeline, image_timeline(image, record->shared_one - 1));
    timeline->tid = record->tid;
    timeline->start_ns = start_ns;
    return timeline;
}

// The start of the thread that has the record now; 0 if none has.
static uint64_t present_start_ns(const struct ledger_thread *record)
{
    return record->is_vacant ? 0 : record->start_ns;
}

// With it, the file is the same module as when the ledger names it later.
static void read_build_id(struct reader_module *mapping, const struct container *container)
{
    CLEANUP_CLOSE int fd = container_open(container, mapping->path);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    if (size > 0 && size <= LEDGER_BUILD_ID_CAPACITY) {
        memcpy(mapping->build_id, bytes, (size_t)size);
        mapping->build_id_size = (uint32_t)size;
    }
    elf_end(elf);
}

static void add_mapping(void *context, struct reader_module *mapping)
{
    struct address_map *map = context;
    if (address_map_holds(map, mapping->start, UINT64_MAX) &&
        address_map_holds(map, mapping->end - 1, UINT64_MAX))
        return;
    const struct container *container = map->reader->outside.container;
    mapping->path = (char *)container_inner_path(container, mapping->path);
    bool is_ours = channel_restore_path(mapping->path) && path_is_fathoms(mapping->path);
    if (mapping->path[0] == '/')
        read_build_id(mapping, is_ours ? NULL : container);
    address_map_add(map, mapping);
}

static void skip_mapping(void *context, struct reader_module *mapping)
{
    (void)context, (void)mapping;
}

// Returns whether there is anything new to know.
static bool read_maps(struct sampled_image *image)
{
    struct live_image *live = image->live;
    if (live->reach != REACH_FOUND || live->maps_are_fresh)
        return false;
    size_t count = live->space.map.added.count;
    proc_visit_code(image->identity.pid, 0, add_mapping, &live->space.map);
    live->maps_are_fresh = true;
    // The agent records its libraries before it closes one. If it has done so just now, /proc may
    // show another in the place of the one that was sampled, and the ledger will know better.
    live->ledger_knows_more = ledger_reader_mappings_are_stale(live->reader);
    if (live->ledger_knows_more)
        address_map_forget_files(&live->space.map);
    return live->space.map.added.count > count;
}

void image_unwind(struct sampled_image *image, uint64_t time_ns, struct frame frame,
                  struct stack_memory memory)
{
    struct call_stack *stack = &image->sampler->stack;
    do
        unwind(&image->live->space, time_ns, frame, memory, stack);
    while (stack->unknown_code && read_maps(image));
}

static bool read_sample(void *sample, uint64_t address, uint64_t *word)
{
    return stack_sample_read(sample, address, word);
}

void image_unwind_sample(struct sampled_image *image, const struct stack_sample *sample,
                         uint32_t known_registers)
{
    struct frame frame = {.pc = sample->sample.pc, .known = known_registers};
    memcpy(frame.registers, sample->sample.registers, sizeof frame.registers);
    image_unwind(image, sample->sample.time_ns, frame,
                 (struct stack_memory){.read = read_sample, .context = (void *)sample});
}

uint32_t image_pc(struct sampled_image *image, uint64_t address, uint64_t time_ns)
{
    if (!address_map_holds(&image->live->space.map, address, time_ns))
        read_maps(image);
    return address_space_pc(&image->live->space, address, time_ns);
}

uint32_t image_context(struct sampled_image *image)
{
    return context_tree_intern(&image->sampler->tree, &image->sampler->stack.pcs);
}

static bool take_sample(void *context, const struct stack_sample *stack_sample)
{
    const struct ring_visit *visit = context;
    struct sampled_image *image = visit->image;
    const struct sample *sample = &stack_sample->sample;
    const struct call_stack *stack = &image->sampler->stack;
    bool translated = image->live->reader->header.mode == LEDGER_MODE_TRANSLATED;
    // Its thread or its code may be in records that have not been read yet.
    bool can_wait = visit->is_live && sample->time_ns > image->live->records_read_ns;
    if (sample->thread >= image->live->threads.count ||
        sample->thread_start_ns >
            image->live->reader->threads.items[sample->thread].record.start_ns)
        return !can_wait;
    if (can_wait && sample->time_ns > image->live->reader->refreshed_ns &&
        ((translated && generated_code_exists(image->live->space.generated)) ||
         ledger_reader_mappings_are_stale(image->live->reader)))
        return false;
    image_unwind_sample(image, stack_sample, UINT32_MAX);
    if (stack->unknown_code && can_wait && (translated || image->live->ledger_knows_more))
        return false;
    if (stack->end)
        sample_reader_hint_end(visit->ring, stack_sample, stack->end);
    if (stack->missing)
        sample_reader_hint_address(visit->ring, stack_sample, stack->missing);
    image->sampler->hurried |=
        stack->missing || stack_sample->window_count > SAMPLE_WINDOW_COUNT / 4;
    script_stack_merge(image, stack_sample->python, sample->time_ns);
    if (python_is_readable(&image->live->reader->header.python))
        script_work_add(image, visit->script, stack_sample);

    struct timeline *timeline = timeline_since(image, sample->thread, sample->thread_start_ns);
    if (translated)
        timeline_advance(timeline, sample);
    else
        timeline->known.cpu_ns = MAX_OF(timeline->known.cpu_ns, sample->cpu_ns);
    if (stack_sample->after_gap)
        timeline_skip(timeline, translated);
    else if (sample->kind == SAMPLE_RUNNING)
        timeline_add_running(timeline, image_context(image));
    else
        timeline_add_blocked(timeline, image_context(image), UINT64_MAX);
    return true;
}

static void drain_ring(struct sampled_image *image, size_t slot, bool is_live)
{
    struct live_image *live = image->live;
    struct ring_visit visit = {image, &live->rings.items[slot].reader,
                               &live->rings.items[slot].script, is_live};
    uint64_t lost = visit.ring->lost;
    struct error *error = sample_reader_drain(
        visit.ring, live->reader, &live->reader->slots.items[slot], take_sample, &visit);
    image->lost_samples += visit.ring->lost - lost;
    if (error)
        image_remark(image, text_copy(error->message), NULL);
    error_destroy(error);
}

static void drain_rings(struct sampled_image *image, bool is_live)
{
    const uint64_t idle_ns = 200000000, now = clock_monotonic_ns();
    struct live_image *live = image->live;
    while (live->rings.count < live->reader->slots.count) {
        array_push(&live->rings);
        *array_push(&live->is_due) = true;
    }
    for (size_t i = 0; i < live->rings.count; i++) {
        bool changed = !is_live || ledger_reader_slot_changed(live->reader, i, live->refreshes);
        if (!changed && !live->is_due.items[i])
            continue;
        struct sampled_ring *ring = &live->rings.items[i];
        if (changed || ring->reader.is_behind || !ring->reader.started) {
            drain_ring(image, i, is_live);
            ring->changed_ns = now;
        } else if (now - ring->changed_ns > idle_ns) {
            sample_reader_trim(&ring->reader, live->reader, &live->reader->slots.items[i]);
        }
        live->is_due.items[i] = ring->reader.is_behind || ring->reader.is_large;
    }
}

// The pid in a ledger may be one of another namespace.
static bool is_within_reach(const struct sampled_image *image)
{
    struct stat ledger;
    return proxies_cause(&image->sampler->proxies, image->identity.pid) ||
           (fstat(image->live->reader->fd, &ledger) == 0 &&
            proc_visit_code(image->identity.pid, ledger.st_ino, skip_mapping, NULL));
}

static void try_to_reach(struct sampled_image *image)
{
    image->live->reach = is_within_reach(image) ? REACH_FOUND : REACH_NONE;
    if (image->live->reach == REACH_FOUND)
        generated_code_allow_reading(image->live->space.generated);
}

// The ledger of a translated process lacks the code that has not run yet, which unwinding may need.
static void reach_for_generated_code(struct sampled_image *image)
{
    struct live_image *live = image->live;
    if (live->reach != REACH_UNTRIED || live->has_sought_generated_code ||
        !generated_code_exists(live->space.generated))
        return;
    live->has_sought_generated_code = true;
    if (is_within_reach(image))
        generated_code_allow_reading(live->space.generated);
}

static void read_notes(struct sampled_image *image, bool is_live)
{
    struct live_image *live = image->live;
    const struct ledger_reader *reader = live->reader;
    bool translated = reader->header.mode == LEDGER_MODE_TRANSLATED;
    for (size_t i = 0; i < reader->notes.count; i++) {
        const struct reader_note *note = &reader->notes.items[i];
        bool own = note->pid == image->identity.pid;
        // The process's own exec has worked only once this image is gone.
        bool started = own ? !is_live && reader->header.end == LEDGER_END_EXEC
                           : note->offset > live->last_note;
        if (*note->program && started && note->kind != LEDGER_NOTE_LAUNCHER &&
            image->sampler->options.folder)
            proxies_follow(&image->sampler->proxies, &image->identity, note);
        if (*note->program || !own)
            continue;
        if (translated || note->kind != LEDGER_NOTE_HIDDEN_CODE)
            live->unsampled_cause = ledger_note_cause(note->kind);
        else
            image_remark(image,
                         text_copy("the programs that it started were not followed: the system "
                                   "forbids changes to code"),
                         NULL);
    }
    // A process that has gone native at a seccomp filter does not record its exec.
    if (!is_live && live->unsampled_cause && reader->outside.pid &&
        reader->header.end == LEDGER_END_UNKNOWN && image->sampler->options.folder)
        proxies_follow_unrecorded(&image->sampler->proxies, &image->identity,
                                  live->unsampled_cause);
    if (reader->notes.count)
        live->last_note = reader->notes.items[reader->notes.count - 1].offset;
}

static void probe_thread(struct sampled_image *image, uint32_t number, bool is_live)
{
    struct live_image *live = image->live;
    struct sampled_thread *thread = &live->threads.items[number];
    const struct ledger_thread *record = &live->reader->threads.items[number].record;
    // The timeline is an earlier thread's until the rings have been drained.
    bool runs = is_live && !record->end_ns &&
                (!thread->timeline || thread->timeline->start_ns == record->start_ns);
    if (runs && !thread->probe)
        thread->probe = probe_create(image, number);
    if (thread->probe)
        probe_update(thread->probe, runs);
    if (!runs)
        probe_destroy(TAKE(thread->probe));
}

static void probe_threads(struct sampled_image *image, bool is_live)
{
    struct live_image *live = image->live;
    const struct ledger_reader *reader = live->reader;
    if (reader->header.mode == LEDGER_MODE_TRANSLATED && !live->unsampled_cause)
        return;
    if (is_live && live->reach == REACH_UNTRIED)
        try_to_reach(image);
    if (live->reach != REACH_FOUND)
        return;
    bool polls = is_live && image->sampler->polling;
    if (polls)
        polling_begin(&live->polling, image->identity.pid);
    for (uint32_t i = 0; i < live->threads.count; i++) {
        const struct sampled_thread *thread = &live->threads.items[i];
        if (!is_live || !thread->is_dormant ||
            ledger_reader_slot_changed(reader, thread->slot, live->refreshes))
            probe_thread(image, i, is_live);
    }
    if (!polls || !polling_wants_all(&live->polling, reader->header.image_start_ns))
        return;
    for (uint32_t i = 0; i < live->threads.count; i++) {
        if (live->threads.items[i].is_dormant)
            probe_thread(image, i, is_live);
    }
    polling_end_all(&live->polling);
}

static void hand_over_short_threads(struct sampled_image *image)
{
    struct live_image *live = image->live;
    for (uint32_t i = 0; i < live->threads.count; i++) {
        const struct sampled_thread *thread = &live->threads.items[i];
        if (thread->timeline && !live->rings.items[thread->slot].reader.is_behind)
            timeline_since(image, i, present_start_ns(&live->reader->threads.items[i].record));
    }
}

void sampled_image_drain(struct sampled_image *image, bool is_live)
{
    struct live_image *live = image->live;
    const struct ledger_reader *reader = live->reader;
    for (size_t i = live->threads.count; i < reader->threads.count; i++)
        array_push(&live->threads)->slot = reader->threads.items[i].record.slot;
    if (live->mapping_changes != reader->mapping_changes)
        address_map_forget_files(&live->space.map);
    live->mapping_changes = reader->mapping_changes;
    live->ledger_knows_more = false;
    // By now the pid of an ended image may stand for the next one.
    live->maps_are_fresh = !is_live;
    read_notes(image, is_live);
    if (reader->header.lacks_timers && reader->header.mode == LEDGER_MODE_NATIVE)
        live->unsampled_cause = live->unsampled_cause ?: "it has no room for timers";
    probe_threads(image, is_live);
    reach_for_generated_code(image);
    drain_rings(image, is_live);
    hand_over_short_threads(image);
    live->refreshes = reader->refreshes;
    address_map_forget_replaced(&live->space.map);
    live->records_read_ns = reader->refreshed_ns;
    script_stack_check_support(image);
    if (!is_live)
        release_live_parts(image);
}
