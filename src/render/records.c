#include "render/records.h"

#include "analysis/source.h"
#include "analysis/tree.h"
#include "base/cleanup.h"
#include "render/parallel/fields.h"

void record_emit(struct record_sink *sink, json_t *record)
{
    sink->take(sink, record);
    json_decref(record);
}

static void set_times(json_t *object, const struct analysis *analysis, const struct times *self,
                      const struct times *total)
{
    value_set(object, "self_seconds", value_sampled_seconds(analysis, self->cpu_ns));
    value_set(object, "total_seconds", value_sampled_seconds(analysis, total->cpu_ns));
    value_set(object, "self_off_cpu_seconds", value_sampled_seconds(analysis, self->off_cpu_ns));
    value_set(object, "total_off_cpu_seconds", value_sampled_seconds(analysis, total->off_cpu_ns));
    value_set(object, "self_spin_seconds", value_sampled_seconds(analysis, self->spin_ns));
    value_set(object, "total_spin_seconds", value_sampled_seconds(analysis, total->spin_ns));
    value_set(object, "samples", json_integer((json_int_t)self->samples));
}

static void emit_calls(const struct analysis *analysis, profile_id thread, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    call_tree tree = call_tree_build(profile, thread);
    array_for_each (node, &tree) {
        const struct profile_function *function = &profile->functions.items[node->function];
        json_t *call = json_object();
        value_set(call, "id", json_integer(node - tree.items));
        value_set(call, "parent", value_integer_if(node->depth, (long long)node->parent));
        value_set(call, "depth", json_integer((json_int_t)node->depth));
        value_set(call, "name", value_text(call_node_name(node, profile)));
        value_set(call, "module", value_text(profile->modules.items[function->module].path));
        field_place(call, profile, function->file, function->line);
        value_set(call, "inlined", json_boolean(node->inlined));
        set_times(call, analysis, &node->self, &node->total);
        record_emit(sink, call);
    }
    array_deinit(&tree);
}

void records_of_calls(const struct analysis *analysis, struct record_sink *sink)
{
    emit_calls(analysis, 0, sink);
}

// Thousands of ranks would each repeat the run's reasons, and make its object ten times as large.
static bool is_large_job(const struct analysis *analysis)
{
    return analysis->parallel->team.rank_count > MOST_WORKERS_IN_FULL;
}

static json_t *scope_readings(const struct scope *scope, const label_list *labels, bool translated)
{
    const struct analysis *analysis = scope->subject.analysis;
    if (!scope->parent || !is_large_job(analysis))
        return value_readings(&scope->subject, labels, translated);
    label_list telling = {0};
    array_for_each (label, labels)
        if (reading_is_present(subject_labelled(&scope->subject, label)) ||
            reading_is_present(subject_labelled(&analysis->run.subject, label)))
            *array_push(&telling) = *label;
    json_t *readings = value_readings(&scope->subject, &telling, translated);
    array_deinit(&telling);
    return readings;
}

static void set_figures(json_t *object, const struct scope *scope, bool translated)
{
    const struct analysis *analysis = scope->subject.analysis;
    value_set(object, "wall_seconds", value_number(scope->wall_seconds));
    value_set(object, "cpu_seconds", value_number(subject_reading(&scope->subject, "cpu_seconds")));
    value_set(object, "spin_seconds", value_sampled_seconds(analysis, scope->times.spin_ns));
    value_set(object, "simulation_seconds",
              value_number(subject_reading(&scope->subject, "simulation_seconds")));
    value_set(object, "counts", scope_readings(scope, &analysis->labels.counts, translated));
    value_set(object, "metrics", scope_readings(scope, &analysis->labels.metrics, translated));
}

struct array_sink {
    struct record_sink sink;
    json_t *array;
};

static void append_record(struct record_sink *sink, const json_t *record)
{
    json_array_append(((struct array_sink *)sink)->array, (json_t *)record);
}

static json_t *record_thread(const struct scope *scope)
{
    const struct analysis *analysis = scope->subject.analysis;
    const struct profile_thread *thread = &analysis->profile->threads.items[scope->id];
    const struct profile_process *process = &analysis->profile->processes.items[thread->process];
    json_t *object = json_object();
    value_set(object, "pid", json_integer(process->pid));
    value_set(object, "tid", json_integer(thread->tid));
    value_set(object, "name", value_text(thread->name));
    value_set(object, "off_cpu_seconds", value_number(scope_off_cpu_seconds(scope)));
    set_figures(object, scope, process->translated);
    struct array_sink calls = {{append_record},
                               is_large_job(analysis) ? json_null() : json_array()};
    if (!is_large_job(analysis))
        emit_calls(analysis, scope->id, &calls.sink);
    value_set(object, "call_tree", calls.array);
    return object;
}

void records_of_threads(const struct analysis *analysis, struct record_sink *sink)
{
    for (size_t id = 1; id < analysis->profile->threads.count; id++)
        record_emit(sink, record_thread(&analysis->threads[id]));
}

static json_t *record_process(const struct scope *scope)
{
    const struct analysis *analysis = scope->subject.analysis;
    const struct profile_process *process = &analysis->profile->processes.items[scope->id];
    json_t *object = json_object();
    value_set(object, "pid", json_integer(process->pid));
    value_set(object, "parent_pid", value_integer_if(process->parent_pid, process->parent_pid));
    value_set(object, "rank", value_integer_if(process->has_rank, process->rank));
    value_set(object, "host", value_text(analysis->profile->hosts.items[process->host].name));
    value_set(object, "program", value_text(process->program));
    value_set(object, "exit_status",
              value_integer_if(process->exit_status >= 0, process->exit_status));
    value_set(object, "complete", json_boolean(process->complete));
    value_set(object, "translated", json_boolean(process->translated));
    value_set(object, "native_reason", value_text(scope->native ? scope->native->message : NULL));
    value_set(object, "slowed_by", value_texts(&scope->slowed_by));
    value_set(object, "resources", scope_readings(scope, &analysis->labels.resources, false));
    set_figures(object, scope, process->translated);
    json_t *threads = json_array();
    for (const struct scope *thread = scope->first_child; thread; thread = thread->next_sibling)
        json_array_append_new(threads, record_thread(thread));
    value_set(object, "threads", threads);
    return object;
}

void records_of_processes(const struct analysis *analysis, struct record_sink *sink)
{
    for (size_t id = 1; id < analysis->profile->processes.count; id++)
        record_emit(sink, record_process(&analysis->processes[id]));
}

static json_t *record_code(const struct code_row *row, json_t *object)
{
    const struct analysis *analysis = row->subject.analysis;
    const struct labels *labels = &analysis->labels;
    value_set(object, "module", value_text(analysis->profile->modules.items[row->module].path));
    set_times(object, analysis, &row->self, &row->total);
    value_set(object, "spin_waiting", json_boolean(code_row_spins(row)));
    value_set(object, "counts", value_readings(&row->subject, &labels->code_counts, false));
    value_set(object, "metrics",
              value_readings(&row->subject, &labels->code_metrics, analysis->translated));
    if (row->script) {
        const struct subject *total = &row->script->subject;
        value_set(object, "total_counts", value_readings(total, &labels->script_counts, false));
        value_set(object, "total_metrics",
                  value_readings(total, &labels->script_metrics, analysis->translated));
    }
    return object;
}

void records_of_modules(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (row, &analysis->code.modules) {
        json_t *object = record_code(row, json_object());
        value_set(object, "build_id",
                  value_text(analysis->profile->modules.items[row->module].build_id));
        record_emit(sink, object);
    }
}

json_t *record_function(const struct code_row *row)
{
    const struct profile *profile = row->subject.analysis->profile;
    json_t *object = json_object();
    value_set(object, "name", value_text(profile->functions.items[row->function].name));
    field_place(object, profile, row->file, row->line);
    return record_code(row, object);
}

void records_of_functions(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (row, &analysis->code.functions)
        record_emit(sink, record_function(row));
}

void records_of_lines(const struct analysis *analysis, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(sources_deinit) struct sources sources = {.profile = profile};
    array_for_each (row, &analysis->code.lines) {
        json_t *object = json_object();
        field_place(object, profile, row->file, row->line);
        value_set(object, "function", value_text(profile->functions.items[row->function].name));
        value_set(object, "text", value_text(sources_line(&sources, row->file, row->line)));
        record_emit(sink, record_code(row, object));
    }
}

void records_of_findings(const struct analysis *analysis, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    array_for_each (finding, &analysis->findings) {
        json_t *object = json_object(), *ranks = json_array(), *threads = json_array();
        array_for_each (rank, &finding->ranks)
            json_array_append_new(ranks, json_integer(*rank));
        array_for_each (thread, &finding->threads)
            json_array_append_new(threads, json_integer(*thread));
        value_set(object, "kind", value_text(finding->kind));
        value_set(object, "message", value_text(finding->message));
        value_set(object, "advice", value_text(finding->advice));
        value_set(object, "function", value_text(profile->functions.items[finding->function].name));
        field_place(object, profile, finding->file, finding->line);
        value_set(object, "loop", value_integer_if(finding->loop, finding->loop));
        value_set(object, "cause_function",
                  value_text(profile->functions.items[finding->cause_function].name));
        value_set(object, "cause_file", value_text(profile->files.items[finding->cause_file].path));
        value_set(object, "cause_line", value_integer_if(finding->cause_line, finding->cause_line));
        value_set(object, "ranks", ranks);
        value_set(object, "threads", threads);
        value_set(object, "seconds", value_real(finding->seconds));
        value_set(object, "at_stake_seconds", value_real(finding->at_stake_seconds));
        value_set(object, "speedup", value_real(finding->speedup));
        value_set(object, "translated", json_boolean(analysis->translated));
        record_emit(sink, object);
    }
}

void records_of_notes(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (note, &analysis->profile->notes) {
        const struct profile_process *process = &analysis->profile->processes.items[note->process];
        json_t *object = json_object();
        value_set(object, "kind", value_text(profile_note_kind_name(note->kind)));
        value_set(object, "pid", value_integer_if(note->process, process->pid));
        value_set(object, "program", value_text(process->program));
        value_set(object, "message", value_text(note->message));
        value_set(object, "remedy", value_text(note->remedy));
        record_emit(sink, object);
    }
}

void records_of_settings(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (setting, &analysis->profile->settings) {
        json_t *object = json_object();
        value_set(object, "host", value_text(analysis->profile->hosts.items[setting->host].name));
        value_set(object, "section", value_text(setting->section));
        value_set(object, "name", value_text(setting->name));
        value_set(object, "value", value_text(setting->value));
        record_emit(sink, object);
    }
}

static json_t *records_of_hosts(const struct profile *profile)
{
    json_t *hosts = json_array();
    for (size_t id = 1; id < profile->hosts.count; id++) {
        const struct profile_host *host = &profile->hosts.items[id];
        json_t *object = json_object();
        value_set(object, "name", value_text(host->name));
        value_set(object, "cpu", value_text(host->cpu));
        value_set(object, "cpus", value_integer_if(host->cpus, host->cpus));
        value_set(object, "vector_bits", value_integer_if(host->vector_bits, host->vector_bits));
        json_array_append_new(hosts, object);
    }
    return hosts;
}

static json_t *record_activity(const struct code_row *row)
{
    const struct analysis *analysis = row->subject.analysis;
    json_t *object = json_object();
    value_set(object, "seconds", value_sampled_seconds(analysis, row->self.cpu_ns));
    value_set(object, "counts",
              value_readings(&row->subject, &analysis->labels.code_counts, false));
    return object;
}

static json_t *record_sampling(const struct analysis *analysis)
{
    uint64_t period_ns = analysis->profile->run.sample_period_ns;
    json_t *object = json_object();
    value_set(object, "period_seconds", period_ns ? value_seconds(period_ns) : json_null());
    value_set(object, "samples", json_integer((json_int_t)analysis->run.times.samples));
    value_set(object, "lost_samples", json_integer((json_int_t)analysis->profile->lost_samples));
    value_set(object, "reason", value_text(analysis_why_no_times(analysis)));
    return object;
}

json_t *record_run(const struct analysis *analysis)
{
    const struct profile_run *run = &analysis->profile->run;
    json_t *object = json_object(), *command = json_array();
    for (char *const *word = run->command; *word; word++)
        json_array_append_new(command, value_text(*word));
    value_set(object, "format", json_integer(1));
    value_set(object, "fathom_version", value_text(analysis->profile->run.fathom_version));
    value_set(object, "command", command);
    value_set(object, "started_unix", value_integer_if(run->started_unix, run->started_unix));
    value_set(object, "exit_status", value_integer_if(run->exit_status >= 0, run->exit_status));
    value_set(object, "signal", value_integer_if(run->signal, run->signal));
    value_set(object, "complete", json_boolean(run->complete));
    value_set(object, "counters", value_text(run->counters));
    value_set(object, "event_set", value_text(run->event_set));
    value_set(object, "translated", json_boolean(analysis->translated));
    value_set(object, "hosts", records_of_hosts(analysis->profile));
    set_figures(object, &analysis->run, analysis->translated);
    value_set(object, "resources",
              value_readings(&analysis->run.subject, &analysis->labels.resources, false));
    value_set(object, "sampling", record_sampling(analysis));
    value_set(object, "work", record_activity(&analysis->code.work));
    value_set(object, "spin_waiting", record_activity(&analysis->code.spin));
    return object;
}
