#include "render/view/records.h"

json_t *record_timeline(const struct analysis *analysis, json_t *cuts)
{
    (void)analysis, (void)cuts;
    return json_null();
}
