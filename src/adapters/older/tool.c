#include "adapters/older/tool.h"

#include <linux/limits.h>
#include <unistd.h>

#include "base/raw_syscall.h"
#include "runtime/monitor/ask.h"
#include "runtime/monitor/monitor.h"
#include "runtime/monitor/own_collector.h"

enum {
    ANSWER_CAPACITY = 256 << 10
};

// The environment's own entry, NAME=VALUE, or NULL.
static const char *find_variable(const char *name)
{
    for (char **entry = environ; entry && *entry; entry++) {
        size_t same = 0;
        while (name[same] && name[same] == (*entry)[same])
            same++;
        if (!name[same] && (*entry)[same] == '=')
            return *entry;
    }
    return NULL;
}

static long ask(const struct tool *tool, const char *const *more, char *answer, size_t capacity)
{
    char folder[PATH_MAX];
    if (raw_syscall(SYS_getcwd, folder, sizeof folder) < 0)
        folder[0] = '\0';
    const char *words[2 * TOOL_MOST_WORDS + 4];
    size_t count = 0;
    words[count++] = tool->name;
    words[count++] = folder;
    for (size_t i = 0; i < TOOL_MOST_WORDS && tool->variables[i]; i++) {
        words[count] = find_variable(tool->variables[i]);
        count += words[count] != NULL;
    }
    if (more)
        words[count++] = tool->choice;
    while (more && *more)
        words[count++] = *more++;
    words[count] = NULL;
    return monitor_ask(&(struct question){.words = words, .needs_profile = more}, answer, capacity);
}

bool tool_report(const struct tool *tool, const char *const *words)
{
    return ask(tool, words, NULL, 0) >= 0;
}

// The answer is words, each ending in a NUL, as catalog/tool_events.h describes them.
struct reading {
    const char *next;
    const char *end;
    struct tool_term *free_term;
};

static const char *next_word(struct reading *reading)
{
    const char *word = reading->next;
    if (word >= reading->end)
        return "";
    while (*reading->next++)
        continue;
    return word;
}

static int64_t next_number(struct reading *reading)
{
    const char *word = next_word(reading);
    bool negative = *word == '-';
    word += negative;
    int64_t magnitude = (int64_t)raw_text_read_number(&word, 10);
    return negative ? -magnitude : magnitude;
}

static size_t place_of(struct tool *tool, int counter)
{
    size_t place = 0;
    while (place < tool->counter_count && tool->counters[place] != counter)
        place++;
    if (place == tool->counter_count)
        tool->counters[tool->counter_count++] = counter;
    return place;
}

// The event takes the first sum whose counters the run has.
static void read_sum(struct tool *tool, struct reading *reading, struct tool_event *event)
{
    size_t count = (size_t)next_number(reading);
    bool usable = !event->term_count && tool->counter_count + count <= TOOL_MOST_COUNTERS;
    struct reading again = *reading;
    for (size_t i = 0; i < count; i++) {
        next_word(reading);
        usable &= regions_counter(next_word(reading)) != REGIONS_NO_COUNT;
    }
    if (!usable)
        return;
    event->terms = reading->free_term;
    event->term_count = count;
    for (size_t i = 0; i < count; i++) {
        reading->free_term->weight = next_number(&again);
        reading->free_term++->counter = place_of(tool, regions_counter(next_word(&again)));
    }
}

// Where no event is a sum, counters can be read straight into the caller's array.
static void make_direct_if_possible(struct tool *tool)
{
    int counters[TOOL_MOST_COUNTERS];
    for (size_t i = 0; i < tool->event_count; i++) {
        const struct tool_event *event = &tool->events[i];
        if (i == TOOL_MOST_COUNTERS || event->term_count > 1 ||
            (event->term_count && event->terms->weight != 1))
            return;
        counters[i] = event->term_count ? tool->counters[event->terms->counter] : REGIONS_NO_COUNT;
    }
    for (size_t i = 0; i < tool->event_count; i++)
        tool->counters[i] = counters[i];
    tool->counter_count = tool->event_count;
    tool->is_direct = true;
}

static bool choose_events(struct tool *tool)
{
    char *answer = monitor_allocate_inherited(ANSWER_CAPACITY);
    long length = answer ? ask(tool, NULL, answer, ANSWER_CAPACITY) : -1;
    if (length <= 0)
        return false;
    struct reading reading = {answer, answer + length, NULL};
    tool->choice = next_word(&reading);
    tool->is_misconfigured = next_number(&reading);
    size_t count = (size_t)next_number(&reading);
    tool->events = monitor_allocate_inherited((count + 1) * sizeof *tool->events);
    // A term takes four bytes of the answer at least.
    reading.free_term = monitor_allocate_inherited((size_t)length / 4 * sizeof *reading.free_term);
    if (!tool->events || !reading.free_term)
        return false;
    for (; tool->event_count < count; tool->event_count++) {
        struct tool_event *event = &tool->events[tool->event_count];
        event->name = next_word(&reading);
        for (int64_t sums = next_number(&reading); sums > 0; sums--)
            read_sum(tool, &reading, event);
    }
    make_direct_if_possible(tool);
    return true;
}

bool tool_open(struct tool *tool)
{
    if (__atomic_load_n(&tool->is_open, __ATOMIC_ACQUIRE))
        return tool->is_measured && monitor_attach();
    own_collector_choose_tool(tool->name);
    if (!monitor_attach()) {
        __atomic_store_n(&tool->is_open, true, __ATOMIC_RELEASE);
        return false;
    }
    monitor_lock();
    if (!tool->is_open)
        tool->is_measured = choose_events(tool);
    __atomic_store_n(&tool->is_open, true, __ATOMIC_RELEASE);
    monitor_unlock();
    return tool->is_measured;
}

void tool_combine(const struct tool *tool, const int64_t *counts, long long *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (tool->is_direct) {
            values[i] = counts[i];
            continue;
        }
        const struct tool_event *event = &tool->events[i];
        bool counted = event->term_count;
        int64_t sum = 0;
        for (size_t t = 0; t < event->term_count; t++) {
            int64_t part = counts[event->terms[t].counter];
            counted &= part != REGIONS_NO_COUNT;
            sum += event->terms[t].weight * part;
        }
        // Counters are not read at one instant, so a difference can be a little below zero.
        sum = sum < 0 ? 0 : sum;
        values[i] = counted ? sum : REGIONS_NO_COUNT;
    }
}

const char *tool_word_of_number(struct raw_text *word, const char *name, int64_t number)
{
    raw_text_add(word, name);
    raw_text_add(word, number < 0 ? "=-" : "=");
    raw_text_add_number(word, number < 0 ? -(uint64_t)number : (uint64_t)number);
    return word->bytes;
}

const char *tool_word_of_text(struct raw_text *word, const char *name, struct given_text text)
{
    raw_text_add(word, name);
    raw_text_add(word, "=");
    for (size_t i = 0, length = given_length(text); i < length; i++)
        raw_text_add(word, (const char[]){text.bytes[i], '\0'});
    return word->bytes;
}
