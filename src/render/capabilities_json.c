// `fathom list --json` and `fathom doctor --json`.
#include "base/cleanup.h"
#include "render/capabilities.h"
#include "render/values.h"

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, value_text(text));
}

static json_t *verdict_of(const struct capability *capability)
{
    json_t *record = json_object();
    set_text(record, "description", capability->description);
    json_object_set_new(record, "available", json_boolean(capability->available));
    set_text(record, "reason", capability->reason);
    set_text(record, "remedy", capability->remedy);
    return record;
}

static json_t *record_of(const struct capability *capability)
{
    json_t *record = json_object();
    CLEANUP(name_list_deinit) name_list sources = reading_source_names(capability->sources);
    set_text(record, "name", capability->name);
    json_object_update_new(record, verdict_of(capability));
    json_object_set_new(record, "sources", value_texts(&sources));
    set_text(record, "unit", capability->unit);
    set_text(record, "formula", capability->formula);
    if (capability->contents) {
        struct arena arena = {0};
        name_list contents = {0};
        name_list_split(&contents, capability->contents, &arena);
        json_object_set_new(record, "members", value_texts(&contents));
        array_deinit(&contents);
        arena_deinit(&arena);
    }
    return record;
}

static void print(json_t *document, FILE *out)
{
    json_dumpf(document, out, JSON_ENSURE_ASCII | JSON_INDENT(2));
    fputc('\n', out);
    json_decref(document);
}

void render_capabilities_json(const struct capability_group *groups, size_t count, FILE *out)
{
    json_t *document = json_object();
    for (size_t i = 0; i < count; i++) {
        json_t *records = json_array();
        array_for_each (capability, &groups[i].capabilities)
            json_array_append_new(records, record_of(capability));
        json_object_set_new(document, groups[i].key, records);
    }
    print(document, out);
}

void render_checkup_json(const struct checkup *checkup, FILE *out)
{
    json_t *document = json_object(), *cores = json_array(), *checks = json_object();
    array_for_each (core, &checkup->cores)
        json_array_append_new(
            cores, json_pack("{so so so so}", "identity", value_text(core->identity), "mapping",
                             value_text(core->mapping), "description",
                             value_text(core->description), "pmu", value_text(core->pmu)));
    array_for_each (check, &checkup->checks)
        json_object_set_new(checks, check->name, verdict_of(check));
    set_text(document, "version", FATHOM_VERSION);
    set_text(document, "kernel", checkup->kernel);
    set_text(document, "architecture", checkup->architecture);
    json_object_set_new(document, "perf_event_paranoid",
                        value_integer_if(checkup->has_paranoid_level, checkup->paranoid_level));
    json_object_set_new(document, "cores", cores);
    set_text(document, "default_counters", checkup->default_counters);
    json_object_set_new(document, "checks", checks);
    json_object_set_new(document, "build_lacks", value_texts(&checkup->build_lacks));
    print(document, out);
}
