#include "older/hpm/events.h"

#include <ctype.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/text.h"

#define BLANKS " \t\f"
// Spreadsheets, and the guide's own description of the format, put these between fields.
#define SEPARATORS BLANKS ";,\""

enum {
    COUNTERS = 8
};

struct event_file {
    struct tool_events *events;
    const struct catalog *catalog;
    unsigned line;
    unsigned line_of_counter[COUNTERS];
};

// Splits off the next word, which is empty at the end.
static char *next_word(char **rest, const char *separators)
{
    char *word = *rest + strspn(*rest, separators);
    *rest = word + strcspn(word, separators);
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

const char *hpm_setting(const char *name, struct arena *arena)
{
    const char *value = getenv(name);
    char *text = NULL;
    error_destroy(data_text_read("HPM_flags.env", arena, &text));
    for (char *line; text && (line = data_next_line(&text));) {
        const char *word = next_word(&line, BLANKS "=");
        if (strcmp(word, "export") == 0 || strcmp(word, "setenv") == 0)
            word = next_word(&line, BLANKS "=");
        if (strcasecmp(word, name) == 0)
            value = line + strspn(line, BLANKS "=");
    }
    value = value ? text_trim(arena_keep(arena, text_copy(value)), BLANKS "\r\"'") : "";
    return *value ? value : NULL;
}

static bool read_number(const char *word, unsigned *number)
{
    *number = (unsigned)MIN_OF(strtoul(word, NULL, 10), UINT_MAX);
    return *word && !word[strspn(word, "0123456789")];
}

static struct error *claim_counter(struct event_file *file, const char *word, unsigned *counter)
{
    if (!read_number(word, counter))
        return error_create("expected COUNTER NUMBER NAME# DESCRIPTION#, not '%.40s'", word);
    if (*counter >= COUNTERS)
        return error_create("there is no counter %.40s; they are 0 to %d", word, COUNTERS - 1);
    if (file->line_of_counter[*counter])
        return error_create("counter %u is used twice, on line %u and line %u", *counter,
                            file->line_of_counter[*counter], file->line);
    file->line_of_counter[*counter] = file->line;
    return NULL;
}

// The name decides, since numbers differ from one POWER processor to the next.
static struct error *add_event(struct event_file *file, unsigned counter, char *rest,
                               const char *title)
{
    unsigned number;
    const char *name = next_word(&rest, SEPARATORS);
    bool has_number = read_number(name, &number);
    if (has_number)
        name = next_word(&rest, SEPARATORS);
    if (!*name && !has_number)
        return error_create("counter %u has no event", counter);
    if (!*name) {
        const struct definition *definition;
        TRY(catalog_find_power_event(file->catalog, counter, number, &definition));
        name = definition->name;
    }
    struct tool_event *event = tool_events_add(file->events, file->catalog, name);
    event->title = *title ? title : event->title;
    return NULL;
}

static struct error *read_line(struct event_file *file, char *line)
{
    char *rest = strsep(&line, "#");
    char *title = line ? text_trim(strsep(&line, "#"), SEPARATORS) : "";
    const char *first = next_word(&rest, SEPARATORS);
    if (!*first)
        return NULL;
    bool is_alone = !rest[strspn(rest, SEPARATORS)];
    if (file->events->set)
        return error_create("a set must be alone in the file");
    if (is_alone && !file->events->list.count)
        return tool_events_take_set(file->events, file->catalog, first);
    unsigned counter;
    TRY(claim_counter(file, first, &counter));
    for (char *c = title; *c; c++)
        *c = iscntrl((unsigned char)*c) ? ' ' : *c;
    return add_event(file, counter, rest, title);
}

static struct error *read_file(struct tool_events *events, const struct catalog *catalog,
                               const char *path)
{
    struct event_file file = {events, catalog, .line = 1};
    char *text;
    TRY(data_text_read(path, &events->arena, &text));
    for (char *line; (line = data_next_line(&text)); file.line++)
        TRY(error_wrap(read_line(&file, line), "%s:%u", path, file.line));
    return events->list.count ? NULL : error_create("%s names no event", path);
}

void hpm_events_choose(struct tool_events *events, const struct catalog *catalog)
{
    static const char *const files[] = {"libHPMevents", "libHPM_events"};
    static const char *const variables[] = {"LIBHPM_EVENT_SET", "HPM_EVENT_SET", "HPM_EVENT_GROUP"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (access(files[i], F_OK) != 0)
            continue;
        if (!tool_events_blame(events, read_file(events, catalog, files[i])))
            return;
        events->set = NULL;
        events->list.count = 0;
    }
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *set = hpm_setting(variables[i], &events->arena);
        if (set && !tool_events_blame(events, error_wrap(tool_events_take_set(events, catalog, set),
                                                         "%s", variables[i])))
            return;
    }
    events->is_default = true;
    tool_events_blame(events, tool_events_take_set(events, catalog, HPM_DEFAULT_SET));
}
