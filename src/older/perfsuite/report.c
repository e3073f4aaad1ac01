#include "older/perfsuite/report.h"

#include <pwd.h>
#include <time.h>

#include "base/cleanup.h"
#include "catalog/formula.h"
#include "older/perfsuite/machine.h"
#include "render/simulation.h"

// libiberty's, whose header is not installed.
int md5_stream(FILE *stream, void *digest);

static void add_checksum(xmlNode *command, const char *program)
{
    _Alignas(uint32_t) unsigned char digest[16];
    CLEANUP_FCLOSE FILE *file = fopen(program, "re");
    if (!file || md5_stream(file, digest) != 0)
        return;
    char text[2 * sizeof digest + 1];
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(&text[2 * i], 3, "%02x", digest[i]);
    xml_set(command, "md5sum", text);
}

static void add_times(xmlNode *execution, const struct report_source *source)
{
    struct reading wall = subject_reading(source->subject, "wall_seconds");
    struct reading cpu = subject_reading(source->subject, "cpu_seconds");
    if (reading_is_present(wall))
        xml_set(xml_add_text(execution, "wallclock", "%.9Lf", wall.value), "units", "seconds");
    if (!reading_is_present(cpu))
        return;
    xmlNode *times = xml_set(xml_add(execution, "cputime"), "units", "seconds");
    struct reading system = subject_reading(source->subject, "system_seconds");
    bool is_split = reading_is_present(system) && system.value <= cpu.value;
    long double system_seconds = is_split ? system.value : 0;
    xmlNode *user = xml_add_text(times, "usertime", "%.9Lf", cpu.value - system_seconds);
    xmlNode *kernel = xml_add_text(times, "systemtime", "%.9Lf", system_seconds);
    // A thread's clock knows only the sum, and readers expect both numbers.
    if (!is_split) {
        xml_set(user, "includes", "systemtime");
        xml_set(kernel, "includedin", "usertime");
    }
}

static void add_execution(xmlNode *report, const struct report_source *source)
{
    const struct profile *profile = source->analysis->profile;
    const struct profile_process *process = &profile->processes.items[source->process];
    xmlNode *execution = xml_add(report, "executioninfo");
    char text[256] = "";
    strftime(text, sizeof text, "%a %b %d %H:%M:%S %Y", localtime(&(time_t){time(NULL)}));
    xml_add_text(execution, "date", "%s", text);
    xml_add_text(execution, "hostname", "%s", profile->hosts.items[process->host].name);
    if (getdomainname(text, sizeof text) == 0)
        xml_add_text(execution, "domainname", "%s", text);
    xml_add_text(execution, "pid", "%d", process->pid);
    xml_add_text(execution, "thread", "%d", source->thread);
    const struct passwd *user = getpwuid(getuid());
    snprintf(text, sizeof text, "%u", getuid());
    xml_add_text(execution, "username", "%s", user ? user->pw_name : text);
    xmlNode *command = xml_add_text(execution, "command", "%s", basename(process->program));
    if (source->with_checksum)
        add_checksum(command, process->program);
    if (source->annotation)
        xml_add_text(execution, "annotation", "%s", source->annotation);
    add_times(execution, source);
    machine_describe(execution);
}

// Returns whether its count was scaled up.
static bool add_event(xmlNode *data, const struct report_source *source,
                      const struct tool_event *event)
{
    struct reading reading = subject_tool_event(source->subject, event);
    xmlNode *node = reading.reason ? xml_add(data, "absentevent")
                                   : xml_add_text(data, "hwpcevent", "%.0Lf", reading.value);
    xml_set(node, "name", event->name);
    xml_set(node, "type", strncasecmp(event->name, "PAPI_", 5) == 0 ? "preset" : "native");
    if (reading.reason) {
        xml_set(node, "reason", reading.reason);
        if (reading.remedy)
            xml_set(node, "remedy", reading.remedy);
        return false;
    }
    const struct definition *definition = catalog_find(source->analysis->catalog, event->counted);
    bool derived = definition && definition->formula && definition->formula->node_count > 1;
    xml_set(node, "derived", derived ? "yes" : "no");
    xml_set(node, "source", reading_source_name(reading.source));
    if (reading.estimate)
        xml_set(node, "estimate", "yes");
    if (reading.partial)
        xml_set(node, "partial", "yes");
    return reading.estimate && reading.source == READING_HARDWARE;
}

static void add_notes(xmlNode *report, const struct report_source *source)
{
    const struct profile *profile = source->analysis->profile;
    if (source->events->problem)
        xml_add_text(report, "note", "%s; the default was used", source->events->problem);
    if (profile->processes.items[source->process].translated)
        xml_add_text(report, "note",
                     "counts are exact unless marked as estimates; times include the cost of "
                     "translation");
    CLEANUP(page_deinit) struct page page = {0};
    const char *estimates = words_estimates_of_tools(&page, source->analysis);
    if (estimates)
        xml_add_text(report, "note", "%s", estimates);
    if (source->region && region_is_short(source->region))
        xml_add_text(report, "note",
                     "a start and a suspend cost %.0f ns, and %.1f%% of the time is fathom's",
                     1e9 * region_pair_cost(source->region),
                     region_overhead_percent(source->region));
    array_for_each (note, &profile->notes) {
        if (note->kind != PROFILE_NOTE_SLOWDOWN &&
            (!note->process || note->process == source->process))
            xml_add_text(report, "note", "%s%s",
                         note->kind == PROFILE_NOTE_NATIVE ? "it ran natively: " : "",
                         note->message);
    }
}

xmlDoc *report_create(const struct report_source *source)
{
    CLEANUP_FREE char *generator = text_format("%s (" REPORT_GENERATOR " %s)", source->collector,
                                               source->analysis->profile->run.fathom_version);
    xmlNode *report = xml_create("hwpcreport");
    xml_set(xml_set(xml_set(report, "version", "1.0"), "generator", generator), "mode", "count");
    add_execution(report, source);
    xmlNode *data = xml_add(report, "hwpceventdata");
    xml_set(xml_set(data, "class", "PAPI"), "domain", source->events->domain ?: "user");
    bool multiplexed = false;
    array_for_each (event, &source->events->list)
        multiplexed |= add_event(data, source, event);
    xml_set(data, "multiplexed", multiplexed ? "yes" : "no");
    add_notes(report, source);
    return report->doc;
}
