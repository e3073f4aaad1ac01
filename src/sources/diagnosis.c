#include "sources/diagnosis.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "sources/plan.h"

bool diagnosis_add(struct diagnosis *diagnosis, const char *name, const char *description,
                   struct reading outcome)
{
    *array_push(&diagnosis->checks) = (struct offer){
        .name = name,
        .description = description,
        .available = !outcome.reason,
        .reason = outcome.reason,
        .remedy = outcome.remedy,
    };
    return !outcome.reason;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    array_deinit(&diagnosis->cores);
    array_deinit(&diagnosis->checks);
    array_deinit(&diagnosis->build_lacks);
}

static void describe_machine(struct survey *survey, struct diagnosis *diagnosis)
{
    struct utsname system = {0};
    uname(&system);
    diagnosis->kernel = arena_format(&survey->arena, "%s", system.release);
    diagnosis->architecture = arena_format(&survey->arena, "%s", system.machine);
    diagnosis->has_paranoid_level = perf_paranoid_level(&diagnosis->paranoid_level);
    array_for_each (kind, &survey->cores.kinds)
        *array_push(&diagnosis->cores) = (struct core_description){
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

void diagnose_counters(struct survey *survey, struct diagnosis *diagnosis)
{
    describe_machine(survey, diagnosis);
    struct reading pmu = survey_probe(survey, "instructions");
    diagnosis_add(diagnosis, "hardware_counters", "Hardware counters (PMU)", pmu);
    bool counts_flops = diagnosis_add(diagnosis, "hardware_flops", "FLOPs from the PMU",
                                      pmu.reason ? pmu : survey_probe(survey, "flops"));
    diagnosis_add(diagnosis, "event_sampling", "Hardware counts by function",
                  pmu.reason ? pmu : try_event_sampling());
    diagnosis_add(diagnosis, "software_events", "Software events, such as page-faults",
                  survey_probe(survey, "page-faults"));
    diagnosis_add(diagnosis, "kernel_events", "Events in the kernel, such as context-switches",
                  survey_probe(survey, "context-switches"));
    diagnosis->default_counters = counts_flops || !HAS_TRANSLATOR ? "hardware" : "exact";

    if (!HAS_TRANSLATOR)
        *array_push(&diagnosis->build_lacks) =
            "the translator (exact counts need " TRANSLATOR_NEEDS ")";
    if (!libpfm_is_available())
        *array_push(&diagnosis->build_lacks) =
            "libpfm4 (most vendors' event names): sudo apt-get install libpfm4";
}
