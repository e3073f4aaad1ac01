// The roofline and the memory traffic as JSON objects.
#include <math.h>

#include "base/cleanup.h"
#include "render/machine_json.h"
#include "render/roofline.h"

static json_t *value_source(struct reading reading)
{
    return value_text(reading_is_present(reading) ? reading_source_name(reading.source) : NULL);
}

static json_t *record_levels(const struct roofline_point *point)
{
    json_t *levels = json_array();
    for (enum traffic_level level = 0; level < TRAFFIC_LEVELS; level++) {
        const struct level_traffic *traffic = &point->levels[level];
        if (!reading_is_present(traffic->bytes))
            continue;
        json_t *object = json_object();
        value_set(object, "level", json_string(traffic_level_name(level)));
        value_set(object, "bytes", value_number(traffic->bytes));
        value_set(object, "source", value_source(traffic->bytes));
        value_set(object, "estimate", json_boolean(traffic->bytes.estimate));
        value_set(object, "flops_per_byte",
                  value_real((double)point->flops.value / (double)traffic->bytes.value));
        value_set(object, "percent_of_roof",
                  value_real(isnan(point->peak) ? NAN : 100 * (point->flop_rate / traffic->limit)));
        json_array_append_new(levels, object);
    }
    return levels;
}

json_t *record_point(const struct analysis *analysis, const struct roofline_item *item)
{
    const struct roofline_point placed = roofline_point_of(analysis, item), *point = &placed;
    static const char *const kinds[] = {[POINT_RUN] = "run",
                                        [POINT_FUNCTION] = "function",
                                        [POINT_REGION] = "region",
                                        [POINT_LOOP] = "loop"};
    const struct code_row *code = point->code;
    bool dram = point->is_placed_by_dram;
    struct reading bytes = dram ? point->dram_bytes : point->core_bytes;
    bool has_bytes = reading_is_present(bytes);
    json_t *object = json_object();
    value_set(object, "kind", json_string(kinds[point->kind]));
    value_set(object, "name", value_text(point->name));
    value_set(object, "file",
              value_text(code ? analysis->profile->files.items[code->file].path : NULL));
    value_set(object, "line", value_integer_if(code && code->line, code ? code->line : 0));
    value_set(object, "seconds", value_real(point->seconds));
    value_set(object, "precision", json_string(point->precision));
    value_set(object, "flops", value_number(point->flops));
    value_set(object, "flops_source", json_string(reading_source_name(point->flops.source)));
    value_set(object, "core_bytes", value_number(point->core_bytes));
    value_set(object, "dram_bytes", value_number(point->dram_bytes));
    value_set(object, "dram_source", value_source(point->dram_bytes));
    value_set(object, "levels", record_levels(point));
    value_set(object, "bytes_of", value_text(!has_bytes ? NULL : dram ? "dram" : "core"));
    value_set(object, "flops_per_byte", value_real(point->intensity));
    value_set(object, "flops_per_second", value_real(point->flop_rate));
    value_set(object, "peak_flops_per_second", value_real(point->peak));
    value_set(object, "percent_of_peak", value_real(100 * (point->flop_rate / point->peak)));
    value_set(object, "bound", value_text(bound_name(point->bound)));
    value_set(object, "level", value_text(point->level ? point->level->name : NULL));
    value_set(object, "roof_flops_per_second", value_real(point->limit));
    value_set(object, "percent_of_roof", value_real(100 * (point->flop_rate / point->limit)));
    value_set(object, "most_speedup",
              value_real(point->bound ? fmax(point->next_limit / point->flop_rate, 1) : NAN));
    value_set(object, "estimate",
              json_boolean(point->flops.estimate || (has_bytes && bytes.estimate)));
    value_set(object, "partial",
              json_boolean(point->flops.partial || (has_bytes && bytes.partial)));
    value_set(object, "translated", json_boolean(analysis->translated));
    value_set(object, "reason", value_text(bytes.reason));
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
        value_set(json_array_get(list, roof->vector_bits ? flops++ : bytes++), "per_busy_core",
                  value_real(roofline_rate(roofline, roof)));
    }
    return roofs;
}

json_t *record_roofline(const struct analysis *analysis)
{
    const struct roofline *roofline = &analysis->roofline;
    struct reading lack = roofline_lack(analysis);
    json_t *object = json_object();
    value_set(object, "reason", value_text(lack.reason));
    value_set(object, "remedy", value_text(lack.remedy));
    value_set(object, "busy_cores", value_real(roofline->busy_cores));
    value_set(object, "percent_of_machine_peak", value_real(100 * roofline->machine_share));
    value_set(object, "roofs", record_roofs(roofline));
    return object;
}

static json_t *record_host(const struct analysis *analysis, const struct host_traffic *host)
{
    json_t *object = json_object();
    value_set(object, "host", value_text(analysis->profile->hosts.items[host->host].name));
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
