#include "analysis/trace/waits.h"

#include "analysis/analysis.h"
#include "analysis/parallel/parallel.h"
#include "analysis/trace/matching.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/ranges.h"

#define LEAST_SHARE 0.01 // of the run's wall time
#define LEAST_SECONDS 0.002
#define LEAST_SHARE_OF_WORST 0.5 // for another rank to be named too
#define LEAST_SHARE_OF_CELL 0.1  // for a sampled cause to have a part in it
#define LEAST_PREEMPTED_SHARE 0.75
#define PREEMPTION_ADVICE \
    "That is the machine's doing: measure again where each rank and thread has a CPU to itself."

enum {
    MOST_FINDINGS = 20,
    MOST_RANGES = 4,
};

static const struct wording {
    const char *headline;
    const char *deed;
    const char *advice;
} wordings[] = {
    [TRACE_LATE_SENDER] = {"Late sender", "to send with",
                           "Send earlier, or post the receive with MPI_Irecv and do other work "
                           "before waiting for it."},
    [TRACE_LATE_RECEIVER] = {"Late receiver", "to receive with",
                             "Post the receive earlier with MPI_Irecv, or send with MPI_Isend and "
                             "do other work before waiting for it."},
    [TRACE_WAIT_AT_BARRIER] =
        {"Waiting at a barrier", "to reach",
         "Even out the work before it, or see whether the barrier is needed."},
    [TRACE_WAIT_AT_COLLECTIVE] = {"Waiting at a collective", "to reach",
                                  "Even out the work before it, or overlap it with other work by "
                                  "its non-blocking form."},
    [TRACE_LOCK_CONTENTION] = {"Lock contention", "to release the lock taken with",
                               "Hold the lock for less of the work, or give independent data locks "
                               "of their own."},
};

struct blame {
    uint32_t thread;
    uint64_t ns;
};

// The waits of one kind at one site, for one site.
struct cell {
    enum trace_wait_kind kind;
    const struct trace_name *waiter;
    const struct trace_name *cause;
    uint64_t ns;
    uint64_t count;
    bool among_threads;
    ARRAY(struct blame) blames;
};

struct sums {
    struct analysis *analysis;
    struct map places; // indexes of `cells`
    struct map blames; // indexes of a cell's
    ARRAY(struct cell) cells;
};

static struct error *add_wait(void *context, const struct trace_wait *wait)
{
    struct sums *sums = context;
    const struct trace *trace = sums->analysis->trace;
    const struct trace_name *waiter = &trace->names.items[wait->waiter.name];
    const struct trace_name *cause = &trace->names.items[wait->cause.name];
    bool added;
    uint64_t *place = map_insert(
        &sums->places, key_of_pair(waiter->site * TRACE_WAIT_KIND_COUNT + wait->kind, cause->site),
        &added);
    if (added) {
        *place = sums->cells.count;
        *array_push(&sums->cells) = (struct cell){
            .kind = wait->kind, .waiter = waiter, .cause = cause, .among_threads = true};
    }
    struct cell *cell = &sums->cells.items[*place];
    uint64_t *blame =
        map_insert(&sums->blames, key_of_pair((int64_t)*place, wait->cause.thread), &added);
    if (added) {
        *blame = cell->blames.count;
        array_push(&cell->blames)->thread = wait->cause.thread;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a key that is known has its item
    cell->blames.items[*blame].ns += wait->ns;
    cell->ns += wait->ns;
    cell->count++;
    cell->among_threads &= trace->threads.items[wait->waiter.thread].process ==
                           trace->threads.items[wait->cause.thread].process;
    sums->analysis->waits.ns[wait->kind] += wait->ns;
    return NULL;
}

static int number_in_process(const struct analysis *analysis, profile_id thread)
{
    const struct team *team = &analysis->parallel->team;
    size_t worker = team->worker_numbers[thread];
    return worker ? (int)team->workers.items[worker - 1].number : 0;
}

static const char *listed(struct arena *arena, const char *noun, const number_list *numbers)
{
    CLEANUP_FREE char *text = number_list_text(numbers, MOST_RANGES);
    return arena_format(arena, "%s%s %s", noun, numbers->count > 1 ? "s" : "", text);
}

static void name_the_late(const struct analysis *analysis, const struct cell *cell,
                          number_list *ranks, number_list *threads)
{
    uint64_t worst = 0;
    array_for_each (blame, &cell->blames)
        worst = MAX_OF(worst, blame->ns);
    array_for_each (blame, &cell->blames) {
        const struct trace_thread *thread = &analysis->trace->threads.items[blame->thread];
        if ((double)blame->ns < LEAST_SHARE_OF_WORST * (double)worst)
            continue;
        if (thread->rank != TRACE_NO_RANK)
            *array_push(ranks) = thread->rank;
        if (cell->among_threads || thread->rank == TRACE_NO_RANK)
            *array_push(threads) = number_in_process(analysis, thread->thread);
    }
    number_list_settle(ranks);
    number_list_settle(threads);
}

static const char *late_in_words(struct arena *arena, const number_list *ranks,
                                 const number_list *threads)
{
    if (ranks->count && threads->count)
        return arena_format(arena, "%s of %s", listed(arena, "thread", threads),
                            listed(arena, "rank", ranks));
    return ranks->count ? listed(arena, "rank", ranks) : listed(arena, "thread", threads);
}

static bool is_together(const struct cell *cell)
{
    return cell->kind == TRACE_WAIT_AT_BARRIER || cell->kind == TRACE_WAIT_AT_COLLECTIVE;
}

// The part of the cell's waits that was for those whom the finding names.
static double share_of(const struct analysis *analysis, const struct cell *cell,
                       const struct finding *finding)
{
    uint64_t ns = 0;
    array_for_each (blame, &cell->blames) {
        const struct trace_thread *thread = &analysis->trace->threads.items[blame->thread];
        bool has_rank = !finding->ranks.count, has_thread = !finding->threads.count;
        array_for_each (rank, &finding->ranks)
            has_rank |= *rank == thread->rank;
        array_for_each (number, &finding->threads)
            has_thread |= *number == number_in_process(analysis, thread->thread);
        ns += has_rank && has_thread ? blame->ns : 0;
    }
    return (double)ns / (double)cell->ns;
}

// Whether those who were waited for had no CPU for long enough to explain it.
static bool were_preempted(const struct analysis *analysis, const struct cell *cell)
{
    const struct team *team = &analysis->parallel->team;
    double waiters = is_together(cell) ? (double)analysis->parallel->operating_count - 1 : 1;
    double explained = 0;
    array_for_each (blame, &cell->blames) {
        size_t worker = team->worker_numbers[analysis->trace->threads.items[blame->thread].thread];
        if (worker)
            explained += MIN_OF((double)blame->ns,
                                waiters * (double)team->workers.items[worker - 1].preempted_ns);
    }
    return explained > LEAST_PREEMPTED_SHARE * (double)cell->ns;
}

// What one finding says of a cell.
struct account {
    number_list ranks, threads;
    double seconds;
    const struct finding *sampled; // that says where the late ones were, or NULL
    bool is_preemption;
};

static void add_finding(struct analysis *analysis, const struct cell *cell,
                        const struct account *account, finding_list *findings)
{
    struct arena *arena = &analysis->arena;
    const struct profile *profile = analysis->profile;
    const struct wording *wording = &wordings[cell->kind];
    const struct trace_name *waiter = cell->waiter, *cause = cell->cause;
    const struct finding *sampled = account->sampled;
    struct finding finding = {
        .kind = trace_wait_name(cell->kind),
        .headline = wording->headline,
        .advice = account->is_preemption ? PREEMPTION_ADVICE : wording->advice,
        .function = waiter->function,
        .file = waiter->file,
        .line = waiter->line,
        .cause_function = sampled ? sampled->cause_function : cause->function,
        .cause_file = sampled ? sampled->cause_file : cause->file,
        .cause_line = sampled ? sampled->cause_line : cause->line,
        .seconds = account->seconds,
        .is_of_operation = true,
    };
    array_for_each (rank, &account->ranks)
        *array_push(&finding.ranks) = *rank;
    array_for_each (thread, &account->threads)
        *array_push(&finding.threads) = *thread;
    const char *why = account->is_preemption ? " after being preempted" : "";
    if (sampled)
        why = arena_format(arena, " from %s",
                           code_in_words(arena, profile,
                                         profile->functions.items[sampled->cause_function].name,
                                         sampled->cause_file, sampled->cause_line));
    uint64_t calls =
        (uint64_t)ceil((double)cell->count * (account->seconds / seconds_from_ns(cell->ns)));
    const char *wait = arena_format(
        arena, "waits %.*f s in %ju call%s for %s %s %s%s", finding.seconds < 1 ? 3 : 1,
        finding.seconds, (uintmax_t)calls, calls > 1 ? "s" : "",
        late_in_words(arena, &account->ranks, &account->threads), wording->deed,
        is_together(cell) && cause->site == waiter->site
            ? "it"
            : code_in_words(arena, profile, cause->text, cause->file, cause->line),
        why);
    finding.evidence = arena_format(arena, "%s %s", waiter->text, wait);
    finding.message =
        arena_format(arena, "%s: %s %s.", wording->headline,
                     code_in_words(arena, profile, waiter->text, waiter->file, waiter->line), wait);
    *array_push(findings) = finding;
}

#define NUMBERS(list) ((number_list){(list).items, (list).count, (list).capacity})
#define SAME_NUMBERS(a, b)     \
    ((a).count == (b).count && \
     (!(a).count || memcmp((a).items, (b).items, (a).count * sizeof(int)) == 0))

// All reach a barrier at the same line, so the samples tell more of where the late ones were. If
// they show several causes, each gets its part of the waits: also one that the trace does not see,
// because another rank was later still.
static void add_findings(struct analysis *analysis, const struct cell *cell, finding_list *findings)
{
    ARRAY(const struct finding *) causes = {0};
    double covered = 0, sampled_seconds = 0;
    array_for_each (other, &analysis->findings) {
        if (strcmp(other->kind, "load_imbalance") != 0 || !other->cause_line ||
            other->file != cell->waiter->file || other->line != cell->waiter->line)
            continue;
        double share = share_of(analysis, cell, other);
        if (share >= LEAST_SHARE_OF_CELL ||
            (is_together(cell) && cell->cause->site == cell->waiter->site)) {
            *array_push(&causes) = other;
            covered += share;
            sampled_seconds += other->seconds;
        }
    }
    if (causes.count > 1 && covered > 1 - LEAST_SHARE_OF_CELL) {
        array_for_each (cause, &causes) {
            const struct account account = {
                NUMBERS((*cause)->ranks), NUMBERS((*cause)->threads),
                seconds_from_ns(cell->ns) * (*cause)->seconds / sampled_seconds, *cause, false};
            add_finding(analysis, cell, &account, findings);
        }
    } else {
        struct account account = {.seconds = seconds_from_ns(cell->ns)};
        name_the_late(analysis, cell, &account.ranks, &account.threads);
        array_for_each (cause, &causes)
            if (is_together(cell) && SAME_NUMBERS((*cause)->ranks, account.ranks) &&
                SAME_NUMBERS((*cause)->threads, account.threads))
                account.sampled = *cause;
        account.is_preemption = !causes.count && were_preempted(analysis, cell);
        add_finding(analysis, cell, &account, findings);
        number_list_deinit(&account.ranks);
        number_list_deinit(&account.threads);
    }
    array_deinit(&causes);
}

static void warn(struct analysis *analysis, const char *message)
{
    *array_push(&analysis->profile->notes) =
        (struct profile_note){.kind = PROFILE_NOTE_WARNING, .message = message};
}

static void note_gaps(struct analysis *analysis)
{
    const struct match_totals *totals = &analysis->waits.totals;
    uint64_t damaged = analysis->trace->source->damaged_streams;
    if (damaged)
        warn(analysis, arena_format(&analysis->arena,
                                    "the trace of %ju thread%s is damaged, and is read up to there",
                                    (uintmax_t)damaged, damaged > 1 ? "s" : ""));
    if (totals->unmatched_sends || totals->unmatched_receives || totals->unmatched_collectives)
        warn(analysis,
             arena_format(&analysis->arena,
                          "the trace lacks the partners of some calls, whose waits are left out "
                          "(sends: %ju, receives: %ju, collectives: %ju)",
                          (uintmax_t)totals->unmatched_sends, (uintmax_t)totals->unmatched_receives,
                          (uintmax_t)totals->unmatched_collectives));
}

static int compare_cells(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    return COMPARE(b->ns, a->ns);
}

void waits_find(struct analysis *analysis)
{
    struct sums sums = {.analysis = analysis};
    struct error *error = trace_open(analysis->path, analysis->profile, &analysis->trace);
    if (analysis->trace) {
        error = trace_replay(analysis->trace,
                             &(struct trace_visitor){.context = &sums, .wait = add_wait},
                             &analysis->waits.totals);
        note_gaps(analysis);
    }
    if (error)
        warn(analysis, arena_format(&analysis->arena, "%s", error->message));
    error_destroy(error);
    double least =
        MAX_OF(LEAST_SHARE * seconds_from_ns(analysis->profile->run.wall_ns), LEAST_SECONDS);
    array_sort(&sums.cells, compare_cells);
    finding_list findings = {0};
    array_for_each (cell, &sums.cells) {
        if (cell < sums.cells.items + MIN_OF(sums.cells.count, MOST_FINDINGS) &&
            seconds_from_ns(cell->ns) >= least)
            add_findings(analysis, cell, &findings);
        array_deinit(&cell->blames);
    }
    array_for_each (finding, &findings)
        *array_push(&analysis->findings) = *finding;
    array_deinit(&findings);
    array_deinit(&sums.cells);
    map_deinit(&sums.places);
    map_deinit(&sums.blames);
}
