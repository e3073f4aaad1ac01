#include "older/perfsuite/counts.h"

#include <math.h>

#include "older/perfsuite/report.h"

const char counts_unlisted[] = "the report does not have it";

void counts_deinit(struct counts *counts)
{
    array_deinit(&counts->events);
    array_deinit(&counts->others);
    arena_deinit(&counts->arena);
}

struct reading counts_find(const struct counts *counts, const char *name)
{
    const reading_list *lists[] = {&counts->events, &counts->others};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        array_for_each (each, lists[i]) {
            if (strcasecmp(each->name, name) == 0)
                return each->reading;
        }
    }
    return reading_absent(counts_unlisted, NULL);
}

static struct error *read_number(struct counts *counts, const xmlNode *node,
                                 struct reading *reading)
{
    *reading = reading_absent(counts_unlisted, NULL);
    const char *text = xml_text(node, &counts->arena);
    if (!text)
        return NULL;
    char *end;
    long double value = strtold(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        return xml_error_at(
            node, error_create("%s holds '%.40s', not a number from 0 up", node->name, text));
    *reading = reading_of(value, READING_HARDWARE);
    return NULL;
}

static bool has_value(struct counts *counts, const xmlNode *node, const char *attribute,
                      const char *value)
{
    return strcasecmp(xml_attribute(node, attribute, &counts->arena) ?: "", value) == 0;
}

static struct error *read_event(struct counts *counts, const xmlNode *node)
{
    struct arena *arena = &counts->arena;
    struct named_reading event = {.name = xml_attribute(node, "name", arena)};
    if (!event.name)
        return xml_error_at(node, error_create("the event has no name"));
    if (xml_is(node, "absentevent")) {
        event.reading = reading_absent(xml_attribute(node, "reason", arena) ?: "it was not counted",
                                       xml_attribute(node, "remedy", arena));
    } else {
        TRY(read_number(counts, node, &event.reading));
        event.reading.estimate = has_value(counts, node, "estimate", "yes");
        event.reading.partial = has_value(counts, node, "partial", "yes");
    }
    *array_push(&counts->events) = event;
    return NULL;
}

static void add_other(struct counts *counts, const char *name, struct reading reading)
{
    *array_push(&counts->others) = (struct named_reading){name, reading};
}

static struct reading seconds_of_ticks(struct reading ticks, struct reading mhz)
{
    if (!ticks.reason && (mhz.reason || mhz.value == 0))
        return reading_absent("the report has no clock speed", NULL);
    return reading_derive(ticks.value / (mhz.value * 1e6L), ticks, mhz);
}

// PerfSuite's cputime is not that of the counted interval, so it took the cycles instead.
static struct error *read_cpu_seconds(struct counts *counts, struct reading mhz,
                                      struct reading *seconds)
{
    const char *generator = xml_attribute(counts->report, "generator", &counts->arena) ?: "";
    *seconds = seconds_of_ticks(counts_find(counts, "PAPI_TOT_CYC"), mhz);
    if (!seconds->reason && !strstr(generator, REPORT_GENERATOR))
        return NULL;
    struct reading system;
    TRY(read_number(counts, xml_find(counts->report, "usertime"), seconds));
    TRY(read_number(counts, xml_find(counts->report, "systemtime"), &system));
    seconds->value += system.value;
    return NULL;
}

static struct error *read_others(struct counts *counts)
{
    struct reading mhz, wall, cpu;
    const xmlNode *wallclock = xml_find(counts->report, "wallclock");
    TRY(read_number(counts, xml_find(counts->report, "clockspeed"), &mhz));
    TRY(read_number(counts, wallclock, &wall));
    TRY(read_cpu_seconds(counts, mhz, &cpu));
    add_other(counts, "mhz", mhz);
    add_other(counts, "cpusecs", cpu);
    add_other(counts, "wallsecs",
              has_value(counts, wallclock, "units", "ticks") ? seconds_of_ticks(wall, mhz) : wall);
    xml_for_each (cache, xml_find(counts->report, "cacheinfo")) {
        const char *level = xml_attribute(cache, "level", &counts->arena);
        struct reading size;
        TRY(read_number(counts, xml_find(cache, "linesize"), &size));
        if (level && !size.reason && !has_value(counts, cache, "type", "instruction"))
            add_other(counts, arena_format(&counts->arena, "l%scacheline", level), size);
    }
    return NULL;
}

struct error *counts_read(struct counts *counts, const xmlNode *report)
{
    counts->report = report;
    const xmlNode *data = xml_find(report, "hwpceventdata");
    if (!data)
        return xml_error_at(report, error_create("the report has no hwpceventdata"));
    xml_for_each (node, data) {
        if (xml_is(node, "hwpcevent") || xml_is(node, "absentevent"))
            TRY(read_event(counts, node));
    }
    return read_others(counts);
}
