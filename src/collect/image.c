#include "collect/image.h"

#include "base/cleanup.h"
#include "base/raw_text.h"
#include "collect/containers/notes.h"

static char *copy_or_null(const char *text)
{
    return text ? text_copy(text) : NULL;
}

static uint64_t end_of(const struct ledger_reading *reading)
{
    const struct ledger_header *header = &reading->reader->header;
    // In a sandbox, the agent records an exit but may not read the clock.
    if (header->end != LEDGER_END_UNKNOWN && header->end_ns)
        return header->end_ns;
    uint64_t latest = MAX_OF(reading->seen_ns, header->image_start_ns);
    array_for_each (thread, &reading->reader->threads) {
        const struct ledger_thread *record = &thread->record;
        latest = MAX_OF(latest, MAX_OF(record->end_ns, record->start_ns + record->cpu_ns));
    }
    return latest;
}

static struct image *add_own(image_list *images, const struct ledger_reading *reading)
{
    const struct ledger_header *header = &reading->reader->header;
    struct image *image = array_push(images);
    image->facts = (struct image_facts){
        .identity = header->identity,
        .translated = header->mode == LEDGER_MODE_TRANSLATED,
        // An image that has recorded its exit holds its lock a moment longer.
        .live = reading->live && header->end != LEDGER_END_EXIT,
        .end = header->end,
        .end_code = header->end_code,
        .lost_data = header->lost_data,
        .lacked_model_memory = header->lacked_model_memory,
        .lacks_mpi_adapter = container_lacks_mpi_adapter(reading->reader),
        .simulated = reading->estimates->total,
        .children_started = header->children_started,
        .lacks_timers = header->lacks_timers,
        .end_ns = end_of(reading),
        .usage = header->usage,
    };
    image->ledger = text_copy(reading->name);
    image->program = copy_or_null(reading->reader->program);
    struct error *error =
        kept_regions_read(&image->regions, reading->reader, reading->counts, image->facts.end_ns);
    const struct error *damage = reading->damage ?: error;
    image->damage = damage ? text_copy(damage->message) : NULL;
    error_destroy(error);
    return image;
}

static struct image *add_guest(image_list *images, const struct ledger_reading *reading,
                               int32_t pid, uint64_t start_ns)
{
    const struct ledger_header *header = &reading->reader->header;
    struct image *image = array_push(images);
    image->facts = (struct image_facts){
        .identity = {.pid = pid, .parent_pid = header->identity.pid, .start_ns = start_ns},
        .guest = true,
    };
    image->ledger = text_copy(reading->name);
    image->program = copy_or_null(reading->reader->program);
    return image;
}

static void add_thread(image_list *images, size_t own, const struct ledger_reading *reading,
                       size_t number, const struct simulated_sum *simulated)
{
    const struct ledger_thread *record = &reading->reader->threads.items[number].record;
    if (record->is_vacant)
        return;
    struct image *image = &images->items[own];
    uint64_t end_ns = record->end_ns ? record->end_ns : image->facts.end_ns;
    if (record->pid != image->facts.identity.pid) {
        bool translated = image->facts.translated;
        image = add_guest(images, reading, record->pid, record->start_ns);
        image->facts.translated = translated;
        image->facts.end_ns = end_ns;
    }
    struct image_thread *thread = array_push(&image->threads);
    *thread = (struct image_thread){
        .tid = record->tid,
        .start_ns = record->start_ns,
        .end_ns = end_ns,
        .cpu_ns = record->cpu_ns,
        .stands_for = record->sharers > 1 ? record->sharers : 0,
        .counts = reading->counts->threads.items[number],
        .simulated = *simulated,
        .burst_ns = record->simulated.burst_ns,
        .observed = record->simulated,
    };
    memcpy(thread->name, record->name, sizeof thread->name);
}

static struct image *subject_of(image_list *images, size_t own,
                                const struct ledger_reading *reading,
                                const struct reader_note *note)
{
    for (size_t i = images->count; i-- > own;) {
        const struct ledger_identity *identity = &images->items[i].facts.identity;
        if (identity->pid == note->pid && (i == own || identity->start_ns <= note->time_ns))
            return &images->items[i];
    }
    return add_guest(images, reading, note->pid, note->time_ns);
}

static void keep_sites(struct image *image, const struct ledger_reader *reader)
{
    struct error *error = kept_sites_read(&image->sites, reader, image->facts.end_ns);
    if (error && !image->damage)
        image->damage = text_copy(error->message);
    error_destroy(error);
}

void images_add(image_list *images, const struct ledger_reading *reading)
{
    size_t own = images->count;
    keep_sites(add_own(images, reading), reading->reader);
    CLEANUP_FREE struct simulated_sum *simulated =
        ledger_estimates_by_thread(reading->estimates, reading->reader, reading->counts);
    for (size_t i = 0; i < reading->reader->threads.count; i++)
        add_thread(images, own, reading, i, &simulated[i]);
    array_for_each (note, &reading->reader->notes) {
        struct reader_note *copy = array_push(&subject_of(images, own, reading, note)->notes);
        *copy = *note;
        copy->program = text_copy(note->program);
    }
}

void images_add_unreadable(image_list *images, const char *name, const struct error *error)
{
    uint64_t parts[3];
    const char *cursor = name;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i] = raw_text_read_number(&cursor, 10);
        cursor += *cursor == '-';
    }
    *array_push(images) = (struct image){
        .facts.identity = {.pid = (int32_t)parts[0],
                           .start_ns = parts[1],
                           .generation = (uint32_t)parts[2]},
        .ledger = text_copy(name),
        .damage = text_copy(error->message),
    };
}

void image_deinit(struct image *image)
{
    free(image->ledger);
    free(image->program);
    free(image->damage);
    kept_sites_deinit(&image->sites);
    array_deinit(&image->threads);
    array_for_each (note, &image->notes)
        free(note->program);
    array_deinit(&image->notes);
    kept_regions_deinit(&image->regions);
}

void images_deinit(image_list *images)
{
    array_for_each (image, images)
        image_deinit(image);
    array_deinit(images);
}
