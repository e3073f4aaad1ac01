#include "render/machine_json.h"

#include <math.h>

static json_t *value_count(double count)
{
    return fabs(count) < 0x1p62 ? json_integer(llround(count)) : value_real(count);
}

static json_t *value_flow(const struct flow *flow)
{
    static const char *const keys[DIRECTION_COUNT][2] = {
        {"read_bytes", "read_bytes_per_second"},
        {"write_bytes", "write_bytes_per_second"},
        {"total_bytes", "total_bytes_per_second"},
    };
    json_t *object = json_object();
    if (flow->socket >= 0)
        value_set(object, "socket", json_integer(flow->socket));
    if (flow->channel >= 0)
        value_set(object, "channel", json_integer(flow->channel));
    if (flow->memory)
        value_set(object, "memory", value_text(flow->memory));
    for (size_t i = 0; i < DIRECTION_COUNT; i++) {
        value_set(object, keys[i][0], value_count(flow->bytes[i]));
        value_set(object, keys[i][1], value_real(flow->rates[i]));
    }
    value_set(object, "estimate", json_boolean(flow->estimate));
    value_set(object, "partial", json_boolean(flow->partial));
    if (flow->channel >= 0)
        value_set(object, "empty", json_boolean(flow->empty));
    else if (flow->socket >= 0)
        value_set(object, "uneven", json_boolean(flow->uneven));
    if (flow->reason)
        value_set(object, "reason", value_text(flow->reason));
    else if (isnan(flow->bytes[DIRECTION_READ]))
        value_set(object, "reason",
                  value_text("these controllers count reads and writes together"));
    return object;
}

static json_t *value_flows(const flow_list *flows)
{
    json_t *array = json_array();
    array_for_each (flow, flows)
        json_array_append_new(array, value_flow(flow));
    return array;
}

static json_t *value_range(double least, double most, double most_in_a_channel, bool busy)
{
    return json_pack("{s:o, s:o, s:o, s:b}", "least_bytes_per_second", value_real(least),
                     "most_bytes_per_second", value_real(most), "most_channel_bytes_per_second",
                     value_real(most_in_a_channel), "busy", busy);
}

json_t *value_traffic(const struct memory_traffic *traffic)
{
    static const char *const verdicts[] = {[VERDICT_NOISE] = "noise", [VERDICT_SIGNAL] = "signal"};
    const struct machine_traffic *source = traffic->source;
    const struct background_range *range = &traffic->background;
    json_t *object = json_object();
    value_set(object, "scope", json_string("machine"));
    value_set(object, "source", value_text(traffic->machine.reason ? NULL : "hardware"));
    value_set(object, "controllers", value_text(source->controllers));
    value_set(object, "reason", value_text(traffic->machine.reason));
    value_set(object, "remedy", value_text(source->remedy));
    value_set(object, "seconds", value_real(traffic->machine.reason ? NAN : traffic->seconds));
    value_set(object, "channels", value_flows(&traffic->channels));
    value_set(object, "sockets", value_flows(&traffic->sockets));
    value_set(object, "total",
              traffic->machine.reason ? json_null() : value_flow(&traffic->machine));
    value_set(object, "background",
              range->known
                  ? value_range(range->least, range->most, range->most_in_a_channel, range->busy)
                  : json_null());
    value_set(object, "verdict", value_text(verdicts[traffic->verdict]));
    value_set(
        object, "notes",
        value_texts(&(name_list){.items = source->notes.items, .count = source->notes.count}));
    return object;
}

json_t *value_background(const background *points)
{
    json_t *array = json_array();
    array_for_each (point, points) {
        json_t *object = json_pack("{s:I, s:o}", "cpus", (json_int_t)point->cpus, "seconds",
                                   value_real(point->seconds));
        json_object_update_new(
            object, value_range(point->least, point->most, point->most_in_a_channel, point->busy));
        json_array_append_new(array, object);
    }
    return json_pack("{s:o}", "background", array);
}

static json_t *value_roof(const struct roof *roof)
{
    json_t *object = json_object();
    if (roof->vector_bits) {
        value_set(object, "precision", value_text(roof->name));
        value_set(object, "vector_bits", json_integer(roof->vector_bits));
        value_set(object, "fma", json_boolean(roof->fma));
    } else {
        value_set(object, "level", value_text(roof->name));
        value_set(object, "cache_bytes",
                  value_integer_if(roof->cache_bytes, (long long)roof->cache_bytes));
        value_set(object, "data_bytes", json_integer((json_int_t)roof->data_bytes));
    }
    value_set(object, "one_core", value_real(roof->one_core));
    value_set(object, "all_cores", value_real(roof->all_cores));
    value_set(object, "kernel", value_text(roof->kernel));
    return object;
}

json_t *value_roofs(const roof_list *roofs)
{
    if (!roofs->count)
        return json_null();
    json_t *flops = json_array(), *bytes = json_array();
    array_for_each (roof, roofs)
        json_array_append_new(roof->vector_bits ? flops : bytes, value_roof(roof));
    return json_pack("{s:I, s:b, s:o, s:o}", "cores", (json_int_t)roofs->items[0].cores, "busy",
                     roofs->items[0].busy, "flops_per_second", flops, "bytes_per_second", bytes);
}

static json_t *value_check(const struct check *check)
{
    static const char *const sources[] = {[CHECK_OF_COUNTS] = "counts",
                                          [CHECK_OF_CONTROLLERS] = "controllers",
                                          [CHECK_OF_SIMULATION] = "simulation"};
    bool made = reading_is_present(check->measured);
    json_t *object = json_object();
    value_set(object, "of", json_string(sources[check->of]));
    value_set(object, "name", value_text(check->name));
    value_set(object, "streaming_stores", json_boolean(check->streaming));
    value_set(object, "expected", check->expected > 0 ? value_count(check->expected) : json_null());
    value_set(object, "measured", made ? value_count((double)check->measured.value) : json_null());
    value_set(object, "source",
              value_text(made ? reading_source_name(check->measured.source) : NULL));
    value_set(object, "passed", made ? json_boolean(check->passed) : json_null());
    value_set(object, "cause", value_text(check->cause));
    value_set(object, "reason", value_text(check->measured.reason));
    value_set(object, "remedy", value_text(check->measured.remedy));
    return object;
}

json_t *value_checks(const check_list *checks)
{
    json_t *array = json_array();
    array_for_each (check, checks)
        json_array_append_new(array, value_check(check));
    return json_pack("{s:s, s:o}", "verdict", checks_verdict(checks), "checks", array);
}
