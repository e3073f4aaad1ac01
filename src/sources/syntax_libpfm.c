// The vendors' names for events, through libpfm4.
#include "base/cleanup.h"
#include "sources/event_name.h"

#if defined(FATHOM_HAS_LIBPFM)

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#define FUNCTIONS(X)         \
    X(initialize)            \
    X(get_os_event_encoding) \
    X(strerror)              \
    X(get_event_attr_info)   \
    X(get_pmu_info)          \
    X(get_event_next)        \
    X(get_event_info)

static struct {
#define X(name) __typeof__(pfm_##name) *name;
    FUNCTIONS(X)
#undef X
} pfm;

// Linking the library would add its 40,000 relocations, some milliseconds, to every run.
static bool start(void)
{
    if (!pfm.initialize) {
        void *library = dlopen("libpfm.so.4", RTLD_LAZY);
        if (!library)
            return false;
#define X(name) pfm.name = dlsym(library, "pfm_" #name);
        FUNCTIONS(X)
#undef X
    }
    return pfm.initialize() == PFM_SUCCESS;
}

bool libpfm_is_available(void)
{
    return start();
}

static struct error *encode(const char *name, const struct core_kind *kind, struct event_code *code)
{
    if (!start())
        return NULL;
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    int status = pfm.get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    // With a wrong unit mask too, the nearest names are the best answer.
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_ATTR || status == PFM_ERR_UMASK)
        return NULL;
    if (status != PFM_SUCCESS)
        return error_create("%s", pfm.strerror(status));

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
        if (pfm.get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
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
    if (!start())
        return;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm.get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm.get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (pfm.get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
                list_event(&event, visit, context);
        }
    }
}

#else

bool libpfm_is_available(void)
{
    return false;
}

static struct error *encode(const char *name, const struct core_kind *kind, struct event_code *code)
{
    (void)name, (void)kind, (void)code;
    return NULL;
}

static void list(const struct core_kind *kind, event_name_visitor *visit, void *context)
{
    (void)kind, (void)visit, (void)context;
}

#endif

const struct event_syntax libpfm_syntax = {.encode = encode, .list = list};
