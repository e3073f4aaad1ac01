#include "profile/machine_reader.h"

#define LARGEST_FIGURE 1e30

static struct profile_machine *machine_of(struct profile *profile, struct row *row)
{
    size_t host = (size_t)row_id(row, profile->hosts.count);
    // A host that told nothing has the reason too.
    while (profile->machines.count < profile->hosts.count) {
        profile_id next = (profile_id)profile->machines.count;
        *array_push(&profile->machines) =
            (struct profile_machine){.host = next, .traffic.reason = "it was not recorded"};
    }
    return &profile->machines.items[host];
}

// False for NULL.
static bool row_figure(struct row *row, double *figure)
{
    long double number = 0;
    bool present = row_number(row, &number);
    row->damaged |= !(number >= 0 && number < LARGEST_FIGURE);
    *figure = (double)number;
    return present;
}

void read_memory_meter(struct profile *profile, struct row *row)
{
    struct machine_traffic *traffic = &machine_of(profile, row)->traffic;
    traffic->controllers = row_text_or(row, NULL);
    traffic->lacks_channels = row_flag(row);
    traffic->reason = row_text_or(row, NULL);
    traffic->remedy = row_text_or(row, NULL);
}

void read_memory_note(struct profile *profile, struct row *row)
{
    const char **note = array_push(&machine_of(profile, row)->traffic.notes);
    *note = row_text(row);
}

void read_channel(struct profile *profile, struct row *row)
{
    struct channel_traffic *channel = array_push(&machine_of(profile, row)->traffic.channels);
    channel->socket = row_int(row);
    channel->channel = row_int(row);
    row->damaged |= channel->socket < 0 || channel->channel < 0;
    row_figure(row, &channel->seconds);
    bool known = row_figure(row, &channel->total_bytes);
    channel->split = row_figure(row, &channel->read_bytes);
    channel->split &= row_figure(row, &channel->write_bytes);
    channel->estimate = row_flag(row);
    channel->partial = row_flag(row);
    channel->reason = row_text_or(row, known ? NULL : "it was not measured");
}

void read_background(struct profile *profile, struct row *row)
{
    struct background_point *point = array_push(&machine_of(profile, row)->traffic.background);
    point->cpus = (unsigned)row_int(row);
    row_figure(row, &point->seconds);
    row_figure(row, &point->least);
    row_figure(row, &point->most);
    row_figure(row, &point->most_in_a_channel);
    point->busy = row_flag(row);
}

void read_roof(struct profile *profile, struct row *row)
{
    struct roof *roof = array_push(&machine_of(profile, row)->roofs);
    roof->name = row_text(row);
    roof->vector_bits = (unsigned)row_int(row);
    roof->fma = row_flag(row);
    roof->cache_bytes = row_unsigned(row);
    roof->data_bytes = row_unsigned(row);
    roof->kernel = row_text(row);
    row_figure(row, &roof->one_core);
    row_figure(row, &roof->all_cores);
    roof->cores = (unsigned)row_int(row);
    roof->cpus = (unsigned)row_int(row);
    roof->busy = row_flag(row);
    row->damaged |= roof->one_core < 1 || roof->all_cores < 1 || !roof->cores || !roof->cpus;
}

void machines_deinit(struct profile *profile)
{
    array_for_each (machine, &profile->machines) {
        machine_traffic_deinit(&machine->traffic);
        array_deinit(&machine->roofs);
    }
    array_deinit(&profile->machines);
}
