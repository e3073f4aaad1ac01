#include "profile/machine.h"

#include "profile/reader.h"
#include "profile/writer.h"

void profile_add_machine(struct profile_writer *writer, const struct profile_machine *machine)
{
    profile_id host = machine->host;
    const struct machine_traffic *traffic = &machine->traffic;
    profile_add_memory_meter(writer, &(struct profile_memory_meter){host, *traffic});
    array_for_each (note, &traffic->notes)
        profile_add_memory_note(writer, &(struct profile_memory_note){host, *note});
    array_for_each (channel, &traffic->channels) {
        struct profile_channel row = {host, *channel, .is_known = !channel->reason};
        row.traffic.split &= row.is_known;
        profile_add_channel(writer, &row);
    }
    array_for_each (point, &traffic->background)
        profile_add_background(writer, &(struct profile_background){host, *point});
    array_for_each (roof, &machine->roofs)
        profile_add_roof(writer, &(struct profile_roof){host, *roof});
    for (size_t i = 0; i < calibration_figure_count(); i++) {
        struct profile_calibration_figure row = {host, calibration_figure_name(i),
                                                 calibration_figure(&machine->calibration, i)};
        if (row.value > 0)
            profile_add_calibration_figure(writer, &row);
    }
}

static struct profile_machine *machine_of(struct profile *profile, profile_id host)
{
    // A host that told nothing has the reason too.
    while (profile->machines.count < profile->hosts.count) {
        profile_id next = (profile_id)profile->machines.count;
        *array_push(&profile->machines) =
            (struct profile_machine){.host = next, .traffic.reason = "it was not recorded"};
    }
    return &profile->machines.items[host];
}

void profile_gather_machines(struct profile *profile)
{
    array_for_each (row, &profile->memory_meters)
        machine_of(profile, row->host)->traffic = row->traffic;
    array_for_each (row, &profile->memory_notes)
        *array_push(&machine_of(profile, row->host)->traffic.notes) = row->message;
    array_for_each (row, &profile->channels) {
        if (!row->is_known && !row->traffic.reason)
            row->traffic.reason = "it was not measured";
        *array_push(&machine_of(profile, row->host)->traffic.channels) = row->traffic;
    }
    array_for_each (row, &profile->backgrounds)
        *array_push(&machine_of(profile, row->host)->traffic.background) = row->point;
    array_for_each (row, &profile->roofs)
        *array_push(&machine_of(profile, row->host)->roofs) = row->roof;
    // A later version may have measured more.
    array_for_each (row, &profile->calibration_figures) {
        double *figure = calibration_find(&machine_of(profile, row->host)->calibration, row->name);
        if (figure)
            *figure = row->value;
    }
}
