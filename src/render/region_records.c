// Regions as JSON objects.
#include "base/cleanup.h"
#include "render/records.h"

struct shown {
    label_list counts, metrics;
};

static struct shown all_figures(const struct analysis *analysis)
{
    return (struct shown){analysis->labels.counts, analysis->labels.metrics};
}

static label_list those_present(const struct region_sum *sum, const label_list *labels)
{
    label_list present = {0};
    array_for_each (label, labels) {
        if (reading_is_present(subject_labelled(&sum->subject, label)))
            *array_push(&present) = *label;
    }
    return present;
}

static void shown_deinit(struct shown *shown)
{
    array_deinit(&shown->counts);
    array_deinit(&shown->metrics);
}

static void set_times(json_t *object, const struct region_sum *sum)
{
    struct reading cpu = subject_reading(&sum->subject, "cpu_seconds");
    value_set(object, "calls", json_integer((json_int_t)sum->calls));
    value_set(object, "wall_seconds", value_seconds(sum->wall_ns));
    value_set(object, "worker_seconds", value_seconds(sum->worker_ns));
    value_set(object, "exclusive_seconds", value_seconds(sum->exclusive_ns));
    value_set(object, "cpu_seconds", value_number(cpu));
    value_set(object, "simulation_seconds",
              value_number(subject_reading(&sum->subject, "simulation_seconds")));
    value_set(object, "cpu_partial", json_boolean(reading_is_present(cpu) && cpu.partial));
    value_set(object, "cpu_reason", value_text(cpu.reason));
    value_set(object, "cpu_remedy", value_text(cpu.remedy));
    value_set(object, "mean_seconds", value_real(region_mean(sum)));
    value_set(object, "stddev_seconds", value_real(region_deviation(sum)));
    bool has_extremes = sum->calls && !sum->lacks_extremes;
    value_set(object, "min_seconds", has_extremes ? value_seconds(sum->min_ns) : json_null());
    value_set(object, "max_seconds", has_extremes ? value_seconds(sum->max_ns) : json_null());
    value_set(object, "open", json_boolean(sum->left_open));
    value_set(object, "short", json_boolean(region_is_short(sum)));
    value_set(object, "pair_cost_seconds", json_real(region_pair_cost(sum)));
    value_set(object, "overhead_percent", json_real(region_overhead_percent(sum)));
    value_set(object, "translated", json_boolean(sum->translated));
}

static json_t *with_figures(json_t *object, const struct region_sum *sum, struct shown shown)
{
    set_times(object, sum);
    value_set(object, "counts", value_readings(&sum->subject, &shown.counts, sum->translated));
    value_set(object, "metrics", value_readings(&sum->subject, &shown.metrics, sum->translated));
    return object;
}

static json_t *with_name(json_t *object, const struct region_sum *sum)
{
    const struct profile_region *region = sum->region;
    const struct profile *profile = sum->subject.analysis->profile;
    value_set(object, "label", value_text(region->label));
    value_set(object, "function", value_text(region->caller));
    value_set(object, "file", value_text(profile->files.items[region->file].path));
    value_set(object, "line", value_integer_if(region->line, region->line));
    value_set(object, "end_line", value_integer_if(region->end_line, region->end_line));
    return object;
}

static json_t *with_process(json_t *object, const struct region_sum *sum)
{
    const struct profile *profile = sum->subject.analysis->profile;
    const struct profile_process *process = &profile->processes.items[sum->parts.items[0]->process];
    value_set(object, "pid", json_integer(process->pid));
    value_set(object, "rank", value_integer_if(process->has_rank, process->rank));
    return object;
}

static json_t *with_thread(json_t *object, const struct region_sum *sum)
{
    const struct profile *profile = sum->subject.analysis->profile;
    profile_id thread = sum->parts.items[0]->time->thread;
    value_set(object, "tid", json_integer(profile->threads.items[thread].tid));
    return object;
}

static json_t *record_process(const struct region_sum *sum, struct shown shown)
{
    json_t *object = with_figures(with_process(json_object(), sum), sum, shown);
    json_t *array = json_array();
    CLEANUP(region_list_deinit) region_list threads = region_by_thread(sum);
    array_for_each (thread, &threads)
        json_array_append_new(array,
                              with_figures(with_thread(json_object(), thread), thread, shown));
    value_set(object, "threads", array);
    return object;
}

json_t *record_region(const struct region_sum *sum)
{
    return with_figures(with_name(json_object(), sum), sum, all_figures(sum->subject.analysis));
}

void records_of_regions(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (sum, &analysis->regions) {
        json_t *object = record_region(sum);
        json_t *array = json_array();
        // Its many parts have only the run's set, and do not repeat why a figure is absent.
        CLEANUP(shown_deinit)
        struct shown chosen = {those_present(sum, &analysis->labels.chosen_events),
                               those_present(sum, &analysis->labels.chosen_metrics)};
        CLEANUP(region_list_deinit) region_list processes = region_by_process(sum);
        array_for_each (process, &processes)
            json_array_append_new(array, record_process(process, chosen));
        value_set(object, "processes", array);
        record_emit(sink, object);
    }
}

void records_of_region_threads(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (sum, &analysis->regions) {
        CLEANUP(region_list_deinit) region_list threads = region_by_thread(sum);
        array_for_each (thread, &threads) {
            json_t *object = with_process(with_name(json_object(), thread), thread);
            record_emit(sink,
                        with_figures(with_thread(object, thread), thread, all_figures(analysis)));
        }
    }
}
