#include "catalog/controller_kinds.h"

#include "base/cleanup.h"
#include "catalog/contents.h"

enum {
    CACHE_LINE = 64,
    MOST_CHANNELS = 256,
};

static struct controller_event event_of(const struct data_section *section, const char *direction)
{
    CLEANUP_FREE char *alias = text_format("%s_alias", direction);
    CLEANUP_FREE char *wrong = text_format("wrong_%s", direction);
    return (struct controller_event){
        .alias = data_section_text(section, alias, NULL),
        .terms = data_section_text(section, direction, NULL),
        .wrong = data_section_text(section, wrong, NULL),
    };
}

static const char *mistake_in(const struct data_section *section,
                              const struct controller_kind *kind)
{
    if (strcmp(section->kind, "controller") != 0)
        return "expected [controller NAME]";
    if (!kind->pmu)
        return "'pmu' is missing";
    for (const struct controller_event *event = kind->events;
         event < kind->events + kind->event_count; event++) {
        if (!event->alias && !event->terms)
            return "it needs codes or an alias for 'read' and 'write', or else for 'total'";
        if (kind->channels > 1 &&
            (!event->terms || !strstr(event->terms, "event=") || !kind->event_step))
            return "several channels need an 'event_step', and codes with an event";
    }
    return kind->channels && kind->bytes > 0 ? NULL : "'channels' and 'bytes' cannot be 0";
}

static struct error *read_kind(void *context, const struct data_section *section)
{
    static const char *const keys[] = {
        "description", "note",        "pmu",         "match",       "guess",
        "channels",    "event_step",  "bytes",       "read",        "read_alias",
        "wrong_read",  "write",       "write_alias", "wrong_write", "total",
        "total_alias", "wrong_bytes", "memory",      NULL,
    };
    TRY(data_section_check_keys(section, keys));
    struct controller_kind kind = {
        .name = section->name,
        .description = data_section_text(section, "description", section->name),
        .memory = data_section_text(section, "memory", NULL),
        .note = data_section_text(section, "note", NULL),
        .pmu = data_section_text(section, "pmu", NULL),
        .match = data_section_text(section, "match", ""),
        .may_guess = strcmp(data_section_text(section, "guess", "yes"), "no") != 0,
        .bytes = CACHE_LINE,
        .events = {event_of(section, "total")},
        .event_count = 1,
    };
    if (!kind.events[0].alias && !kind.events[0].terms) {
        kind.events[0] = event_of(section, "read");
        kind.events[kind.event_count++] = event_of(section, "write");
    }
    double channels = 1, step = 0;
    TRY(data_section_number(section, "channels", MOST_CHANNELS, &channels));
    TRY(data_section_number(section, "event_step", UINT16_MAX, &step));
    TRY(data_section_number(section, "bytes", UINT32_MAX, &kind.bytes));
    TRY(data_section_number(section, "wrong_bytes", UINT32_MAX, &kind.wrong_bytes));
    kind.channels = (unsigned)channels;
    kind.event_step = (unsigned)step;
    const char *mistake = mistake_in(section, &kind);
    if (mistake)
        return data_error_at(section, section->line, error_create("%s", mistake));
    *array_push((controller_kind_list *)context) = kind;
    return NULL;
}

struct error *controller_kinds_read(const struct catalog *catalog, struct arena *arena,
                                    controller_kind_list *kinds)
{
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    for (size_t i = catalog->folders.count; i-- > 0;)
        TRY(data_folder_read(arena_format(arena, "%s/memory", catalog->folders.items[i]), arena,
                             &files));
    return data_files_parse(&files, arena, read_kind, kinds);
}
