// Loops that only copy: those that a Fortran compiler makes for a temporary, and the user's own.
#include <strings.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"
#include "base/clock.h"

#define SAVED 0.95
// If a copy is nearly all that a program does, it is what the program is for.
#define MOST_OF_RUN 0.9

static bool computes(const struct data_flow *flow)
{
    return flow->algebra != ALGEBRA_COPY && flow->operations[0] != TIMED_NOTHING &&
           flow->operations[0] != TIMED_MOVE && flow->operations[0] != TIMED_VECTOR_MOVE;
}

// Nothing is done with what it loads but to store it.
static bool only_copies(const struct spot *spot)
{
    uint64_t loaded = 0;
    bool stores = false;
    array_for_each (instruction, &spot->code.instructions) {
        struct data_flow flow;
        if (instruction->place == CORE_INNER)
            return false;
        if (instruction->place != CORE_OWN)
            continue;
        if (!core_decode(&spot->code, instruction, &flow) || flow.control == CONTROL_CALL ||
            flow.operations[0] == TIMED_CONVERT)
            return false;
        bool has_data = flow.memory.loads || flow.reads & loaded;
        if (has_data && computes(&flow))
            return false;
        stores |= flow.memory.stores && has_data;
        loaded = has_data ? loaded | (flow.writes & ~FLOW_BIT(FLOW_MEMORY)) : loaded & ~flow.writes;
    }
    return stores && !spot->model->obstacles[OBSTACLE_GATHER] &&
           !spot->model->obstacles[OBSTACLE_SCATTER];
}

// Whether a Fortran compiler made the copying loop for a temporary array. That shows in a line that
// is a call, that also computes, or that assigns array sections.
static bool is_temporary(const struct spot *spot)
{
    const char *text = spot_text_at(spot, spot->location);
    text += strspn(text, " ");
    const struct subject *line = NULL;
    const struct profile_location *place =
        &spot->analysis->profile->locations.items[spot->location];
    array_for_each (row, &spot->analysis->code.lines)
        line = row->file == place->file && row->line == place->line ? &row->subject : line;
    return spot->build.language == LANGUAGE_FORTRAN &&
           (strncasecmp(text, "call ", strlen("call ")) == 0 ||
            (line && subject_value(line, "flops") > 0) ||
            (strchr(text, ':') && spot->loop->source->last_line == spot->loop->source->line));
}

bool cause_copying(const struct spot *spot)
{
    if (!spot->loop || !spot->model || !only_copies(spot))
        return false;
    bool by_compiler = is_temporary(spot);
    double run_seconds = seconds_from_ns(times_work_ns(&spot->analysis->run.times));
    if (!by_compiler && (spot->model->obstacles[OBSTACLE_STRIDE] ||
                         spot->whole_seconds > MOST_OF_RUN * run_seconds))
        return false;
    double bytes = subject_value(&spot->loop->row.subject, "store_bytes");
    spot_offer(
        spot,
        (struct cause){
            .kind = "copying",
            .headline = by_compiler ? "Array temporary" : "Copying loop",
            .evidence = spot_format(
                spot, "%s%s",
                by_compiler ? "the compiler made a loop for this line that only copies an array"
                            : "the loop only copies",
                bytes > 0 ? spot_format(spot, ", %s in all", wording_bytes(spot, bytes)) : ""),
            .advice =
                by_compiler
                    ? "Pass a section to an assumed-shape argument, such as x(:), or pass a "
                      "contiguous one, and write out as a loop an assignment whose sides overlap. "
                      "-Warray-temporaries shows each copy that gfortran makes."
                    : "Work on the data where it is, swap the roles of the two arrays, or copy "
                      "only what has changed.",
            .gain = SAVED,
        });
    return true;
}
