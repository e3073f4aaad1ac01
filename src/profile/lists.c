#include "profile/lists.h"

static const struct list {
    enum profile_table table;
    size_t offset;
} lists[] = {
#define LIST(name, row, list) {PROFILE_TABLE_##name, offsetof(struct profile, list)},
#include "profile/tables.def"
};

struct error *profile_read_lists(struct profile *profile, struct profile_input *input,
                                 enum profile_table last)
{
    struct table_reader reader = {
        .input = input, .arena = &profile->arena, .region_readings = &profile->region_readings};
    for (size_t i = 0; i < COUNT_OF(lists) && lists[i].table <= last; i++)
        TRY(table_read(&reader, lists[i].table, (char *)profile + lists[i].offset));
    if (!profile->runs.count)
        return error_create("it is damaged (it holds no run)");
    char **command = arena_zeroed(&profile->arena, profile->arguments.count + 1, sizeof *command);
    for (size_t i = 0; i < profile->arguments.count; i++)
        command[i] = (char *)profile->arguments.items[i].text;
    profile->run = profile->runs.items[0];
    profile->run.command = command;
    return NULL;
}

void profile_deinit(struct profile *profile)
{
    if (profile->input)
        input_close(profile->input);
    array_for_each (machine, &profile->machines) {
        machine_traffic_deinit(&machine->traffic);
        array_deinit(&machine->roofs);
    }
    array_deinit(&profile->machines);
    region_readings_deinit(&profile->region_readings);
    map_deinit(&profile->quantity_by_name);
#define LIST(name, row, list) free(profile->list.items);
#include "profile/tables.def"
    arena_deinit(&profile->arena);
    *profile = (struct profile){0};
}

struct table_reader profile_further_reader(const struct profile *profile, struct arena *arena)
{
    struct table_reader reader = {.input = profile->input, .arena = arena};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        memcpy(&reader.lists[lists[i].table], (const char *)profile + lists[i].offset,
               sizeof(row_list));
    return reader;
}
