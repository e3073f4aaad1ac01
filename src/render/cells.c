#include "render/cells.h"

#include "render/words.h"

const char *cell_count(struct page *page, const struct subject *subject, const char *name)
{
    struct reading reading = subject_reading(subject, name);
    if (!reading_is_present(reading))
        return "";
    return words_short(page, reading.value);
}

const char *cell_flops(struct page *page, const struct subject *subject)
{
    bool run_has_none = subject_hardly_has_flops(&subject->analysis->run.subject);
    return run_has_none && subject_hardly_has_flops(subject) ? ""
                                                             : cell_count(page, subject, "flops");
}

const char *cell_metric(struct page *page, const struct subject *subject, const char *name)
{
    struct reading reading = subject_reading(subject, name);
    if (!reading_is_present(reading))
        return "";
    if (reading.value >= 0.01L && reading.value < 1)
        return page_text(page, "%.2Lf", reading.value);
    return reading.value > 0 && reading.value < 1 ? "<0.01" : words_number(page, reading.value);
}

const char *cell_flop_metric(struct page *page, const struct subject *subject, const char *name)
{
    return subject_hardly_has_flops(subject) ? "" : cell_metric(page, subject, name);
}

const char *cell_vector(struct page *page, const struct subject *subject)
{
    struct reading share = subject_reading(subject, "vector_flops_percent");
    if (!reading_is_present(share) || subject_hardly_has_flops(subject))
        return "";
    if (share.value < 0.5L)
        return "scalar";
    double length = subject_value(subject, "avg_vector_length");
    return share.value >= 99.5L ? page_text(page, "%.1f", length)
                                : page_text(page, "%.1f (%.0Lf%%)", length, share.value);
}

const char *cell_precision(struct page *page, const struct subject *subject)
{
    static const char *const precisions[] = {"dp", "sp", "hp", "bf16", "x87"};
    if (subject_hardly_has_flops(subject))
        return "";
    const char *commonest = "";
    double most = 0;
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        double share = subject_value(subject, page_text(page, "%s_percent", precisions[i]));
        if (share > most) {
            most = share;
            commonest = precisions[i];
        }
    }
    return most > 0 && most < 99.5 ? page_text(page, "%s %.0f%%", commonest, most) : commonest;
}

const char *cells_remark(struct page *page, const struct analysis *analysis)
{
    const char *times = words_time_remark(page, analysis);
    struct reading count = subject_reading(&analysis->code.work.subject, "instructions");
    if (!reading_is_present(count))
        count = subject_reading(&analysis->code.work.subject, "flops");
    if (!reading_is_present(count))
        return times;
    return page_text(page, "%s; %s", times, words_counts_remark(page, count));
}
