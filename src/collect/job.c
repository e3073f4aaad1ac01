#include "collect/job.h"

static const char *const choice_names[] = {
    [COUNTERS_AUTO] = "auto",
    [COUNTERS_HARDWARE] = "hardware",
    [COUNTERS_EXACT] = "exact",
    [COUNTERS_OFF] = "off",
};

void text_list_deinit(text_list *list)
{
    array_for_each (text, list)
        free(*text);
    array_deinit(list);
}

void job_deinit(struct job *job)
{
    text_list_deinit(&job->command);
    source_choice_deinit(&job->sources);
    text_list_deinit(&job->wrappers);
    trace_request_deinit(&job->trace);
    array_for_each (file, &job->catalog_files) {
        free(file->path);
        free(file->text);
    }
    array_deinit(&job->catalog_files);
    array_deinit(&job->local_ranks);
    free(job->id);
    free(job->address);
    free(job->parts);
    free(job->part);
    free(job->program);
    free(job->output);
    free(job->event_set);
    free(job->events);
    free(job->context.host);
    free(job->context.cpu);
    array_for_each (setting, &job->context.settings) {
        free(setting->section);
        free(setting->name);
        free(setting->value);
    }
    array_deinit(&job->context.settings);
    *job = (struct job){0};
}

const struct outcome *job_outcome_of(const struct job *job, int32_t pid)
{
    const struct outcome *outcome = NULL;
    array_for_each (local_rank, &job->local_ranks)
        outcome = local_rank->pid == pid ? &local_rank->outcome : outcome;
    if (job_has_program(job) && pid == job->pid)
        outcome = &job->outcome;
    return outcome && outcome->end_ns ? outcome : NULL;
}

const char *counters_choice_name(enum counters_choice choice)
{
    return choice_names[choice];
}

bool counters_choice_parse(const char *name, enum counters_choice *choice)
{
    for (size_t i = 0; i < COUNT_OF(choice_names); i++) {
        if (strcmp(name, choice_names[i]) == 0) {
            *choice = (enum counters_choice)i;
            return true;
        }
    }
    return false;
}

bool sample_period_parse(const char *rate, uint64_t *period_ns)
{
    char *end;
    long hertz = strtol(rate, &end, 10);
    if (end == rate || *end || hertz < 0 || hertz > HIGHEST_SAMPLE_RATE)
        return false;
    *period_ns = hertz ? 1000000000 / (uint64_t)hertz : 0;
    return true;
}
