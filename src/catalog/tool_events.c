#include "catalog/tool_events.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/printable.h"
#include "catalog/contents.h"

enum {
    MOST_VARIED_INPUTS = 6
};

void tool_events_deinit(struct tool_events *events)
{
    array_deinit(&events->list);
    arena_deinit(&events->arena);
}

static const char *keep_line(struct tool_events *events, const char *text)
{
    return arena_keep(&events->arena, printable_copy(text));
}

struct tool_event *tool_events_add(struct tool_events *events, const struct catalog *catalog,
                                   const char *name)
{
    struct tool_event *event = array_push(&events->list);
    array_for_each (item, catalog_definitions(catalog)) {
        if (strcasecmp((*item)->name, name) == 0) {
            *event = (struct tool_event){(*item)->name, (*item)->title, (*item)->name, ""};
            return event;
        }
    }
    struct error *error = catalog_unknown_name(catalog, "event", name);
    *event =
        (struct tool_event){keep_line(events, name), "", "", keep_line(events, error->message)};
    error_destroy(error);
    return event;
}

struct error *tool_events_take_set(struct tool_events *events, const struct catalog *catalog,
                                   const char *name)
{
    array_for_each (set, catalog_sets(catalog))
        name = strcasecmp((*set)->name, name) == 0 ? (*set)->name : name;
    const struct event_set *set;
    TRY(catalog_find_set(catalog, name, &set));
    events->set = set->name;
    events->list.count = 0;
    array_for_each (entry, &set->events) {
        const struct definition *definition = catalog_find(catalog, *entry);
        *array_push(&events->list) =
            (struct tool_event){*entry, definition ? definition->title : "", *entry, ""};
    }
    return NULL;
}

bool tool_events_blame(struct tool_events *events, struct error *error)
{
    if (!error)
        return false;
    events->problem = events->problem ?: keep_line(events, error->message);
    error_destroy(error);
    return true;
}

name_list tool_events_counted(struct tool_events *events)
{
    name_list names = {0};
    array_for_each (event, &events->list) {
        if (!events->set && *event->counted)
            name_list_add(&names, event->counted);
    }
    arena_keep(&events->arena, names.items);
    return names;
}

const char *tool_events_pack(struct tool_events *events)
{
    CLEANUP(name_list_deinit) name_list fields = {0};
    *array_push(&fields) = events->set ?: "";
    *array_push(&fields) = events->domain ?: "";
    *array_push(&fields) = events->problem ?: "";
    array_for_each (event, &events->list) {
        *array_push(&fields) = event->name;
        *array_push(&fields) = event->title;
        *array_push(&fields) = event->counted;
        *array_push(&fields) = event->why_not;
    }
    return name_list_join(&fields, "\n", &events->arena);
}

static const char *next_field(char **rest)
{
    return strsep(rest, "\n") ?: "";
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

void tool_events_unpack(struct tool_events *events, const char *packed)
{
    char *rest = arena_keep(&events->arena, text_copy(packed));
    events->set = unless_empty(next_field(&rest));
    events->domain = unless_empty(next_field(&rest));
    events->problem = unless_empty(next_field(&rest));
    while (rest) {
        struct tool_event *event = array_push(&events->list);
        event->name = next_field(&rest);
        event->title = next_field(&rest);
        event->counted = next_field(&rest);
        event->why_not = next_field(&rest);
    }
}

// A formula's weights are found by trying it on made-up counts.
struct trial {
    const name_list *inputs;
    unsigned missing; // a bit for each input
    size_t raised;    // the input that is one greater, if it is in range
};

// The first inputs are the largest, so that differences are positive.
static long double made_up_count(size_t input)
{
    return ldexpl(1, 52 - 4 * (int)input);
}

static bool look_up(void *context, const struct term *term, struct reading *reading)
{
    const struct trial *trial = context;
    for (size_t i = 0; i < trial->inputs->count; i++) {
        if (strcmp(trial->inputs->items[i], term->text) == 0 && !(trial->missing >> i & 1)) {
            *reading = reading_of(made_up_count(i) + (i == trial->raised), READING_EXACT);
            return true;
        }
    }
    return false;
}

// Adds the words of a sum, unless the formula is none without the missing inputs.
static bool add_sum(const struct catalog *catalog, const char *name, struct trial trial,
                    name_list *words, struct arena *arena)
{
    trial.raised = SIZE_MAX;
    struct reading base = catalog_evaluate(catalog, name, look_up, &trial);
    size_t start = words->count;
    array_push(words);
    long double total = 0;
    for (trial.raised = 0; trial.raised < trial.inputs->count; trial.raised++) {
        long double weight =
            roundl(catalog_evaluate(catalog, name, look_up, &trial).value - base.value);
        if (weight == 0)
            continue;
        total += weight * made_up_count(trial.raised);
        *array_push(words) = arena_format(arena, "%.0Lf", weight);
        *array_push(words) = trial.inputs->items[trial.raised];
    }
    size_t terms = (words->count - start) / 2;
    words->items[start] = arena_format(arena, "%zu", terms);
    if (base.reason || !terms || total != base.value)
        words->count = start;
    return words->count > start;
}

void tool_events_write_sums(const struct tool_events *events, const struct catalog *catalog,
                            FILE *out)
{
    fprintf(out, "%zu%c", events->list.count, '\0');
    array_for_each (event, &events->list) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        CLEANUP(name_list_deinit) name_list inputs = {0};
        CLEANUP(name_list_deinit) name_list words = {0};
        if (*event->counted)
            catalog_inputs(catalog, event->counted, &inputs);
        inputs.count = MIN_OF(inputs.count, (size_t)MOST_VARIED_INPUTS);
        size_t sums = 0;
        for (unsigned missing = 0; missing + 1 < 1U << inputs.count; missing++)
            sums += add_sum(catalog, event->counted, (struct trial){&inputs, missing, 0}, &words,
                            &arena);
        fprintf(out, "%s%c%zu%c", event->name, '\0', sums, '\0');
        array_for_each (word, &words)
            fprintf(out, "%s%c", *word, '\0');
    }
}
