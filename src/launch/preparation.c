#include "launch/preparation.h"

#include "base/cleanup.h"
#include "base/install.h"
#include "base/secrets.h"
#include "base/text.h"
#include "launch/library_users.h"

static bool asks_for_simulation(const struct simulation_request *request)
{
    return simulation_is_on(request) ||
           (request->choice == SIMULATE_AUTO && request->caches[CACHE_L1].ways);
}

// The simulation is a part of the translator, so asking for the one is asking for the other.
static enum counters_choice wanted_counters(const struct launch_options *options)
{
    return options->counters == COUNTERS_AUTO && asks_for_simulation(&options->simulation)
               ? COUNTERS_EXACT
               : options->counters;
}

static struct error *choose_simulation(const struct launch_options *options, struct job *job)
{
    struct simulation_request *request = &job->simulation;
    *request = options->simulation;
    bool is_asked_for = asks_for_simulation(request);
    if (is_asked_for && job->counters != COUNTERS_EXACT)
        return error_create("--simulate and --caches need exact counts, not --counters=%s",
                            counters_choice_name(job->counters));
    if (request->choice == SIMULATE_OFF && request->caches[CACHE_L1].ways)
        return error_create("--caches means nothing with --simulate=off");
    // Bursts would stretch the times that a trace is made for.
    bool is_wanted = job->counters == COUNTERS_EXACT && (is_asked_for || !options->trace.limit);
    if (request->choice == SIMULATE_AUTO)
        request->choice = is_wanted ? SIMULATE_SAMPLED : SIMULATE_OFF;
    return NULL;
}

static struct counter_request prepare_request(const struct launch_options *options)
{
    const enum pmu_use beside_translator =
        options->trace.limit ? PMU_IF_IT_COUNTS_FLOPS : PMU_IF_NEEDED;
    const enum pmu_use uses[] = {
        [COUNTERS_AUTO] = HAS_TRANSLATOR ? beside_translator : PMU_ALWAYS,
        [COUNTERS_HARDWARE] = PMU_ALWAYS,
        [COUNTERS_EXACT] = PMU_NEVER,
        [COUNTERS_OFF] = PMU_NEVER,
    };
    return (struct counter_request){
        .catalog = options->catalog,
        .set = options->set,
        .is_default_set = options->is_default_set,
        .event_lists = options->event_lists,
        .event_list_count = options->event_list_count,
        .pmu_use = uses[wanted_counters(options)],
        // With no command, the program has linked a library of ours and started this process.
        .has_regions = uses[wanted_counters(options)] != PMU_NEVER &&
                       (!options->command || program_marks_regions(options->command[0])),
        .is_sampled = options->sample_period_ns > 0,
    };
}

struct error *prepare_source(const struct launch_options *options, struct job *job,
                             struct counter_session **counters)
{
    if (wanted_counters(options) == COUNTERS_EXACT && !HAS_TRANSLATOR)
        return error_create("exact counts need " TRANSLATOR_NEEDS
                            "; use --counters=hardware or off");
    const struct counter_request request = prepare_request(options);
    TRY(counter_session_create(&request, counters));
    enum counters_choice counters_choice = job->counters = wanted_counters(options);
    if (counters_choice == COUNTERS_AUTO)
        job->counters = !HAS_TRANSLATOR || counter_session_uses_pmu(*counters) ? COUNTERS_HARDWARE
                                                                               : COUNTERS_EXACT;
    // Translation would stretch the times that a trace is made for.
    if (counters_choice == COUNTERS_AUTO && job->counters == COUNTERS_EXACT && options->trace.limit)
        job->counters = COUNTERS_OFF;
    return choose_simulation(options, job);
}

struct error *prepare_checkpoint_interval(uint64_t *interval_ns)
{
    const char *text = environment_text("FATHOM_CHECKPOINT_SECONDS");
    *interval_ns = 0;
    if (!text)
        return NULL;
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= 1e9))
        return error_create("FATHOM_CHECKPOINT_SECONDS must be a positive number, not '%s'", text);
    *interval_ns = MAX_OF((uint64_t)(seconds * 1e9), 1);
    return NULL;
}

void prepare_job(struct job *job, const struct launch_options *options, const struct output *output)
{
    for (char *const *word = options->command; *word; word++)
        *array_push(&job->command) = text_copy(*word);
    secrets_hide_in_command(job->command.items, job->command.count);
    array_for_each (file, catalog_user_files(options->catalog))
        *array_push(&job->catalog_files) =
            (struct user_file){text_copy(file->path), text_copy(file->text)};
    CLEANUP(arena_deinit) struct arena arena = {0};
    const name_list lists = {.items = (const char **)options->event_lists,
                             .count = options->event_list_count};
    for (size_t i = 0; i < options->wrapper_count; i++)
        *array_push(&job->wrappers) = text_copy(options->wrappers[i]);
    job->sources.left_out = options->sources.left_out;
    array_for_each (map, &options->sources.maps)
        *array_push(&job->sources.maps) = text_copy(*map);
    job->events = lists.count ? text_copy(name_list_join(&lists, ",", &arena)) : NULL;
    job->event_set = options->set ? text_copy(options->set) : NULL;
    job->output = output_is_file(output) ? text_copy(output->path) : NULL;
    job->sample_period_ns = options->sample_period_ns;
    job->is_repeatable = options->is_repeatable;
    trace_request_copy(&job->trace, &options->trace);
    const char *wish = getenv("FATHOM_REGION_CPU_TIME");
    job->region_cpu_time = options->region_cpu_time || (wish && *wish && strcmp(wish, "0") != 0);
}

void prepare_own_limits(void)
{
    const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0 && limit.rlim_cur < limit.rlim_max)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}
