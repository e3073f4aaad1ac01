// How the run went, and what to change.
#include "base/cleanup.h"
#include "base/clock.h"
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
    if (run->signal && sigabbrev_np(run->signal))
        return page_text(page, "killed by SIG%s%s", sigabbrev_np(run->signal), incomplete);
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

// On a busy machine, or with more threads than CPUs, rates and waits say little of the program.
static void put_preemption(struct page *page, const struct analysis *analysis)
{
    const uint64_t least_ns = 1000000000;
    const struct times *times = &analysis->run.times;
    if (times->preempted_ns > MAX_OF(times->cpu_ns / 4, least_ns))
        page_prose(page, 2, 4,
                   "Preempted: ready threads had no CPU for %s s, which stretches wall times",
                   words_number(page, seconds_from_ns(times->preempted_ns)));
}

void section_notes(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct profile *profile = analysis->profile;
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

void section_findings(struct page *page, const struct analysis *analysis, size_t rows,
                      bool with_advice)
{
    const struct profile *profile = analysis->profile;
    size_t count = analysis->findings.count;
    if (!count && with_advice)
        page_heading(page, "No findings", findings_why_impossible(analysis));
    if (!count || !rows)
        return;
    const char *remark =
        page_text(page, "%sseconds at stake%s%s", profile->site_times.count ? "" : "sampled ",
                  analysis->translated ? ", translated" : "",
                  count > rows ? page_text(page, "; %zu of %zu", rows, count) : "");
    page_heading(page, "Findings", remark);
    for (size_t i = 0; i < MIN_OF(count, rows); i++) {
        const struct finding *finding = &analysis->findings.items[i];
        const struct profile_function *function = &profile->functions.items[finding->function];
        if (!finding->function && !finding->file) {
            page_line(page, "%8.2f s  %s", finding->seconds, finding->headline);
            page_prose(page, 12, 12, "%s.%s%s", finding->evidence, with_advice ? " " : "",
                       with_advice ? finding->advice : "");
            continue;
        }
        const char *title =
            page_text(page, "%8.2f s  %s: %s", finding->seconds,
                      words_place(page, profile, finding->file, finding->line, function->module),
                      finding->headline);
        const char *name = words_function(page, function->name);
        bool fits =
            !page->width || text_columns(page_text(page, "%s in %s", title, name)) <= page->width;
        page_line(page, "%s%s", title, fits ? page_text(page, " in %s", name) : "");
        page_prose(page, 12, 12, "%s%s.%s%s", fits ? "" : page_text(page, "in %s: ", name),
                   finding->evidence, with_advice ? " " : "", with_advice ? finding->advice : "");
    }
}
