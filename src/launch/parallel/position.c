#include "launch/parallel/position.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "collect/parallel/parts.h"
#include "launch/parallel/command_line.h"
#include "launch/parallel/pattern.h"
#include "launch/program.h"

static char *new_job_id(void)
{
    CLEANUP_FREE char *place = ticket_place();
    CLEANUP_FREE char *seed =
        text_format("%s %d %ju", place, getpid(), (uintmax_t)clock_monotonic_ns());
    return text_format("%012jx", (uintmax_t)map_key_of_text(seed) >> 16);
}

// Ranks share a collector only if it would do the same for each.
static char *address_of_node(const struct position *position, const struct job *job)
{
    CLEANUP_FREE char *place = ticket_place();
    CLEANUP_FREE char *here = getcwd(NULL, 0);
    bool is_absolute = job->role == JOB_OUTPOST || (position->output && *position->output == '/');
    const char *name = position->output ?: basename(position->namesake);
    CLEANUP_FREE char *all = text_format("%s\n%s\n%s/%s\n%d %ju %s %s", job->id, place, is_absolute ? "" : here ?: "",
                       job->role == JOB_OUTPOST ? "" : name, job->counters,
                       (uintmax_t)job->sample_period_ns, job->event_set ?: "", job->events ?: "");
    return text_format("%016jx", (uintmax_t)map_key_of_text(all));
}

static enum job_role choose_role(const struct position *position,
                                 const struct launch_options *options, bool is_launcher,
                                 bool has_own_name)
{
    if (options->ticket.job)
        return JOB_OUTPOST;
    if (is_launcher)
        return JOB_LAUNCHER;
    bool has_company = position->rank.number >= 0 && position->rank.size != 1;
    return has_company && !has_own_name && !options->discards_profile ? JOB_NODE : JOB_ALONE;
}

static bool is_stream(const char *output)
{
    struct stat status;
    return output && stat(output, &status) == 0 && !S_ISREG(status.st_mode);
}

static struct expansion name_output(struct position *position, const struct job *job,
                                    const char *pattern)
{
    const struct pattern_values values = {
        .batch = &position->launchers.batch,
        .launch = job->id,
        .rank = position->rank.number,
    };
    struct expansion expansion = pattern ? pattern_expand(pattern, values) : (struct expansion){0};
    position->output = expansion.name;
    return expansion;
}

struct error *position_find_program(const char *name, char **path)
{
    struct error *error = program_find(name, path);
    if (!error || rank_own_number() < 0)
        return error;
    error_destroy(error);
    return program_find_as_launcher(name, path);
}

struct error *position_init(struct position *position, struct job *job,
                            const struct launch_options *options)
{
    *position = (struct position){0};
    TRY(launchers_init(&position->launchers, options->catalog));
    job->is_batch = variables_first_set(&position->launchers.batch.job);
    bool is_launcher = launchers_include(&position->launchers, job->program);
    const char *ranks_program =
        is_launcher ? command_line_program(&position->launchers, options->command) : NULL;
    position->namesake = text_copy(ranks_program ?: job->program);
    position->rank = is_launcher ? (struct rank){.number = -1}
                                 : rank_from_environment(&position->launchers, getpid());
    const struct rank *rank = &position->rank;
    job->id = options->ticket.job ? text_copy(options->ticket.job)
              : rank->number >= 0 ? text_copy(rank->job)
                                  : new_job_id();

    struct expansion expansion = name_output(position, job, options->output);
    position->is_per_host = expansion.differs_by_host;
    job->role = choose_role(position, options, is_launcher,
                            expansion.differs_by_rank || is_stream(expansion.name));
    if (job->role == JOB_NODE && position->is_per_host)
        position->rank.size = 0;
    if (job->role == JOB_OUTPOST && options->ticket.parts)
        job->parts = text_copy(options->ticket.parts);
    job->address = job_has_program(job) ? new_job_id() : address_of_node(position, job);
    job->ranks = job_has_program(job) ? 0 : rank->size;
    return NULL;
}

struct error *position_init_linked(struct position *position, struct job *job,
                                   const struct launch_options *options)
{
    *position = (struct position){0};
    TRY(launchers_init(&position->launchers, options->catalog));
    job->is_batch = variables_first_set(&position->launchers.batch.job);
    const struct rank *rank = &position->rank;
    position->rank = rank_from_environment(&position->launchers, job->pid);
    job->id = rank->number >= 0 ? text_copy(rank->job) : new_job_id();
    struct expansion expansion = name_output(position, job, options->output);
    if (rank->number < 0 || rank->size == 1)
        return NULL;
    *array_push(&job->local_ranks) =
        (struct local_rank){.pid = job->pid, .rank = rank->number, .is_in_totals = true};
    if (expansion.name && !expansion.differs_by_rank && !is_stream(expansion.name)) {
        position->output = text_format("%s.%d", expansion.name, rank->number);
        free(expansion.name);
    }
    return NULL;
}

void position_deinit(struct position *position)
{
    launchers_deinit(&position->launchers);
    free(position->output);
    free(position->namesake);
}

void position_place_parts(const struct position *position, struct job *job)
{
    if (job->role == JOB_OUTPOST || (job->role == JOB_NODE && position->is_per_host))
        return;
    CLEANUP_FREE char *here = job->output ? NULL : getcwd(NULL, 0);
    CLEANUP_FREE char *stand_in = text_format("%s/run.fathom", here ?: "");
    job->parts = parts_folder_of(job->output ?: stand_in, job->id);
}
