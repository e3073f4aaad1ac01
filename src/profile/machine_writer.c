#include "profile/machine.h"
#include "profile/store.h"

static struct cell real_cell_if(bool known, double value)
{
    return known ? (struct cell){.type = CELL_REAL, .real = value} : NO_CELL;
}

static struct cell figure_cell(double value)
{
    return real_cell_if(true, value);
}

static void add_traffic(struct profile_writer *writer, struct cell host,
                        const struct machine_traffic *traffic)
{
    INSERT(writer, "memory_meter", host, text_cell(traffic->controllers),
           integer_cell(traffic->lacks_channels), text_cell(traffic->reason),
           text_cell(traffic->remedy));
    array_for_each (note, &traffic->notes)
        INSERT(writer, "memory_note", host, text_cell(*note));
    array_for_each (channel, &traffic->channels) {
        bool known = !channel->reason, split = known && channel->split;
        INSERT(writer, "channel", host, integer_cell(channel->socket),
               integer_cell(channel->channel), real_cell_if(known, channel->seconds),
               real_cell_if(known, channel->total_bytes), real_cell_if(split, channel->read_bytes),
               real_cell_if(split, channel->write_bytes), integer_cell(channel->estimate),
               integer_cell(channel->partial), text_cell(channel->reason));
    }
    array_for_each (point, &traffic->background)
        INSERT(writer, "background", host, integer_cell(point->cpus), figure_cell(point->seconds),
               figure_cell(point->least), figure_cell(point->most),
               figure_cell(point->most_in_a_channel), integer_cell(point->busy));
}

void profile_add_machine(struct profile_writer *writer, const struct profile_machine *machine)
{
    struct cell host = integer_cell(machine->host);
    add_traffic(writer, host, &machine->traffic);
    array_for_each (roof, &machine->roofs)
        INSERT(writer, "roof", host, text_cell(roof->name), integer_cell(roof->vector_bits),
               integer_cell(roof->fma), nonzero_cell((int64_t)roof->cache_bytes),
               nonzero_cell((int64_t)roof->data_bytes), text_cell(roof->kernel),
               figure_cell(roof->one_core), figure_cell(roof->all_cores), integer_cell(roof->cores),
               integer_cell(roof->cpus), integer_cell(roof->busy));
}
