#include "profile/ranks.h"

#include "base/cleanup.h"
#include "base/ranges.h"

enum {
    MOST_RANGES = 12,
    MOST_RANKS = 1 << 24, // a damaged file must not take all memory
};

// The ranks' notes come first: a summary has room for few.
static void add_note(struct profile *profile, enum profile_note_kind kind, const char *message,
                     const char *remedy)
{
    array_push(&profile->notes);
    struct profile_note *notes = profile->notes.items;
    memmove(notes + 1, notes, (profile->notes.count - 1) * sizeof *notes);
    *notes = (struct profile_note){.kind = kind, .message = message, .remedy = remedy};
}

static void add_gap(struct profile *profile, number_list *ranks, const char *state,
                    const char *remedy)
{
    if (!ranks->count)
        return;
    number_list_settle(ranks);
    CLEANUP_FREE char *text = number_list_text(ranks, MOST_RANGES);
    bool one = ranks->count == 1;
    add_note(profile, PROFILE_NOTE_PARTIAL,
             arena_format(&profile->arena, "%s %s %s %s", one ? "rank" : "ranks", text,
                          one ? "is" : "are", state),
             remedy);
    profile->run.complete = false;
}

void profile_judge_ranks(struct profile *profile)
{
    CLEANUP(number_list_deinit) number_list present = {0};
    CLEANUP(number_list_deinit) number_list incomplete = {0};
    CLEANUP(number_list_deinit) number_list missing = {0};
    array_for_each (process, &profile->processes) {
        if (process->has_rank)
            *array_push(&present) = process->rank;
        if (process->has_rank && !process->complete)
            *array_push(&incomplete) = process->rank;
    }
    size_t processes = present.count;
    number_list_settle(&present);
    if (present.count < processes)
        add_note(profile, PROFILE_NOTE_WARNING,
                 "the run launched several jobs, and ranks with the same number count as one",
                 "put fathom before each launcher to keep them apart");
    size_t next = 0;
    for (int rank = 0; rank < MIN_OF(profile->run.ranks, MOST_RANKS); rank++) {
        if (next < present.count && present.items[next] == rank)
            next++;
        else
            *array_push(&missing) = rank;
    }
    add_gap(profile, &incomplete, "incomplete", NULL);
    add_gap(profile, &missing, "missing", NULL);
}
