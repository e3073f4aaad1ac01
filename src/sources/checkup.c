#include "sources/checkup.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "sources/plan.h"

bool checkup_add(struct checkup *checkup, const char *name, const char *description,
                 struct reading outcome)
{
    *array_push(&checkup->checks) = (struct capability){
        .name = name,
        .description = description,
        .available = !outcome.reason,
        .reason = outcome.reason,
        .remedy = outcome.remedy,
    };
    return !outcome.reason;
}

void checkup_deinit(struct checkup *checkup)
{
    array_deinit(&checkup->cores);
    array_deinit(&checkup->checks);
    array_deinit(&checkup->build_lacks);
}

static void describe_machine(struct survey *survey, struct checkup *checkup)
{
    struct utsname system = {0};
    uname(&system);
    checkup->kernel = arena_format(&survey->arena, "%s", system.release);
    checkup->architecture = arena_format(&survey->arena, "%s", system.machine);
    checkup->has_paranoid_level = perf_paranoid_level(&checkup->paranoid_level);
    array_for_each (kind, &survey->cores.kinds)
        *array_push(&checkup->cores) = (struct core_description){
            .pmu = survey->cores.may_have_pmu ? kind->pmu : NULL,
            .identity = kind->identity,
            .mapping = kind->mapping->name,
            .description = kind->mapping->description,
        };
}

// Some PMUs count but cannot interrupt.
static struct reading try_event_sampling(void)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_CPU_CYCLES,
        .sample_period = 1000000,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int fd = perf_open(&attr, 0, -1, -1);
    if (fd >= 0) {
        close(fd);
        return reading_of(1, READING_SAMPLED);
    }
    struct refusal refusal = perf_explain(-fd, &attr);
    return reading_absent(refusal.reason, refusal.remedy);
}

void diagnose_counters(struct survey *survey, struct checkup *checkup)
{
    describe_machine(survey, checkup);
    struct reading pmu = survey_probe(survey, "instructions");
    checkup_add(checkup, "hardware_counters", "Hardware counters (PMU)", pmu);
    checkup_add(checkup, "hardware_flops", "FLOPs from the PMU",
                pmu.reason ? pmu : survey_probe(survey, "flops"));
    checkup_add(checkup, "event_sampling", "Hardware counts by function",
                pmu.reason ? pmu : try_event_sampling());
    checkup_add(checkup, "software_events", "Software events, such as page-faults",
                survey_probe(survey, "page-faults"));
    checkup_add(checkup, "kernel_events", "Events in the kernel, such as context-switches",
                survey_probe(survey, "context-switches"));
    checkup->default_counters = HAS_TRANSLATOR ? "exact" : "hardware";

    if (!HAS_TRANSLATOR)
        *array_push(&checkup->build_lacks) =
            "the translator (exact counts need " TRANSLATOR_NEEDS ")";
    if (!libpfm_is_available())
        *array_push(&checkup->build_lacks) =
            "libpfm4 (most vendors' event names): sudo apt-get install libpfm4";
}
