#include "collect/sites/kept.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "ledger/reader/clock.h"

enum {
    MOST_RANKS = 1 << 24
};

struct intake {
    struct kept_sites *kept;
    const struct ledger_reader *reader;
    struct tick_scale scale;
    uint64_t end_ns;
    struct map sites;  // by key
    struct map groups; // by key
    struct used_modules modules;
};

// The text at `*cursor`, which is moved past it. NULL if it does not end inside the record.
static const char *next_text(const struct ledger_record *record, const char **cursor)
{
    const char *text = *cursor, *end = (const char *)record + record->size;
    const char *last = text < end ? memchr(text, '\0', (size_t)(end - text)) : NULL;
    *cursor = last ? last + 1 : end;
    return last ? text : NULL;
}

static struct kept_frame keep_frame(struct intake *intake, uint64_t address, uint64_t time_ns)
{
    struct kept_frame frame = {0};
    frame.module = used_modules_find(&intake->modules, address, time_ns, &frame.offset);
    return frame;
}

static void add_open_call(struct site_figures *figures, uint64_t ns)
{
    figures->min_ns = figures->calls ? MIN_OF(figures->min_ns, ns) : ns;
    figures->max_ns = MAX_OF(figures->max_ns, ns);
    figures->total_ns += ns;
    figures->calls++;
    figures->open = true;
}

static struct site_figures figures_of(const struct intake *intake, const struct ledger_site *site)
{
    const struct ledger_reader *reader = intake->reader;
    const struct tick_scale *scale = &intake->scale;
    const struct site_totals *totals = &site->totals;
    const struct ledger_thread *thread =
        site->thread < reader->threads.count ? &reader->threads.items[site->thread].record : NULL;
    const uint64_t *group = map_find(&intake->groups, site->group);
    // The mean has the bursts of simulation and the estimates for polls in it, which the extremes
    // have not. It must lie between them all the same.
    uint64_t shortest = totals->untimed_calls && totals->calls
                            ? MIN_OF(totals->shortest, totals->ticks / totals->calls)
                            : totals->shortest;
    uint64_t longest =
        (totals->slowed_calls || totals->untimed_calls) && totals->calls
            ? MAX_OF(totals->longest, (totals->ticks + totals->calls - 1) / totals->calls)
            : totals->longest;
    struct site_figures figures = {
        .tid = thread ? thread->tid : reader->header.identity.pid,
        .class = site->class,
        .line = site->line,
        .group = group ? (uint32_t)*group : LEDGER_NONE,
        .whole_stack = site->whole_stack,
        .trace_name = site->trace_name,
        .open_ticks = site->open_since,
        .calls = totals->calls,
        .sent = totals->sent,
        .received = totals->received + site->received_later,
        .total_ns = tick_scale_duration_ns(scale, totals->ticks),
        .min_ns = tick_scale_duration_ns(scale, MIN_OF(shortest, longest)),
        .max_ns = tick_scale_duration_ns(scale, longest),
        .slowed_calls = totals->slowed_calls,
        .slowed_ns = tick_scale_duration_ns(scale, totals->slowed_ticks),
        .untimed_calls = MIN_OF(totals->untimed_calls, totals->calls),
    };
    uint64_t end_ns = thread && thread->end_ns ? thread->end_ns : intake->end_ns;
    if (site->open_since)
        add_open_call(&figures, excess_ns(end_ns, tick_scale_instant_ns(scale, site->open_since)));
    return figures;
}

static bool keep_site(struct intake *intake, const struct ledger_site *record)
{
    if (record->class >= SITE_CLASS_COUNT || record->frame_count > SITE_MOST_FRAMES ||
        sizeof *record + record->frame_count * sizeof *record->frames > record->record.size)
        return false;
    const char *cursor = (const char *)(record->frames + record->frame_count);
    const char *operation = next_text(&record->record, &cursor);
    const char *file = next_text(&record->record, &cursor);
    const char *end = (const char *)record + record->record.size;
    if (!operation || !file || record->python_size > (size_t)(end - cursor) ||
        record->python_size % sizeof(uint64_t) ||
        (record->python_size &&
         !python_stack_check(end - record->python_size, record->python_size)))
        return false;
    *map_insert(&intake->sites, record->key, NULL) = intake->kept->sites.count;
    struct kept_site *site = array_push(&intake->kept->sites);
    site->figures = figures_of(intake, record);
    site->operation = text_copy(operation);
    site->file = text_copy(file);
    uint64_t created_ns = tick_scale_instant_ns(&intake->scale, record->created);
    for (size_t i = 0; i < record->frame_count; i++)
        *array_push(&site->frames) = keep_frame(intake, record->frames[i] - 1, created_ns);
    for (const char *at = end - record->python_size; at < end; at += sizeof(uint64_t))
        memcpy(array_push(&site->python), at, sizeof(uint64_t));
    return true;
}

static bool keep_transfer(struct intake *intake, const struct ledger_transfer *record)
{
    const uint64_t *site = map_find(&intake->sites, record->site);
    if (!site || record->peer < 0)
        return false;
    *array_push(&intake->kept->sites.items[*site].transfers) =
        (struct kept_transfer){record->peer, record->operations, record->bytes};
    return true;
}

static void print_range(FILE *text, const struct rank_range *range)
{
    for (int64_t i = 0; range->first >= 0 && i < range->count; i++) {
        fprintf(text, "%s%jd", ftell(text) ? "," : "", (intmax_t)range->first + i * range->stride);
        if (range->stride == 1 && range->count > 1) {
            fprintf(text, "-%jd", (intmax_t)range->first + range->count - 1);
            return;
        }
    }
}

static bool keep_group(struct intake *intake, const struct ledger_group *record)
{
    if (record->range_count > (record->record.size - sizeof *record) / sizeof *record->ranges)
        return false;
    uint64_t members = 0;
    for (size_t i = 0; i < record->range_count; i++)
        members += (uint32_t)record->ranges[i].count;
    size_t size;
    CLEANUP_FREE char *list = NULL;
    FILE *text = members <= MOST_RANKS ? open_memstream(&list, &size) : NULL;
    if (!text)
        return false;
    for (size_t i = 0; i < record->range_count; i++)
        print_range(text, &record->ranges[i]);
    if (fclose(text) != 0)
        return false;
    *map_insert(&intake->groups, record->key, NULL) = intake->kept->groups.count;
    *array_push(&intake->kept->groups) = TAKE(list);
    return true;
}

static uint64_t instant_if_any(const struct intake *intake, uint64_t ticks)
{
    return ticks ? tick_scale_instant_ns(&intake->scale, ticks) : 0;
}

static bool keep_rank(struct intake *intake, const struct ledger_rank *record)
{
    intake->kept->rank = (struct rank_facts){
        .has_rank = record->rank >= 0,
        .rank = record->rank,
        .size = record->size,
        .abort_code = record->abort_code,
        .started_ns = instant_if_any(intake, record->started),
        .stopping_ns = instant_if_any(intake, record->stopping),
        .stopped_ns = instant_if_any(intake, record->stopped),
        .aborted_ns = instant_if_any(intake, record->aborted),
    };
    return true;
}

static bool keep_warning(struct intake *intake, const struct ledger_warning *record)
{
    const char *cursor = record->texts;
    const char *message = next_text(&record->record, &cursor);
    const char *remedy = next_text(&record->record, &cursor);
    if (!message || !remedy)
        return false;
    *array_push(&intake->kept->warnings) =
        (struct kept_warning){text_copy(message), text_copy(remedy)};
    return true;
}

static bool keep_record(struct intake *intake, const void *record, enum ledger_record_type type)
{
    switch (type) {
    case LEDGER_RECORD_SITE:
        return keep_site(intake, record);
    case LEDGER_RECORD_TRANSFER:
        return keep_transfer(intake, record);
    case LEDGER_RECORD_GROUP:
        return keep_group(intake, record);
    case LEDGER_RECORD_RANK:
        return keep_rank(intake, record);
    default:
        return keep_warning(intake, record);
    }
}

static struct error *keep_records(struct intake *intake)
{
    bool has_scale = false;
    array_for_each (place, &intake->reader->site_records) {
        if (!has_scale && place->head.type != LEDGER_RECORD_WARNING) {
            TRY(tick_scale_init(&intake->scale, intake->reader));
            has_scale = true;
        }
        CLEANUP_FREE struct ledger_record *record = memory_resize(NULL, place->head.size, 1);
        TRY(ledger_reader_read(intake->reader, record, place->head.size, place->offset));
        *record = place->head; // whose size has been checked
        if (!keep_record(intake, record, record->type))
            return error_create("the ledger's record at byte %ju is damaged",
                                (uintmax_t)place->offset);
    }
    return NULL;
}

struct error *kept_sites_read(struct kept_sites *kept, const struct ledger_reader *reader,
                              uint64_t end_ns)
{
    struct intake intake = {.kept = kept,
                            .reader = reader,
                            .end_ns = end_ns,
                            .modules = {.reader = reader, .used = &kept->modules}};
    kept->image_start_ns = reader->header.image_start_ns;
    struct error *error = keep_records(&intake);
    map_deinit(&intake.sites);
    map_deinit(&intake.groups);
    used_modules_deinit(&intake.modules);
    return error;
}

void kept_sites_deinit(struct kept_sites *kept)
{
    array_for_each (module, &kept->modules)
        free(module->path);
    array_for_each (group, &kept->groups)
        free(*group);
    array_for_each (site, &kept->sites) {
        free(site->operation);
        free(site->file);
        array_deinit(&site->frames);
        array_deinit(&site->python);
        array_deinit(&site->transfers);
    }
    array_for_each (warning, &kept->warnings) {
        free(warning->message);
        free(warning->remedy);
    }
    array_deinit(&kept->modules);
    array_deinit(&kept->groups);
    array_deinit(&kept->sites);
    array_deinit(&kept->warnings);
}

const struct python_stack *kept_site_python(const struct kept_site *site)
{
    return python_stack_check(site->python.items, site->python.count * sizeof *site->python.items);
}

bool kept_sites_are_sound(const struct kept_sites *kept)
{
    bool sound = true;
    array_for_each (site, &kept->sites) {
        uint32_t group = site->figures.group;
        sound &= site->figures.class < SITE_CLASS_COUNT &&
                 (group == LEDGER_NONE || group < kept->groups.count);
        array_for_each (frame, &site->frames)
            sound &= frame->module == LEDGER_NONE || frame->module < kept->modules.count;
    }
    return sound;
}
