#include "profile/reader.h"

#include "base/cleanup.h"
#include "profile/machine_reader.h"
#include "profile/open.h"
#include "profile/queries.h"
#include "profile/ranks.h"

#define FOR_EACH_INDEXED(action, profile) \
    action(&(profile)->hosts);            \
    action(&(profile)->processes);        \
    action(&(profile)->threads);          \
    action(&(profile)->quantities);       \
    action(&(profile)->modules);          \
    action(&(profile)->files);            \
    action(&(profile)->functions);        \
    action(&(profile)->locations);        \
    action(&(profile)->sites);            \
    action(&(profile)->series);           \
    action(&(profile)->loops);            \
    action(&(profile)->regions);          \
    action(&(profile)->contexts)

static struct error *read_tables(sqlite3 *database, struct profile *profile)
{
    FOR_EACH_INDEXED(array_push, profile);
    TRY(queries_fill(database, profile));
    if (!profile->fathom_version)
        return error_create("it is damaged (it holds no run)");
    array_push(&profile->arguments);
    profile->run.command = profile->arguments.items;
    profile_judge_ranks(profile);
    return NULL;
}

struct error *profile_read(const char *path, struct profile **profile)
{
    *profile = memory_zeroed(1, sizeof **profile);
    sqlite3 *database = NULL;
    struct error *error = profile_open_database(path, &database);
    if (!error)
        error = read_tables(database, *profile);
    sqlite3_close(database);
    if (error)
        profile_destroy(TAKE(*profile));
    return error_wrap(error, "cannot read %s", path);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    FOR_EACH_INDEXED(array_deinit, profile);
    machines_deinit(profile);
    array_deinit(&profile->arguments);
    array_deinit(&profile->settings);
    array_deinit(&profile->catalog_files);
    array_deinit(&profile->notes);
    array_deinit(&profile->process_placements);
    array_deinit(&profile->thread_placements);
    array_deinit(&profile->readings);
    array_deinit(&profile->region_readings);
    array_deinit(&profile->region_times);
    array_deinit(&profile->location_counts);
    array_deinit(&profile->loop_counts);
    array_deinit(&profile->times);
    array_deinit(&profile->points);
    array_deinit(&profile->site_times);
    array_deinit(&profile->transfers);
    arena_deinit(&profile->arena);
    free(profile);
}
