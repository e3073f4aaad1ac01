#include "collect/trace/request.h"

#include <ctype.h>
#include <strings.h>

bool trace_limit_parse(const char *text, uint64_t *limit)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bytes *= (double)(UINT64_C(1024) << 10 * (prefix - prefixes));
        unit += 1 + (unit[1] == 'i');
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || !(bytes >= TRACE_LEAST_LIMIT && bytes < 0x1p62))
        return false;
    *limit = (uint64_t)bytes;
    return true;
}

void trace_request_copy(struct trace_request *copy, const struct trace_request *request)
{
    *copy =
        (struct trace_request){.limit = request->limit, .starts_paused = request->starts_paused};
    array_for_each (pattern, &request->patterns)
        *array_push(&copy->patterns) = text_copy(*pattern);
}

void trace_request_deinit(struct trace_request *request)
{
    array_for_each (pattern, &request->patterns)
        free(*pattern);
    array_deinit(&request->patterns);
}
