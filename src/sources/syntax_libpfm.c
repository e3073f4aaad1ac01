// The vendors' names for events, through libpfm4.
#include <perfmon/pfmlib_perf_event.h>

#include "base/cleanup.h"
#include "sources/event_name.h"

static struct error *encode(const char *name, const struct core_kind *kind, struct event_code *code)
{
    // A second call does nothing.
    if (pfm_initialize() != PFM_SUCCESS)
        return NULL;
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    int status = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    // With a wrong unit mask too, the nearest names are the best answer.
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_ATTR || status == PFM_ERR_UMASK)
        return NULL;
    if (status != PFM_SUCCESS)
        return error_create("%s", pfm_strerror(status));

    bool in_kernel = attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT;
    if (!in_kernel && kind->hybrid && attr.type != kind->type)
        return NULL;
    *code = (struct event_code){
        .home = in_kernel ? EVENT_IN_KERNEL : EVENT_ON_CORE,
        .type = attr.type,
        .config = {attr.config, attr.config1, attr.config2},
        .user = !attr.exclude_user,
        .kernel = !attr.exclude_kernel,
    };
    return NULL;
}

static void list_event(const pfm_event_info_t *event, event_name_visitor *visit, void *context)
{
    bool has_masks = false;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        CLEANUP_FREE char *name = text_format("%s:%s", event->name, mask.name);
        visit(context, name, mask.desc);
        has_masks = true;
    }
    if (!has_masks)
        visit(context, event->name, event->desc);
}

static void list(const struct core_kind *kind, event_name_visitor *visit, void *context)
{
    (void)kind;
    if (pfm_initialize() != PFM_SUCCESS)
        return;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
                list_event(&event, visit, context);
        }
    }
}

const struct event_syntax libpfm_syntax = {.encode = encode, .list = list};
