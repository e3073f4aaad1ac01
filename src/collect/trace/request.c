#include "collect/trace/request.h"

#include "base/sizes.h"

bool trace_limit_parse(const char *text, uint64_t *limit)
{
    return size_parse(text, limit) && *limit >= TRACE_LEAST_LIMIT;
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
