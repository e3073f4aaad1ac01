// A worker's time between joining a team and leaving it is a stint. For each of the leader's open
// regions, the worker opens a call in its own record of that region, and so the split by thread is
// kept. If the worker marks the same region itself, that is a recursion, whose counts count once.
//
// A stint's calls are not in the thread's list of open calls, so the quick paths of marks.c never
// meet them and need no test for them.
//
// Running totals take another way. Workers add their gains to the team, and the leader takes those
// over when the team ends. Until then a read on the leader has its own share alone, as on the
// others.
#include "runtime/regions/teams.h"

#include "base/report_request.h"
#include "runtime/monitor/monitor.h"
#include "runtime/regions/bursts.h"
#include "runtime/regions/calls.h"

struct region_team {
    const struct ledger_region_thread *leader;
    struct region_team *next; // among the leader's spare ones
    // The leader's records of its open regions. The list is kept for the next team, which then has
    // to look only at the calls that were begun after `calls_seen`.
    struct ledger_region **regions;
    size_t count;
    size_t capacity;
    uint64_t calls_seen;
    bool has_totals; // someone may read them
    uint64_t totals[];
};

// The leader --------------------------------------------------------------------------------------

// The region is among the first `known` of the list, or not in it.
static void add_region(struct region_team *team, struct ledger_region *region, size_t known)
{
    // PerfSuite's counts are those of one thread by definition.
    if (region->flags & REGION_NUMBERED && region->number == REQUEST_PERFSUITE_REGION)
        return;
    for (size_t i = 0; i < known; i++)
        if (team->regions[i] == region)
            return;
    if (team->count == team->capacity) {
        size_t capacity = 2 * team->capacity + 8;
        monitor_lock();
        struct ledger_region **regions = monitor_allocate(capacity * sizeof(void *));
        monitor_unlock();
        if (!regions)
            return;
        for (size_t i = 0; i < team->count; i++)
            regions[i] = team->regions[i];
        team->regions = regions;
        team->capacity = capacity;
    }
    team->regions[team->count++] = region;
}

static void list_open_regions(struct region_team *team, const struct recorder *recorder)
{
    size_t known = 0;
    for (size_t i = 0; i < team->count; i++)
        if (team->regions[i]->innermost)
            team->regions[known++] = team->regions[i];
    team->count = known;
    for (const struct ledger_region_call *call = recorder->thread->latest;
         call->earlier && call->calls_at_begin > team->calls_seen; call = call->earlier)
        if (!call->outer)
            add_region(team, call->region, known);
    team->calls_seen = recorder->thread->calls;
    const struct ledger_region_call *call = recorder->stint.calls;
    for (size_t i = 0; i < recorder->stint.call_count; i++, call = call->later)
        add_region(team, call->region, team->count);
}

static struct region_team *take_team(struct recorder *recorder)
{
    struct region_team *team = recorder->spare_teams;
    if (team) {
        recorder->spare_teams = team->next;
    } else {
        monitor_lock();
        team = monitor_allocate(sizeof *team + totals_width(recorder->setup) * sizeof(uint64_t));
        monitor_unlock();
    }
    // A recorder goes to a new thread with its teams.
    if (team && team->leader != recorder->thread) {
        team->leader = recorder->thread;
        team->count = team->calls_seen = 0;
    }
    return team;
}

// Unlike recorder_take, it makes none for a thread that has had no use for one.
static struct recorder *take_existing_recorder(void)
{
    struct recorder *recorder = first_recorder;
    if (recorder->state == RECORDER_TAKEN)
        return NULL;
    recorder_mark_taken(recorder);
    return recorder;
}

struct region_team *regions_team_begin(void)
{
    struct recorder *recorder = take_existing_recorder();
    if (!recorder)
        return NULL;
    const struct stint *stint = &recorder->stint;
    bool has_totals = recorder->reads != READS_NONE || (stint->team && stint->has_totals);
    bool is_needed = has_totals || recorder->thread->latest->earlier || stint->call_count;
    struct region_team *team = is_needed ? take_team(recorder) : NULL;
    if (team) {
        team->has_totals = has_totals;
        list_open_regions(team, recorder);
    }
    recorder_release(recorder);
    return team;
}

void regions_team_end(struct region_team *team)
{
    // A forked child finds the team zeroed.
    struct recorder *recorder = team && team->leader ? take_existing_recorder() : NULL;
    if (!recorder)
        return;
    for (size_t i = 0; team->has_totals && i < totals_width(recorder->setup); i++)
        if (__atomic_load_n(&team->totals[i], __ATOMIC_RELAXED))
            recorder->of_workers[i] += __atomic_exchange_n(&team->totals[i], 0, __ATOMIC_RELAXED);
    if (recorder->reads == READS_OWN && recorder->of_workers[TOTAL_CPU])
        recorder->reads = READS_WITH_WORKERS;
    team->next = recorder->spare_teams;
    recorder->spare_teams = team;
    recorder_release(recorder);
}

// A worker ----------------------------------------------------------------------------------------

// Replaces each of the stint's totals with the thread's running total less that value. The call at
// the stint's begin so stores the running totals, and the call at its end leaves the gains.
static void turn_totals(struct recorder *recorder)
{
    const struct ledger_region_thread *thread = recorder->thread;
    uint64_t *totals = recorder->stint.totals;
    recorder_read_events(recorder);
    const struct exact_counts *exact = recorder_read_exact(recorder);
    const uint64_t *simulated =
        recorder->bursts->is_full ? (const uint64_t *)region_bursts_read(recorder) : NULL;
    uint64_t now = recorder_now(recorder);
    for (size_t i = 0; i < totals_width(recorder->setup); i++) {
        if (i == TOTAL_CPU)
            totals[i] = now - thread->off_cpu - totals[i];
        else if (i >= TOTAL_FIRST_EVENT)
            totals[i] = thread->words[i - TOTAL_FIRST_EVENT] - totals[i];
        else if (i >= TOTAL_FIRST_SIMULATED)
            totals[i] = simulated ? simulated[i - TOTAL_FIRST_SIMULATED] - totals[i] : 0;
        else
            totals[i] = exact ? exact->of[i] - totals[i] : 0;
    }
}

static struct ledger_region *own_record(struct recorder *recorder, struct ledger_region *leaders,
                                        size_t leaders_width)
{
    struct label label = label_within(leaders->label, leaders->label_length);
    const struct fathom_region *handle =
        leaders->flags & REGION_NUMBERED ? regions_find_numbered(leaders->number) : NULL;
    struct ledger_region *region =
        handle ? records_known_by_handle(recorder, handle) : records_find_labelled(recorder, label);
    if (region)
        return region;
    const struct region_place place = {(const void *)leaders->begin_address,
                                       region_file(leaders, leaders_width),
                                       (int)leaders->begin_line};
    return handle ? records_add_for_handle(recorder, handle, &place)
                  : records_add_labelled(recorder, label, &place);
}

static void begin_stint(struct recorder *recorder, struct region_team *team)
{
    struct stint *stint = &recorder->stint;
    struct ledger_region_call **link = &stint->calls;
    stint->team = team;
    stint->has_totals = team->has_totals;
    for (size_t i = 0; i < team->count; i++) {
        struct ledger_region *region =
            own_record(recorder, team->regions[i], region_thread_width(team->leader));
        // One that the worker has open counts its work anyway.
        if (!region || region->innermost || !(*link = *link ?: records_add_stint_call(recorder)))
            continue;
        call_begin_stint(recorder, region, *link, team->regions[i]);
        link = &(*link)->later;
        stint->call_count++;
    }
    if (!stint->has_totals)
        return;
    for (size_t i = 0; i < totals_width(recorder->setup); i++)
        stint->totals[i] = -recorder->of_workers[i];
    turn_totals(recorder);
}

static void end_stint(struct recorder *recorder)
{
    struct stint *stint = &recorder->stint;
    if (stint->has_totals) {
        turn_totals(recorder);
        for (size_t i = 0; i < totals_width(recorder->setup); i++) {
            // The worker may have led teams of its own meanwhile.
            uint64_t gain = stint->totals[i] + recorder->of_workers[i];
            if (gain)
                __atomic_add_fetch(&stint->team->totals[i], gain, __ATOMIC_RELAXED);
        }
    }
    for (struct ledger_region_call *call = stint->calls; stint->call_count; call = call->later) {
        call_end_stint(recorder, call);
        stint->call_count--;
    }
    stint->team = NULL;
}

bool regions_team_join(struct region_team *team)
{
    if (!team || !team->leader || team->leader == first_recorder->thread ||
        first_recorder->stint.team == team)
        return false;
    struct recorder *recorder = recorder_take();
    if (!recorder)
        return false;
    // A runtime may fail to tell a thread that its last piece of work is over.
    if (recorder->stint.team)
        end_stint(recorder);
    begin_stint(recorder, team);
    recorder_release(recorder);
    return true;
}

void regions_team_leave(struct region_team *team)
{
    struct recorder *recorder =
        team && first_recorder->stint.team == team ? take_existing_recorder() : NULL;
    if (!recorder)
        return;
    end_stint(recorder);
    recorder_release(recorder);
}
