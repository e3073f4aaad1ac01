#include "collect/regions/events.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "sources/scaling.h"

enum {
    SHORTEST_TIME_SLICE_NS = 1000000
};

// False unless it is a sum of whole multiples of its events.
static bool weigh(const struct measure *measure, struct region_measure *entry)
{
    entry->first_event = UINT32_MAX;
    array_for_each (part, &measure->parts) {
        if (part->lack.reason)
            return false;
        array_for_each (event, &part->events) {
            double weight = 1;
            if (part->rule && (!part_weight(part, *event, &weight) || weight != floor(weight)))
                return false;
            entry->weights[*event] = (int64_t)weight;
            entry->first_event = MIN_OF(entry->first_event, (uint32_t)*event);
            entry->end_event = MAX_OF(entry->end_event, (uint32_t)*event + 1);
            entry->by_kind_of_core |= part->clock != NO_EVENT;
        }
    }
    return measure->parts.count > 0;
}

static uint32_t put_measures(const struct plan *plan, FILE *file)
{
    uint32_t count = 0;
    size_t size = sizeof(struct region_measure) + plan->events.count * sizeof(int64_t);
    array_for_each (measure, &plan->measures) {
        CLEANUP_FREE struct region_measure *entry = memory_zeroed(1, size);
        if (strlen(measure->name) >= sizeof entry->name || !weigh(measure, entry))
            continue;
        memcpy(entry->name, measure->name, strlen(measure->name));
        fwrite(entry, size, 1, file);
        count++;
    }
    return count;
}

// Each stands alone, so that as many as can be get a counter.
static struct perf_event_attr attr_for_regions(const struct plan *plan, size_t index)
{
    const struct planned_event *event = &plan->events.items[index];
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_COUNT_FORMAT;
    attr.pinned = event->clock == index || event->pinned_in_regions;
#if defined(__aarch64__)
    const uint64_t readable_in_user_space = 1 << 1;
    attr.config1 |= event->kind ? readable_in_user_space : 0;
#endif
    return attr;
}

void region_events_announce(const struct job_folder *folder, const struct counter_session *session,
                            bool precise_cpu)
{
    const struct plan *plan = counter_session_plan(session);
    struct region_setup setup = {
        .precise_cpu = precise_cpu,
        .event_count = (uint32_t)plan->events.count,
    };
    if (!setup.precise_cpu && !setup.event_count)
        return;
    int fd = openat(folder->fd, REGION_SETUP_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    fchmod(fd, 0600); // whatever the umask
    CLEANUP_FCLOSE FILE *file = memory_checked(fdopen(fd, "w"));
    fseek(file, sizeof setup, SEEK_SET);
    for (size_t i = 0; i < plan->events.count; i++) {
        struct perf_event_attr attr = attr_for_regions(plan, i);
        fwrite(&attr, sizeof attr, 1, file);
    }
    setup.measure_count = put_measures(plan, file);
    // Last, so that a file that is cut short asks for nothing.
    if (fflush(file) == 0 && fseek(file, 0, SEEK_SET) == 0)
        fwrite(&setup, sizeof setup, 1, file);
}

// The time on a counter is a difference of two clocks, and includes our own work around the
// readings.
static bool surely_ran(const struct region_figures *figures, uint64_t running_ns)
{
    return (double)running_ns >
           SHORTEST_TIME_SLICE_NS + (double)figures->cpu_ns / 20 +
               2 * (double)(figures->calls + figures->stints) * figures->pair_ns;
}

static struct counter counter_of(const struct region_event *event,
                                 const struct planned_event *planned,
                                 const struct region_figures *figures)
{
    if (event->error)
        return (struct counter){.refusal = perf_explain((int)event->error, &planned->attr)};
    const struct region_event_words *words = &event->words;
    uint64_t running_ns =
        figures->cpu_ns > words->missed_ns ? figures->cpu_ns - words->missed_ns : 1;
    if (words->missed_ns && !words->count && !surely_ran(figures, running_ns))
        running_ns = 0;
    return (struct counter){.raw = {words->count, running_ns + words->missed_ns, running_ns}};
}

void region_events_read(const struct counter_session *session, const struct region_event *events,
                        size_t event_count, const struct region_figures *figures,
                        counter_visitor *visit, void *context)
{
    const struct plan *plan = counter_session_plan(session);
    if (event_count != plan->events.count)
        return;
    CLEANUP_FREE struct counter *counters = memory_zeroed(event_count, sizeof *counters);
    for (size_t i = 0; i < event_count; i++)
        counters[i] = counter_of(&events[i], &plan->events.items[i], figures);
    array_for_each (measure, &plan->measures) {
        if (measure->parts.count)
            visit(context, &(struct counter_reading){
                               .name = measure->name,
                               .reading = measure_reading(plan, measure, counters),
                           });
    }
}
