#include "render/words.h"

#include <fnmatch.h>
#include <math.h>

#include "base/clock.h"

const char *words_whole(struct page *page, long double number)
{
    const char *digits = page_text(page, "%.0Lf", fabsl(number));
    size_t count = strlen(digits);
    char *text = arena_zeroed(&page->arena, 2 * count + 2, 1), *end = text;
    if (number < 0)
        *end++ = '-';
    for (size_t i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return text;
}

const char *words_number(struct page *page, long double number)
{
    long double size = fabsl(number);
    if (size >= 99.95L || size == 0)
        return words_whole(page, number);
    if (size < 0.0001L)
        return page_text(page, "%.1Le", number);
    return page_text(page, "%#.3Lg", number);
}

const char *words_short(struct page *page, long double number)
{
    if (fabsl(number) < 1000)
        return number == floorl(number) ? words_whole(page, number) : words_number(page, number);
    const char *prefix = "kMGTPE";
    number /= 1000;
    for (; fabsl(number) >= 999.5L && prefix[1]; prefix++)
        number /= 1000;
    number = copysignl(MAX_OF(fabsl(number), 1), number); // 999,500 rounds up
    return page_text(page, "%s%c", words_number(page, number), *prefix);
}

const char *words_bytes(struct page *page, double bytes)
{
    const char *text = words_short(page, round(bytes));
    int digits = (int)strspn(text, "0123456789.,");
    return page_text(page, "%.*s %sB", digits, text, text + digits);
}

const char *words_speedup(struct page *page, double factor)
{
    if (factor > 10)
        return "over 10x";
    return page_text(page, "%.*fx", factor < 1.15 ? 2 : factor < 3, factor);
}

const char *words_counted(struct page *page, uint64_t count, const char *one, const char *many)
{
    return page_text(page, "%s %s", words_whole(page, count), count == 1 ? one : many);
}

const char *words_flagged(struct page *page, struct reading reading, const char *value)
{
    if (!reading_is_present(reading))
        return "n/a";
    return page_text(page, "%s%s%s", reading.estimate ? "~" : "", value,
                     reading.partial ? "+" : "");
}

const char *words_counts_remark(struct page *page, struct reading count)
{
    return page_text(page, "%s%s%s counts", count.partial ? "partial " : "",
                     count.estimate ? "estimated " : "", reading_source_name(count.source));
}

const char *words_cause(struct page *page, const char *reason, const char *remedy)
{
    return remedy ? page_text(page, "%s; %s", reason, remedy) : reason;
}

const char *words_time(struct page *page, uint64_t ns, uint64_t whole_ns)
{
    const char *text =
        page->percent
            ? page_text(page, "%.1f%%", 100.0 * (double)ns / (double)MAX_OF(whole_ns, 1))
            : page_text(page, "%.*f", whole_ns < 100000000000 ? 3 : 1, seconds_from_ns(ns));
    return strpbrk(text, "123456789") ? text : "";
}

const char *words_time_remark(struct page *page, const struct analysis *analysis)
{
    const char *reason = analysis_why_no_times(analysis);
    if (reason)
        return page_text(page, "no times: %s", reason);
    return page_text(page, "sampled %s%s", page->percent ? "shares of time" : "seconds",
                     analysis->translated ? ", translated" : "");
}

// The length of the bracketed list that starts `text`, or 0 if it is not closed.
static size_t list_length(const char *text)
{
    size_t length = 0, depth = 0;
    do {
        if (!text[length])
            return 0;
        depth += text[length] == '<' || text[length] == '(';
        depth -= text[length] == '>' || text[length] == ')';
        length++;
    } while (depth);
    return length;
}

static const char *without_long_lists(struct page *page, const char *name)
{
    enum {
        SHORT_LIST = 12 // such as <double>, which tells two instances apart
    };
    char *brief = arena_zeroed(&page->arena, strlen(name) + 1, 1), *end = brief;
    for (const char *c = name; *c;) {
        bool is_list = *c == '<' || *c == '(';
        size_t length = is_list ? list_length(c) : 1;
        if (!length)
            return name;
        if (is_list ? *c == '<' && length <= SHORT_LIST : end > brief || *c != ':')
            end = mempcpy(end, c, length);
        c += length;
    }
    return *brief ? brief : name;
}

const char *words_function(struct page *page, const char *name)
{
    if (!page->width || strstr(name, "operator"))
        return name;
    if (fnmatch("*.so*+0x*", name, 0) == 0)
        return page_text(page, "%.*s.so%s", (int)strcspn(name, "."), name, strrchr(name, '+'));
    return without_long_lists(page, name);
}

const char *words_place(struct page *page, const struct profile *profile, profile_id file,
                        unsigned line, profile_id module)
{
    if (file && line)
        return page_text(page, "%s:%u", basename(profile->files.items[file].path), line);
    return module ? basename(profile->modules.items[module].path) : "";
}

const char *words_process(struct page *page, const struct profile_process *process)
{
    return page_text(page, "%s (pid %d)", basename(process->program), process->pid);
}

const char *words_quoted(struct page *page, const char *word)
{
    if (*word && !strpbrk(word, " \t\n'\"\\$`!*?[](){}<>|&;#~"))
        return word;
    char *quoted = arena_zeroed(&page->arena, strlen(word) + 1, 4), *end = quoted;
    *end++ = '\'';
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    *end = '\'';
    return quoted;
}
