#include "render/parallel/cells.h"

#include "analysis/analysis.h"
#include "render/words.h"

const char *cell_seconds(struct page *page, double seconds)
{
    if (isnan(seconds))
        return "";
    if (seconds > 0 && seconds < 0.0005)
        return "<0.001";
    return page_text(page, "%.*f", seconds < 100 ? 3 : seconds < 10000, seconds);
}

const char *cell_call_seconds(struct page *page, double seconds, const struct call_sums *sums)
{
    return page_text(page, "%s%s", sums->untimed_calls ? "~" : "", cell_seconds(page, seconds));
}

const char *cell_share(struct page *page, double share)
{
    return isnan(share) ? "" : page_text(page, "%.1f%%", 100 * share);
}

const char *cell_duration(struct page *page, uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    return page_text(page, "%s %s", unit ? words_number(page, value) : words_whole(page, value),
                     units[unit]);
}

const char *cell_amount(struct page *page, uint64_t amount)
{
    return amount ? words_short(page, amount) : "";
}

const char *cell_bar(struct page *page, double part, size_t columns)
{
    char *bar = arena_zeroed(&page->arena, columns + 1, 1);
    return part > 0 ? memset(bar, '#', (size_t)lround(fmin(part, 1) * (double)columns)) : bar;
}

const char *cell_member_kind(const struct group *group)
{
    return group->of_ranks ? "rank" : "thread";
}

const char *cell_time_remark(struct page *page, const struct analysis *analysis, const char *kind)
{
    return page_text(page, "%s%s%s%s", kind,
                     analysis->parallel->has_untimed_calls ? ", ~ polls estimated" : "",
                     analysis->translated ? ", translated" : "",
                     analysis->parallel->team.is_partial ? ", partial" : "");
}
