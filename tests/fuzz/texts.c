// What users write: formulas, data files, event lists and rules.
#include "analysis/compare/rules.h"
#include "base/cleanup.h"
#include "catalog/controller_kinds.h"
#include "catalog/launchers.h"
#include "fuzz.h"
#include "older/hpm/events.h"
#include "older/perfsuite/event_list.h"
#include "sources/event_name.h"

static struct reading any_reading(void *context, const struct term *term)
{
    (void)context;
    size_t length = strlen(term->text);
    return length % 5 ? reading_of(length % 5 - 1, READING_EXACT) : reading_absent("none", NULL);
}

static bool look_up(void *context, const struct term *term, struct reading *reading)
{
    *reading = any_reading(context, term);
    return strlen(term->text) % 3;
}

void fuzz_formula(struct input input)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct formula *formula;
    if (accepted(formula_parse(input.bytes, "input", &arena, &formula)))
        formula_evaluate(formula, any_reading, NULL);
}

void fuzz_metrics(struct input input)
{
    file_put("metrics/input.ini", input);
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    if (!accepted(catalog_load_folders((const char *[]){FATHOM_DATA_DIR, "metrics"}, 2, &catalog)))
        return;
    array_for_each (definition, catalog_definitions(catalog)) {
        if (!strstr((*definition)->origin, "input.ini"))
            continue;
        CLEANUP(name_list_deinit) name_list inputs = {0};
        catalog_inputs(catalog, (*definition)->name, &inputs);
        catalog_evaluate(catalog, (*definition)->name, look_up, NULL);
    }
}

void fuzz_cpus(struct input input)
{
    file_put("data/cpus/input.ini", input);
    CLEANUP(cpu_mappings_deinit) struct cpu_mappings mappings = {0};
    if (accepted(cpu_mappings_init(&mappings, usual_catalog())))
        cpu_mapping_rule(cpu_mappings_match(&mappings, "intel-06-55", "cpu"), "flops");
}

void fuzz_controllers(struct input input)
{
    file_put("data/memory/input.ini", input);
    CLEANUP(arena_deinit) struct arena arena = {0};
    controller_kind_list kinds = {0};
    accepted(controller_kinds_read(usual_catalog(), &arena, &kinds));
    array_deinit(&kinds);
}

void fuzz_launchers(struct input input)
{
    file_put("data/launchers/input.ini", input);
    CLEANUP(launchers_deinit) struct launchers launchers = {0};
    if (accepted(launchers_init(&launchers, usual_catalog())))
        launchers_include(&launchers, "/usr/bin/mpirun");
}

static void use_events(struct tool_events *events)
{
    CLEANUP_FCLOSE FILE *nowhere = fopen("/dev/null", "we");
    CLEANUP(tool_events_deinit) struct tool_events copy = {0};
    tool_events_counted(events);
    tool_events_write_sums(events, usual_catalog(), nowhere);
    tool_events_unpack(&copy, tool_events_pack(events));
}

void fuzz_hpm_events(struct input input)
{
    file_put("libHPMevents", input);
    file_put("HPM_flags.env", input);
    CLEANUP(tool_events_deinit) struct tool_events events = {0};
    hpm_events_choose(&events, usual_catalog());
    use_events(&events);
}

void fuzz_perfsuite_events(struct input input)
{
    file_put("events.xml", input);
    setenv("PS_HWPC_CONFIG", "events.xml", true);
    CLEANUP(tool_events_deinit) struct tool_events events = {0};
    event_list_choose(&events, usual_catalog());
    use_events(&events);
}

void fuzz_event_name(struct input input)
{
    static struct cores cores;
    if (!cores.kinds.count) {
        cores_init(&cores);
        accepted(cores_identify(&cores, usual_catalog()));
    }
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list names = {0};
    name_list_split(&names, input.bytes, &arena);
    array_for_each (name, &names)
        accepted(event_encode(*name, &cores.kinds.items[0], &(struct event_code){0}));
}

void fuzz_rule(struct input input)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct rule rule = {0};
    size_t mistake = 0;
    if (!accepted(rule_parse(input.bytes, &arena, &rule, &mistake)) && mistake > input.size)
        abort();
}
