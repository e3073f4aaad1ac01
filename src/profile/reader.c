// The tables are read as tables.def describes them. What is left for this file is what concerns
// several columns or rows at once.
#include "profile/reader.h"

#include "base/cleanup.h"
#include "profile/common_counts.h"
#include "profile/file_texts.h"
#include "profile/lists.h"
#include "profile/ranks.h"
#include "profile/regions.h"
#include "profile/scan.h"

static struct error *check_times(const struct profile *profile)
{
    array_for_each (time, &profile->times)
        if (time->preempted_ns > time->off_cpu_ns)
            return table_damage(table_of(PROFILE_TABLE_context_time));
    array_for_each (point, &profile->points)
        if (point->end_ns < point->start_ns)
            return table_damage(table_of(PROFILE_TABLE_series_point));
    return NULL;
}

static void complete_reading(struct profile_reading *reading)
{
    reading->reason = reading->has_value ? NULL : reading->reason ?: "it was not measured";
}

static void complete_rows(struct profile *profile)
{
    // A kind that a later version added is shown as a warning.
    array_for_each (note, &profile->notes)
        while (note->kind < PROFILE_NOTE_WARNING &&
               strcmp(note->kind_name, profile_note_kind_name(note->kind)) != 0)
            note->kind++;
    array_for_each (reading, &profile->readings)
        complete_reading(reading);
    array_for_each (reading, &profile->region_readings.kinds)
        complete_reading(reading);
    region_readings_sort(&profile->region_readings);
    for (size_t id = profile->quantities.count; id-- > 1;)
        *map_insert(&profile->quantity_by_name, map_key_of_text(profile->quantities.items[id]),
                    NULL) = id;
    array_for_each (loss, &profile->sample_losses)
        profile->lost_samples += loss->count;
}

static bool note_row(void *found, sqlite3_value **values)
{
    (void)values;
    *(bool *)found = true;
    return false;
}

// A trace that cannot be read must not cost the rest, so its reader is left to tell of that.
static bool may_have_trace(struct profile_input *input)
{
    bool found = false;
    struct error *error = table_scan(input, table_of(PROFILE_TABLE_trace), 0, note_row, &found);
    found |= error != NULL;
    error_destroy(error);
    return found;
}

static struct error *read_profile(const char *path, struct profile *profile)
{
    profile->input = arena_zeroed(&profile->arena, 1, sizeof *profile->input);
    TRY(input_open(profile->input, path));
    TRY(profile_read_lists(profile, profile->input, PROFILE_TABLE_COUNT));
    if (may_have_trace(profile->input))
        sqlite3_db_release_memory(profile->input->database);
    else
        input_close(TAKE(profile->input));
    TRY(check_times(profile));
    TRY(profile_attach_file_texts(profile));
    profile_spread_common_counts(profile);
    complete_rows(profile);
    profile_gather_machines(profile);
    profile_sum_regions(profile);
    profile_judge_ranks(profile);
    return NULL;
}

struct error *profile_read(const char *path, struct profile **profile)
{
    *profile = memory_zeroed(1, sizeof **profile);
    struct error *error = read_profile(path, *profile);
    if (error)
        profile_destroy(TAKE(*profile));
    return error_wrap(error, "cannot read %s", path);
}

void profile_destroy(struct profile *profile)
{
    if (profile)
        profile_deinit(profile);
    free(profile);
}
