#include "render/access_records.h"

#include <math.h>

#include "render/parallel/fields.h"
#include "render/records.h"

static json_t *value_share(bool known, double share)
{
    return known ? json_real(round(share * 1000) / 1000) : json_null();
}

static json_t *record_access(const struct analysis *analysis, const struct access *access)
{
    const struct profile *profile = analysis->profile;
    const struct profile_access *seen = access->seen;
    profile_id loop = access->version ? access->version->compiled->loop : 0;
    bool has_stride = access->pattern != PATTERN_UNKNOWN && access->pattern != PATTERN_IRREGULAR;
    json_t *object = json_object();
    value_set(object, "loop", value_integer_if(loop, loop));
    value_set(object, "function", value_text(profile->functions.items[access->row.function].name));
    field_place(object, profile, access->row.file, access->row.line);
    value_set(object, "address", json_sprintf("0x%llx", (unsigned long long)seen->address));
    value_set(object, "reads", json_boolean(seen->reads));
    value_set(object, "writes", json_boolean(seen->writes));
    value_set(object, "bytes", json_integer(seen->size));
    value_set(object, "executions", json_integer(llround(MIN_OF(seen->executions, 0x1p62))));
    value_set(object, "pattern", value_text(access_pattern_name(access->pattern)));
    value_set(object, "stride_bytes",
              value_integer_if(has_stride, seen->repeats ? seen->size : seen->stride));
    value_set(object, "line_use", value_share(access->line_use >= 0, access->line_use));
    value_set(object, "conflict_share",
              value_share(access->pattern != PATTERN_UNKNOWN, access->conflict_share));
    value_set(object, "sharing", value_text(access_sharing_name(access->sharing)));
    value_set(object, "object", value_text(access->object ? access->object->name : NULL));
    value_set(object, "counts",
              value_readings(&access->row.subject, &analysis->labels.access_counts, false));
    return object;
}

json_t *record_accesses(const struct analysis *analysis, const access_list *accesses)
{
    json_t *records = json_array();
    array_for_each (access, accesses)
        json_array_append_new(records, record_access(analysis, *access));
    return records;
}

void records_of_accesses(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (access, &analysis->accesses.all)
        record_emit(sink, record_access(analysis, *access));
}
