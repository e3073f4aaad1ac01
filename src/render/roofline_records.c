// The roofline and the memory traffic as JSON objects.
#include <math.h>

#include "base/cleanup.h"
#include "render/machine_json.h"
#include "render/roofline.h"

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

static json_t *record_point(const struct analysis *analysis, const struct roofline_point *point)
{
    static const char *const kinds[] = {
        [POINT_RUN] = "run", [POINT_FUNCTION] = "function", [POINT_REGION] = "region"};
    const struct code_row *function = point->function;
    bool dram = reading_is_present(point->dram_bytes);
    struct reading bytes = dram ? point->dram_bytes : point->core_bytes;
    bool has_bytes = reading_is_present(bytes);
    json_t *object = json_object();
    set(object, "kind", json_string(kinds[point->kind]));
    set(object, "name", value_text(point->name));
    set(object, "file",
        value_text(function ? analysis->profile->files.items[function->file].path : NULL));
    set(object, "line",
        value_integer_if(function && function->line, function ? function->line : 0));
    set(object, "seconds", value_real(point->seconds));
    set(object, "precision", json_string(point->precision));
    set(object, "flops", value_number(point->flops));
    set(object, "flops_source", json_string(reading_source_name(point->flops.source)));
    set(object, "core_bytes", value_number(point->core_bytes));
    set(object, "dram_bytes", value_number(point->dram_bytes));
    set(object, "bytes_of", value_text(!has_bytes ? NULL : dram ? "dram" : "core"));
    set(object, "flops_per_byte", value_real(point->intensity));
    set(object, "flops_per_second", value_real(point->flop_rate));
    set(object, "peak_flops_per_second", value_real(point->peak));
    set(object, "percent_of_peak", value_real(100 * point->flop_rate / point->peak));
    set(object, "bound", value_text(bound_name(point->bound)));
    set(object, "level", value_text(point->level ? point->level->name : NULL));
    set(object, "roof_flops_per_second", value_real(point->limit));
    set(object, "percent_of_roof", value_real(100 * point->flop_rate / point->limit));
    set(object, "most_speedup",
        value_real(point->bound ? fmax(point->next_limit / point->flop_rate, 1) : NAN));
    set(object, "estimate", json_boolean(point->flops.estimate || (has_bytes && bytes.estimate)));
    set(object, "partial", json_boolean(point->flops.partial || (has_bytes && bytes.partial)));
    set(object, "translated", json_boolean(analysis->translated));
    set(object, "reason", value_text(bytes.reason));
    return object;
}

void records_of_points(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (point, &analysis->roofline.points)
        record_emit(sink, record_point(analysis, point));
}

// Each roof also has `per_busy_core`, which the points' rates compare with.
static json_t *record_roofs(const struct roofline *roofline)
{
    if (!roofline->roofs)
        return json_null();
    json_t *roofs = value_roofs(roofline->roofs);
    size_t flops = 0, bytes = 0;
    array_for_each (roof, roofline->roofs) {
        json_t *list =
            json_object_get(roofs, roof->vector_bits ? "flops_per_second" : "bytes_per_second");
        set(json_array_get(list, roof->vector_bits ? flops++ : bytes++), "per_busy_core",
            value_real(roofline_rate(roofline, roof)));
    }
    return roofs;
}

json_t *record_roofline(const struct analysis *analysis)
{
    const struct roofline *roofline = &analysis->roofline;
    struct reading lack = roofline_lack(analysis);
    json_t *object = json_object(), *points = json_array();
    array_for_each (point, &roofline->points)
        json_array_append_new(points, record_point(analysis, point));
    set(object, "reason", value_text(lack.reason));
    set(object, "remedy", value_text(lack.remedy));
    set(object, "busy_cores", value_real(roofline->busy_cores));
    set(object, "percent_of_machine_peak", value_real(100 * roofline->machine_share));
    set(object, "roofs", record_roofs(roofline));
    set(object, "points", points);
    return object;
}

static json_t *record_host(const struct analysis *analysis, const struct host_traffic *host)
{
    json_t *object = json_object();
    set(object, "host", value_text(analysis->profile->hosts.items[host->host].name));
    json_object_update_new(object, value_traffic(&host->traffic));
    return object;
}

void records_of_memory(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (host, &analysis->memory.hosts)
        record_emit(sink, record_host(analysis, host));
}

void records_of_channels(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (host, &analysis->memory.hosts) {
        CLEANUP(value_cleanup) json_t *record = record_host(analysis, host);
        const json_t *channels = json_object_get(record, "channels");
        for (size_t i = 0; i < json_array_size(channels); i++) {
            json_t *channel = json_array_get(channels, i);
            json_object_set(channel, "host", json_object_get(record, "host"));
            sink->take(sink, channel);
        }
    }
}
