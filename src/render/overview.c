// How the run went, and what to change.
#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/signal_names.h"
#include "render/sections.h"
#include "render/words.h"

static const char *command_of(struct page *page, const struct profile_run *run)
{
    CLEANUP(name_list_deinit) name_list words = {0};
    for (char *const *word = run->command; *word; word++)
        *array_push(&words) = words_quoted(page, *word);
    return name_list_join(&words, " ", &page->arena);
}

static const char *outcome_of(struct page *page, const struct profile_run *run)
{
    const char *incomplete = run->complete ? "" : ", INCOMPLETE";
    if (signal_name(run->signal))
        return page_text(page, "killed by %s%s", signal_name(run->signal), incomplete);
    if (run->exit_status < 0 && run->complete)
        return "up to its own call for a report";
    if (run->exit_status < 0)
        return page_text(page, "end not seen%s", incomplete);
    return page_text(page, "exit status %d%s", run->exit_status, incomplete);
}

static const char *kernel_figure(struct page *page, const struct analysis *analysis,
                                 const char *name, double scale)
{
    struct reading reading = subject_reading(&analysis->run.subject, name);
    return words_flagged(page, reading, words_number(page, reading.value * scale));
}

// Of the two times beside it: with cycles, `utilization_percent` leaves out the system's time.
static const char *busy_share(struct page *page, const struct subject *run)
{
    double wall = subject_value(run, "wall_seconds"), cpu = subject_value(run, "cpu_seconds");
    return wall > 0 && cpu > 0 ? page_text(page, " (%.0f%%)", 100 * cpu / wall) : "";
}

void section_headline(struct page *page, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const char *outcome = outcome_of(page, &profile->run);
    const char *title =
        page_printable(page, page_text(page, "fathom: %s", command_of(page, &profile->run)));
    if (page->width)
        title = page_cut_end(page, title, page->width - strlen(outcome) - 3);
    page_heading(page, title, outcome);

    size_t processes = profile->processes.count - 1, threads = 0;
    for (size_t id = 1; id < profile->threads.count; id++)
        threads += profile->threads.items[id].stands_for ?: 1;
    const char *tasks = "";
    if (processes > 1)
        tasks = page_text(page, ", %s", words_counted(page, processes, "process", "processes"));
    if (threads > processes)
        tasks = page_text(page, "%s, %s", tasks, words_counted(page, threads, "thread", "threads"));
    page_prose(page, 2, 2, "%s s wall, %s s CPU%s, %s MB peak%s (kernel)",
               kernel_figure(page, analysis, "wall_seconds", 1),
               kernel_figure(page, analysis, "cpu_seconds", 1),
               busy_share(page, &analysis->run.subject),
               kernel_figure(page, analysis, "max_rss_kb", 1024 / 1e6), tasks);
}

static bool same_note(const struct profile_note *a, const struct profile_note *b)
{
    return a->kind == b->kind && strcmp(a->message, b->message) == 0;
}

// One paragraph serves all processes that have the same note.
static void put_note(struct page *page, const struct profile *profile,
                     const struct profile_note *first)
{
    static const char *const leads[PROFILE_NOTE_KIND_COUNT] = {
        [PROFILE_NOTE_NATIVE] = "Ran natively",
        [PROFILE_NOTE_PARTIAL] = "Incomplete",
        [PROFILE_NOTE_DAEMON] = "Left running",
        [PROFILE_NOTE_WARNING] = "Note",
    };
    size_t others = 0;
    array_for_each (note, &profile->notes)
        others += note != first && same_note(note, first);
    const char *who = "";
    if (first->process)
        who =
            page_text(page, " %s%s", words_process(page, &profile->processes.items[first->process]),
                      others ? page_text(page, " and %zu more", others) : "");
    if (first->kind == PROFILE_NOTE_DAEMON)
        page_prose(page, 2, 4, "%s:%s", leads[first->kind], who);
    else
        page_prose(page, 2, 4, "%s:%s%s %s", leads[first->kind], who, *who ? ":" : "",
                   words_cause(page, first->message, first->remedy));
}

static bool is_first_of_its_like(const struct profile *profile, const struct profile_note *note)
{
    const struct profile_note *first = profile->notes.items;
    while (!same_note(first, note))
        first++;
    return first == note;
}

static void put_spinning(struct page *page, const struct analysis *analysis)
{
    const struct times *times = &analysis->run.times;
    if (times->spin_ns == 0 || times->spin_ns < times->cpu_ns / 200)
        return;
    struct reading count = subject_reading(&analysis->code.spin.subject, "instructions");
    const char *instructions = "";
    if (reading_is_present(count))
        instructions = page_text(page, " and %s instructions", words_short(page, count.value));
    page_prose(page, 2, 4, "Spin-waiting, not work: %s s of the CPU time (%.0f%%)%s",
               words_number(page, seconds_from_ns(times->spin_ns)),
               100.0 * (double)times->spin_ns / (double)times->cpu_ns, instructions);
}

static void put_kernel_time(struct page *page, const struct analysis *analysis)
{
    const double least_seconds = 0.05, least_share = 0.1;
    // Fewer faults than these, for each second of system time, explain little of it.
    const double telling_faults = 5e4, telling_major_faults = 100;
    const struct subject *run = &analysis->run.subject;
    double system = subject_value(run, "system_seconds"), cpu = subject_value(run, "cpu_seconds");
    if (system < least_seconds || system < least_share * cpu || cpu < system)
        return;
    double major = subject_value(run, "major_faults");
    double all = subject_value(run, "minor_faults") + major;
    const char *faults = "";
    if (major > telling_major_faults * system)
        faults = page_text(page, "; %s page faults, %s from disk", words_short(page, all),
                           words_short(page, major));
    else if (all > telling_faults * system)
        faults = page_text(page, "; %s page faults", words_short(page, all));
    page_prose(page, 2, 4, "System time: %s s of the CPU time (%.0f%%)%s",
               words_number(page, system), 100 * system / cpu, faults);
}

// On a busy machine, or with more threads than CPUs, rates and waits say little of the program.
static void put_preemption(struct page *page, const struct analysis *analysis)
{
    const uint64_t least_ns = 1000000000;
    const struct times *times = &analysis->run.times;
    if (parallel_was_preempted(analysis->parallel))
        page_prose(page, 2, 4,
                   "Preempted: ready threads had no CPU for %s s; load balance leaves that out",
                   words_number(page, seconds_from_ns(times->preempted_ns)));
    else if (times->preempted_ns > MAX_OF(times->cpu_ns / 4, least_ns))
        page_prose(page, 2, 4,
                   "Preempted: ready threads had no CPU for %s s, which stretches wall times",
                   words_number(page, seconds_from_ns(times->preempted_ns)));
}

void section_notes(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct profile *profile = analysis->profile;
    put_kernel_time(page, analysis);
    put_spinning(page, analysis);
    put_preemption(page, analysis);
    size_t count = 0;
    for (unsigned kind = 0; kind < PROFILE_NOTE_KIND_COUNT; kind++)
        array_for_each (note, &profile->notes)
            if (note->kind == kind && kind != PROFILE_NOTE_SLOWDOWN &&
                is_first_of_its_like(profile, note) && count++ < rows)
                put_note(page, profile, note);
    if (count > rows)
        page_line(page, "  ... and %s, which 'fathom report --all' shows",
                  words_counted(page, count - rows, "more note", "more notes"));
    if (profile->lost_samples)
        page_line(page, "  Lost samples: %s, beside %s that were kept",
                  words_whole(page, profile->lost_samples),
                  words_whole(page, analysis->run.times.samples));
}

static void put_finding(struct page *page, const struct profile *profile,
                        const struct finding *finding, bool with_advice)
{
    const struct profile_function *function = &profile->functions.items[finding->function];
    const char *title = page_text(page, "%8.2f s  %s", finding->seconds, finding->headline);
    const char *factor = page_text(page, " (%s)", words_speedup(page, finding->speedup));
    const char *where = "";
    if (finding->function || finding->file) {
        title =
            page_text(page, "%8.2f s  %s: %s", finding->seconds,
                      words_place(page, profile, finding->file, finding->line, function->module),
                      finding->headline);
        const char *name = words_function(page, function->name);
        const char *whole = page_text(page, "%s in %s", title, name);
        if (!page->width || text_columns(whole) + strlen(factor) <= page->width)
            title = whole;
        else
            where = page_text(page, "in %s: ", name);
    }
    page_line(page, "%s%s", title, factor);
    page_prose(page, 12, 12, "%s%s.", where, finding->evidence);
    if (with_advice)
        page_prose(page, 12, 12, "%s", finding->advice);
}

// Why the loops that took much of the run, and have no finding, have none.
static void put_verdicts(struct page *page, const struct analysis *analysis, size_t rows)
{
    const uint64_t least_ns = times_work_ns(&analysis->run.times) / 10;
    size_t shown = 0;
    array_for_each (item, &analysis->loops.all) {
        const struct loop *loop = *item;
        const struct code_row *row = &loop->row;
        if (!loop->verdict.kind || times_work_ns(&row->self) < least_ns || shown == rows)
            continue;
        if (!shown++)
            page_heading(page, "Hot loops without a finding", "sampled seconds");
        page_line(page, "%8.2f s  %s in %s", seconds_from_ns(times_work_ns(&row->self)),
                  words_place(page, analysis->profile, row->file, row->line, row->module),
                  words_function(page, analysis->profile->functions.items[row->function].name));
        page_prose(page, 12, 12, "%s", loop->verdict.message);
    }
}

void section_findings(struct page *page, const struct analysis *analysis, size_t rows,
                      size_t advised)
{
    size_t count = analysis->findings.count;
    if (!count && advised == SIZE_MAX)
        page_heading(page, "No findings", findings_why_impossible(analysis));
    if (!count && (advised == SIZE_MAX || analysis->code.has_exact_counts))
        put_verdicts(page, analysis, advised == SIZE_MAX ? rows : MIN_OF(rows, (size_t)1));
    if (!count || !rows)
        return;
    const char *remark =
        page_text(page, "seconds to gain and the run's speed-up%s%s",
                  analysis->translated ? ", translated" : "",
                  count > rows ? page_text(page, "; %zu of %zu", rows, count) : "");
    page_heading(page, "Findings", remark);
    for (size_t i = 0; i < MIN_OF(count, rows); i++)
        put_finding(page, analysis->profile, &analysis->findings.items[i], i < advised);
    if (advised == SIZE_MAX)
        put_verdicts(page, analysis, rows);
}
